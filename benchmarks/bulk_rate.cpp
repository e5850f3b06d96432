#include <chrono>
#include <fstream>
#include <lookback/io/checkpoint.hpp>
#include <lookback/io/graph_checkpoint.hpp>
#include <lookback/io/graph_files.hpp>
#include <lookback/io/program.hpp>
#include <phold/format_1.hpp>
#include <phold/phold.hpp>

#include "graph_workload.hpp"

namespace {

using graph = lookback::graph<std::uint64_t, lookback::sync_mode::ghost>;
using graph_workload::shape;

std::uint64_t own_index(std::uint64_t index) { return index; }

void write_torus(const std::filesystem::path& folder, std::uint64_t side) {
  std::ofstream metis{folder / "torus.graph"};
  std::ofstream edges{folder / "torus.txt"};
  metis << side * side << ' ' << 2 * side * side << '\n';
  for (std::uint64_t index = 0; index < side * side; ++index) {
    for (std::uint64_t k = 0; k < 4; ++k) {
      const std::uint64_t other = graph_workload::neighbour(shape::torus, side, index, k);
      metis << other + 1 << (k < 3 ? ' ' : '\n');
      edges << index << '\t' << other << '\n';
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  lookback::program program{
      "The time that set-up, checkpoints, graph files and migration take, in nanoseconds per process or "
      "node."};
  std::uint16_t side = 1000;
  std::filesystem::path folder;
  program.option("--side", side, "The square root of the number of processes, and of nodes on a torus")
      ->check(CLI::Range(3, 65535));
  program.option("--folder", folder, "An empty folder for the files")
      ->required()
      ->check(CLI::ExistingDirectory);

  return program.main(argc, argv, [&](const lookback::communicator& world) {
    const std::size_t count = std::size_t{side} * side;
    const auto time = [&](const char* name, auto&& task) {
      boost::mpi::communicator{}.barrier();
      const auto began = std::chrono::steady_clock::now();
      task();
      const std::chrono::duration<double, std::nano> took = std::chrono::steady_clock::now() - began;
      program.report()["nanoseconds"][name] = took.count() / static_cast<double>(count);
    };

    const phold::parameters model{.processes = count, .start_events = 1};
    std::optional<phold::simulation<phold::present_memory>> sim;
    const auto make = [&] { sim = phold::make<phold::present_memory>(world, {}, model); };
    time("set up PHOLD", [&] {
      make();
      sim->run_until(0);
    });
    time("save PHOLD", [&] { save_checkpoint(*sim, lookback::checkpoint_folder{folder / "phold"}); });
    make();
    time("resume PHOLD", [&] { resume(*sim, lookback::checkpoint_folder{folder / "phold"}); });
    sim.reset();

    std::optional<graph> torus{world};
    time("build a torus", [&] { build_grid(*torus, {side, side}, own_index); });
    time("save it", [&] { save_checkpoint(*torus, lookback::checkpoint_folder{folder / "torus"}); });
    torus.emplace(world);
    time("resume it", [&] { resume(*torus, lookback::checkpoint_folder{folder / "torus"}); });
    time("migrate half of it", [&] { torus->distribute(lookback::partition::cyclic()); });
    if (world.rank() == 0) write_torus(folder, side);
    torus.emplace(world);
    time("read it from a METIS file", [&] { read_metis(*torus, folder / "torus.graph", own_index); });
    torus.emplace(world);
    time("read it from an edge list",
         [&] { read_edge_list(*torus, folder / "torus.txt", lookback::direction::one_way, own_index); });
  });
}
