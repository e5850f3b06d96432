#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <utility>

#include "lookback/detail/support/clock.hpp"
#include "lookback/detail/support/moving_average.hpp"
#include "lookback/options.hpp"

namespace lookback::detail {

/// Picks the faster parallel protocol, by trying the other one now and then for a small share of the time.
/// It is given only figures that all ranks share, so all ranks choose alike.
class protocol_selector {
 public:
  explicit protocol_selector(protocol first) : current_{first} {}

  protocol current() const { return current_; }

  /// How long to run before the next `observe`.
  duration slice() const { return on_trial_ ? trial : std::max(trial, until_trial_); }

  /// Takes what the current protocol has done in a slice, or a part of one. `setting_up` is further time that
  /// it needed only to begin.
  void observe(std::int64_t events, duration took, duration setting_up = {}) {
    if (current_ == protocol::optimistic) setting_up_ = std::max(setting_up, setting_up_ - setting_up_ / 16);
    const double rate =
        static_cast<double>(events) / static_cast<double>(std::max(took, duration{1}).count());
    if (!on_trial_) {
      until_trial_ -= took;
      chosen_rate_.add_or_begin(rate);
      // The last trial may have won by luck, or the model may have changed since.
      if (until_trial_ <= duration{} || chosen_rate_.value() < other_rate_ * clearly_slower) change(true);
    } else if (rate > chosen_rate_.value()) {
      other_rate_ = std::exchange(chosen_rate_, {}).value();
      chosen_rate_.add_or_begin(rate);
      until_trial_ = until_second_opinion + 8 * setting_up_;
      on_trial_ = false;
    } else {
      const double lost =
          chosen_rate_.value() > 0 ? std::max(1 - rate / chosen_rate_.value(), least_loss) : 1;
      other_rate_ = rate;
      until_trial_ = std::chrono::duration_cast<duration>((took * lost + setting_up_) / share_for_trials);
      change(false);
    }
  }

 private:
  /// Many rounds for most models, yet little of even a short run.
  static constexpr duration trial = std::chrono::milliseconds{1};
  /// One trial is a noisy sample, so the loser soon gets another.
  static constexpr duration until_second_opinion = 8 * trial;
  /// Trials are spaced so that they lose this share of the time: the worse one went, the later the next.
  static constexpr double share_for_trials = 0.015;
  /// Even a trial that is just as fast costs two switches.
  static constexpr double least_loss = 0.2;
  /// Rates of short slices vary, and a smaller gap is taken for that.
  static constexpr double clearly_slower = 0.9;

  void change(bool to_trial) {
    current_ = current_ == protocol::optimistic ? protocol::conservative : protocol::optimistic;
    on_trial_ = to_trial;
  }

  protocol current_;
  bool on_trial_ = false;
  duration until_trial_ = 2 * trial;  // soon, but after the queues and caches have warmed up
  moving_average<2> chosen_rate_;
  double other_rate_ = 0;
  duration setting_up_{};  // what each return to speculation costs
};

}  // namespace lookback::detail
