// Two translation units include everything, and a simulation outlives MPI.

#include <iostream>
#include <lookback/graph.hpp>
#include <lookback/lookback.hpp>

int count_nodes();

struct ping {};

struct player {
  static void start(auto& ctx) { ctx.send(ctx.self(), 1, ping{}); }
  static void handle(const ping& /*got*/, auto& /*ctx*/) {}
};

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const lookback::communicator world{MPI_COMM_WORLD};
  lookback::simulation<player, ping> sim{world};
  sim.add(4, [](std::size_t) { return player{}; });
  sim.run_until(2);
  const std::uint64_t events = sim.statistics().events_committed;
  const int nodes = count_nodes();
  if (world.rank() == 0) std::cout << events << " events, " << nodes << " nodes\n";
  MPI_Finalize();
}
