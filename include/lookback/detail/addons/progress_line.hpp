#pragma once

#include <unistd.h>
#include <chrono>
#include <filesystem>
#include <iomanip>
#include <ostream>
#include <sstream>
#include <string>
#include <utility>

#include "lookback/detail/driver/run_view.hpp"

namespace lookback::detail {

/// Whether this rank's standard error is a pipe to a launcher whose own is a terminal.
inline bool launched_from_terminal() {
  std::error_code absent;
  const auto target = [&](const std::string& process) {
    return std::filesystem::read_symlink("/proc/" + process + "/fd/2", absent).string();
  };
  return isatty(STDOUT_FILENO) != 0 && target("self").starts_with("pipe:") &&
         target(concat(getppid())).starts_with("/dev/pts/");
}

/// Has rank 0 report how far a run has come.
template <time_type Time>
class progress_line final : public observer<Time> {
 public:
  progress_line(run_view<Time> run, std::ostream& out, bool in_place, std::chrono::duration<double> interval)
      : run_{run}, out_{&out}, in_place_{in_place}, interval_{interval} {}

  void begin(Time end) override {
    end_ = end;
    last_ = sample();
  }

  void paused() override {
    const reading now = sample();
    const double seconds = std::chrono::duration<double>{now.wall - last_.wall}.count();
    if (run_.network().rank() != 0 || seconds < interval_.count()) return;
    const double committed = now.committed - last_.committed;
    const double handled = committed + now.undone - last_.undone;
    std::ostringstream line;
    line << "time " << now.simulated << std::fixed << std::setprecision(0);
    if (end_ != forever<Time>) line << " (" << 100 * now.simulated / static_cast<double>(end_) << "%)";
    line << ", " << committed / seconds << " events/s, efficiency "
         << (handled > 0 ? 100 * committed / handled : 100) << "%";
    if (end_ != forever<Time> && now.simulated > last_.simulated) {
      line << ", "
           << seconds * (static_cast<double>(end_) - now.simulated) / (now.simulated - last_.simulated)
           << " s left";
    }
    *out_ << (in_place_ ? clear_line + line.str() : line.str() + '\n') << std::flush;
    shown_ = true;
    last_ = now;
  }

  void finish() override {
    if (std::exchange(shown_, false) && in_place_) *out_ << clear_line << std::flush;
  }

 private:
  static constexpr const char* clear_line = "\r\x1b[K";

  struct reading {
    duration wall;
    double simulated, committed, undone;
  };

  reading sample() {
    const event_counts all = all_reduce(run_.network(), run_.counts(), std::plus<>{});
    return {run_.network().now(), static_cast<double>(run_.now()), static_cast<double>(all.events_committed),
            static_cast<double>(all.events_undone)};
  }

  run_view<Time> run_;
  std::ostream* out_;
  bool in_place_;
  std::chrono::duration<double> interval_;
  Time end_{};
  reading last_{};
  bool shown_ = false;
};

}  // namespace lookback::detail
