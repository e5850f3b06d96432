#pragma once

#include <array>
#include <utility>

#include "lookback/detail/support/clock.hpp"

namespace lookback::detail {

enum class activity { handling, rollback, communication, waiting, output, idle };

/// The part of a rank's handling that has gone into snapshots of large states, as estimated from samples.
struct saving_time {
  duration all{};
  duration first{};  ///< for those that processes need once, when speculation begins
};

/// Divides a rank's time among its activities.
class stopwatch {
 public:
  class totals {
   public:
    duration& operator[](activity of) { return spent_[static_cast<std::size_t>(of)]; }
    duration operator[](activity of) const { return spent_[static_cast<std::size_t>(of)]; }

   private:
    std::array<duration, 6> spent_{};
  };

  explicit stopwatch(const wall_clock& clock) : clock_{&clock} {}

  duration now() const { return clock_->now(); }
  void restart() { last_ = clock_->now(); }

  /// Adds the time since the last call to an activity.
  [[gnu::noinline]] void charge(activity done) {
    const duration now = clock_->now();
    totals_[done] += now - std::exchange(last_, now);
  }

  const totals& spent() const { return totals_; }
  duration last_reading() const { return last_; }

 private:
  const wall_clock* clock_;
  duration last_{};
  totals totals_;
};

}  // namespace lookback::detail
