#include <lookback/io/simulation_program.hpp>

#include "format_1.hpp"
#include "phold.hpp"

int main(int argc, char** argv) {
  lookback::simulation_program<> program{"PHOLD: every event sends one more, after a random delay.", 400};
  phold::parameters model;
  program.option("--lps", model.processes, "Logical processes, over all ranks");
  program.option("--start-events", model.start_events, "Events that each process starts with");
  program.option("--remote", model.remote, "Probability of sending to a random process")
      ->check(CLI::Range(0.0, 1.0));
  program.option("--lookahead", model.lookahead, "Least delay; the mean delay is 1")
      ->check(CLI::Range(0.0, 1.0));
  program.option("--window", model.window, "Events depend only on those at least this much older");

  return program.main(argc, argv, [&](const lookback::communicator& world) {
    if (model.window != 0) {
      auto sim = phold::make<phold::past_memory>(world, program.options(), model);
      program.run(sim);
    } else {
      auto sim = phold::make<phold::present_memory>(world, program.options(), model);
      program.run(sim);
    }
  });
}
