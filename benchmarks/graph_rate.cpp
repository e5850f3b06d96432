#include <chrono>
#include <lookback/io/mode_option.hpp>

#include "graph_workload.hpp"

int main(int argc, char** argv) {
  using graph_workload::shape;
  using graph_workload::work;
  lookback::program program{"Node updates per second on the shared-state graph, through its guards."};
  shape of{};
  work kind{};
  lookback::sync_mode mode{};
  std::optional<std::uint32_t> given_steps;
  std::uint16_t side = 256;
  program.choice("--graph", of, {{"torus", shape::torus}, {"random", shape::random}},
                 "4 neighbours on a torus, or 8 at random");
  program.choice("--work", kind, {{"read", work::read}, {"write", work::write}},
                 "Read all neighbours, or write to one");
  add_mode_option(program, mode);
  program.option("--steps", given_steps, "Steps to time (default: 40 on the torus, 10 on the random graph)");
  program.option("--side", side, "The square root of the number of nodes");

  return program.main(argc, argv, [&](const lookback::communicator& world) {
    lookback::with_mode(mode, [&]<lookback::sync_mode Mode>() {
      const auto seconds_of = [](auto&& timed) {
        const auto began = std::chrono::steady_clock::now();
        timed();
        return std::chrono::duration<double>{std::chrono::steady_clock::now() - began}.count();
      };
      const std::uint32_t steps = given_steps.value_or(of == shape::torus ? 40 : 10);
      // In the ghost modes, the write workload loses what it adds to distant nodes.
      lookback::graph<std::uint64_t, Mode> graph{world, 1, lookback::distant_writes::drop};
      const double building = seconds_of([&] { graph_workload::build(graph, of, kind, side); });
      const double running = seconds_of([&] {
        while (graph.steps_done() < steps) graph_workload::step(graph, kind);
      });
      program.report().update({{"checksum", lookback::hex_digits(graph_workload::checksum(graph))},
                               {"updates_per_second", static_cast<double>(side) * side * steps / running},
                               {"run_seconds", running},
                               {"build_seconds", building}});
    });
  });
}
