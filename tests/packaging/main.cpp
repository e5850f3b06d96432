// Two translation units include everything, a graph outlives MPI, and a simulation ends within MPI_Finalize.

#include <iostream>
#include <lookback/graph.hpp>
#include <lookback/lookback.hpp>
#include <optional>

int count_nodes();

struct ping {};

struct player {
  static void start(auto& ctx) { ctx.send(ctx.self(), 1, ping{}); }
  static void handle(const ping& /*got*/, auto& /*ctx*/) {}
};

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const lookback::communicator world{MPI_COMM_WORLD};
  using simulation = lookback::simulation<player, ping>;
  std::optional<simulation> held;
  const auto clean_up = [](MPI_Comm, int, void* value, void*) {
    static_cast<std::optional<simulation>*>(value)->reset();
    return MPI_SUCCESS;
  };
  int attribute = 0;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, clean_up, &attribute, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, attribute, &held);

  simulation& sim = held.emplace(world);
  sim.add(4, [](std::size_t) { return player{}; });
  sim.run_until(2);
  const std::uint64_t events = sim.statistics().events_committed;
  const int nodes = count_nodes();
  if (world.rank() == 0) std::cout << events << " events, " << nodes << " nodes\n";
  MPI_Finalize();
}
