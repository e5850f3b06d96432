#include <lookback/io/engine_program.hpp>
#include <lookback/transport/simulated_network.hpp>
#include <phold/phold.hpp>

#include "variants.hpp"

int main(int argc, char** argv) {
  lookback::engine_program<> program{
      "Counts from a simulated network, in one process. Its times are simulated too.", 20};
  lookback::network_options network{.ranks = 64, .stall_probability = 0};
  std::uint32_t processes_per_rank = 64;
  std::uint32_t start_events = 16;
  std::uint32_t latency_ns = 2000;
  std::uint32_t message_ns = 0;
  bool uniform = false;
  double window = 0;
  program.option("--ranks", network.ranks, "Simulated ranks");
  program.option("--ranks-per-node", network.ranks_per_node, "Ranks that share a node and its link");
  program.option("--latency-ns", latency_ns, "Mean time of a message between nodes; an event takes 100");
  program.option("--message-ns", message_ns, "What each end spends on a message, beyond the 50 of any call");
  program.option("--bandwidth", network.bandwidth, "Bytes per second that can leave a node");
  program.option("--lps-per-rank", processes_per_rank, "Logical processes on each rank");
  program.option("--start-events", start_events, "Events that each process starts with");
  program.choice("--destinations", uniform, {{"nearby", false}, {"uniform", true}},
                 "Of a quarter of the events: the next two ranks, or any process as in PHOLD");
  program.option("--window", window, "Of PHOLD; it implies uniform destinations");

  return program.main(argc, argv, [&](const lookback::communicator& /*real*/) {
    const std::uint32_t processes = processes_per_rank * static_cast<std::uint32_t>(network.ranks);
    lookback::statistics totals;
    const auto run = [&](auto sim) {
      sim.run_until(program.end());
      totals = sim.statistics();
    };
    network.latency = std::chrono::nanoseconds{latency_ns};
    network.message_cost = std::chrono::nanoseconds{message_ns};
    lookback::simulate_network(network, [&](const lookback::communicator& world) {
      const phold::parameters everywhere{processes, start_events, 0.25, 0, window};
      if (window > 0) return run(phold::make<phold::past_memory>(world, program.options(), everywhere));
      const variants::parameters given{.processes = processes,
                                       .start_events = start_events,
                                       .reach = uniform ? 0 : 2 * processes_per_rank};
      lookback::simulation<variants::plain, variants::token<0>> sim{world, program.options()};
      const auto shared = sim.share(given);
      sim.add(processes, [&](std::size_t) { return variants::plain{{shared}}; });
      run(std::move(sim));
    });
    program.add_to_report(totals);
    const auto events = static_cast<double>(totals.events_committed);
    program.report().update(
        {{"messages_per_event", static_cast<double>(totals.messages) / events},
         {"bytes_per_event", static_cast<double>(totals.message_bytes) / events},
         {"rounds_per_event_of_a_rank", static_cast<double>(totals.rounds) * network.ranks / events},
         {"peak_bytes_per_rank", totals.peak_memory / static_cast<std::uint64_t>(network.ranks)},
         {"efficiency", events / (events + static_cast<double>(totals.events_undone))},
         {"speedup", events * std::chrono::duration<double>{network.event_cost} /
                         std::chrono::duration<double>{totals.run_seconds}}});
  });
}
