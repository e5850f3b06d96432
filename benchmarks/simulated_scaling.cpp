#include <lookback/io/engine_program.hpp>
#include <lookback/transport/simulated_network.hpp>
#include <phold/phold.hpp>

#include "variants.hpp"

int main(int argc, char** argv) {
  lookback::engine_program<> program{
      "Counts from a simulated network, in one process. Its times are simulated too.", 20};
  int ranks = 64;
  std::uint32_t processes_per_rank = 64;
  std::uint32_t start_events = 16;
  std::uint32_t latency_ns = 2000;
  std::optional<double> window;
  program.option("--ranks", ranks, "Simulated ranks");
  program.option("--lps-per-rank", processes_per_rank, "Logical processes on each");
  program.option("--start-events", start_events, "Events that each process starts with");
  program.option("--latency-ns", latency_ns, "Mean time of a message; an event takes 100");
  program.option("--window", window,
                 "Run PHOLD with this window, not the model in which ranks have two neighbours");

  return program.main(argc, argv, [&](const lookback::communicator& /*real*/) {
    const std::uint32_t processes = processes_per_rank * static_cast<std::uint32_t>(ranks);
    lookback::statistics totals;
    const auto run = [&](auto sim) {
      sim.run_until(program.end());
      totals = sim.statistics();
    };
    const lookback::network_options network{
        .ranks = ranks, .latency = std::chrono::nanoseconds{latency_ns}, .stall_probability = 0};
    lookback::simulate_network(network, [&](const lookback::communicator& world) {
      const phold::parameters everywhere{processes, start_events, 0.25, 0, window.value_or(0)};
      if (window) return run(phold::make<phold::past_memory>(world, program.options(), everywhere));
      const variants::parameters nearby{
          .processes = processes, .start_events = start_events, .reach = 2 * processes_per_rank};
      lookback::simulation<variants::plain, variants::token<0>> sim{world, program.options()};
      const auto shared = sim.share(nearby);
      sim.add(processes, [&](std::size_t) { return variants::plain{{shared}}; });
      run(std::move(sim));
    });
    program.add_to_report(totals);
    const auto events = static_cast<double>(totals.events_committed);
    program.report().update(
        {{"messages_per_event", static_cast<double>(totals.messages) / events},
         {"bytes_per_event", static_cast<double>(totals.message_bytes) / events},
         {"rounds_per_event_of_a_rank", static_cast<double>(totals.rounds) * ranks / events},
         {"peak_bytes_per_rank", totals.peak_memory / static_cast<std::uint64_t>(ranks)}});
  });
}
