#include <lookback/graph.hpp>
#include <lookback/lookback.hpp>

int count_nodes() {
  static lookback::graph<int, lookback::sync_mode::ghost> outlives_mpi{MPI_COMM_WORLD};
  build_grid(outlives_mpi, {3, 3}, [](std::uint64_t) { return 1; });
  return outlives_mpi.reduce(0, std::identity{});
}
