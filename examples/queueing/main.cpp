#include <lookback/io/simulation_program.hpp>

#include "format_1.hpp"
#include "queueing.hpp"

int main(int argc, char** argv) {
  lookback::simulation_program<> program{"A closed network of first-come-first-served stations.", 5000};
  std::size_t stations = 1024;
  std::size_t jobs = 16;
  program.option("--stations", stations, "Stations, over all ranks")->check(CLI::Range(1, 1 << 30));
  program.option("--jobs", jobs, "Jobs that each station starts with")->check(CLI::Range(1, 1 << 30));

  return program.main(argc, argv, [&](const lookback::communicator& world) {
    queueing::simulation sim{world, program.options()};
    sim.add(stations, [&](std::size_t) { return queueing::station{{jobs}}; });
    program.run(sim);

    const queueing::measures found = queueing::measure(sim);
    const queueing::measures exact = queueing::exact(stations, jobs);
    program.report().update({{"utilization", found.utilization},
                             {"exact_utilization", exact.utilization},
                             {"throughput", found.throughput},
                             {"exact_throughput", exact.throughput},
                             {"mean_stay", found.mean_stay},
                             {"exact_mean_stay", exact.mean_stay}});
  });
}
