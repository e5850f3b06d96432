#pragma once

#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <iomanip>
#include <iostream>
#include <memory>
#include <sstream>

#include "lookback/simulation.hpp"

namespace lookback {

namespace detail {

inline bool launched_from_terminal() {
  std::error_code absent;
  const auto target = [&](const std::string& process) {
    return std::filesystem::read_symlink("/proc/" + process + "/fd/2", absent).string();
  };
  return isatty(STDOUT_FILENO) != 0 && target("self").starts_with("pipe:") &&
         target(concat(getppid())).starts_with("/dev/pts/");
}

}  // namespace detail

/// Where and how progress is shown.
struct progress_options {
  std::ostream* out = &std::cerr;
  /// One line that is rewritten, as suits a terminal. Under mpirun a rank's standard error is a pipe,
  /// so this asks about the launcher's too.
  bool in_place = isatty(STDERR_FILENO) != 0 || detail::launched_from_terminal();
  std::chrono::duration<double> interval{in_place ? 0.25 : 30};
};

namespace detail {

template <class Model>
class progress final : public observer<typename Model::time> {
  using time = typename Model::time;

 public:
  progress(engine<Model>& core, const progress_options& how) : core_{&core}, how_{how} {}

  void begin(time end) override {
    end_ = end;
    last_ = sample();
  }

  void paused() override {
    const reading now = sample();
    const double seconds = std::chrono::duration<double>{now.wall - last_.wall}.count();
    if (core_->rank.network.rank() != 0 || seconds < how_.interval.count()) return;
    const double committed = now.committed - last_.committed;
    const double handled = committed + now.undone - last_.undone;
    std::ostringstream line;
    line << "time " << now.simulated << std::fixed << std::setprecision(0);
    if (end_ != forever<time>) line << " (" << 100 * now.simulated / static_cast<double>(end_) << "%)";
    line << ", " << committed / seconds << " events/s, efficiency "
         << (handled > 0 ? 100 * committed / handled : 100) << "%";
    if (end_ != forever<time> && now.simulated > last_.simulated) {
      line << ", "
           << seconds * (static_cast<double>(end_) - now.simulated) / (now.simulated - last_.simulated)
           << " s left";
    }
    *how_.out << (how_.in_place ? clear_line + line.str() : line.str() + '\n') << std::flush;
    shown_ = true;
    last_ = now;
  }

  void finish() override {
    if (std::exchange(shown_, false) && how_.in_place) *how_.out << clear_line << std::flush;
  }

 private:
  static constexpr const char* clear_line = "\r\x1b[K";

  struct reading {
    duration wall;
    double simulated, committed, undone;
  };

  reading sample() {
    const event_counts all = all_reduce(core_->rank.network, core_->rank.counts, std::plus<>{});
    return {core_->rank.network.now(), static_cast<double>(core_->status.now),
            static_cast<double>(all.events_committed), static_cast<double>(all.events_undone)};
  }

  engine<Model>* core_;
  progress_options how_;
  time end_{};
  reading last_{};
  bool shown_ = false;
};

}  // namespace detail

/// Makes rank 0 report simulated time, percent done, rate, efficiency and time left during all later runs.
template <class Simulation>
void show_progress(Simulation& sim, const progress_options& how = {}) {
  auto& core = engine_of(sim);
  core.add_observer(std::make_unique<detail::progress<typename Simulation::model>>(core, how));
}

}  // namespace lookback
