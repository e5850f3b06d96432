#pragma once

#include <unistd.h>

#include <chrono>
#include <iostream>
#include <memory>

#include "lookback/detail/addons/progress_line.hpp"
#include "lookback/simulation.hpp"

namespace lookback {

/// Where and how progress is shown.
struct progress_options {
  std::ostream* out = &std::cerr;
  /// One line that is rewritten, as suits a terminal. Under mpirun a rank's standard error is a pipe,
  /// so this asks about the launcher's too.
  bool in_place = isatty(STDERR_FILENO) != 0 || detail::launched_from_terminal();
  std::chrono::duration<double> interval{in_place ? 0.25 : 30};
};

/// Makes rank 0 report simulated time, percent done, rate, efficiency and time left during all later runs.
template <class Simulation>
void show_progress(Simulation& sim, const progress_options& how = {}) {
  const auto run = detail::simulation_access::run(sim);
  run.add_observer(std::make_unique<detail::progress_line<typename Simulation::time>>(
      run, *how.out, how.in_place, how.interval));
}

}  // namespace lookback
