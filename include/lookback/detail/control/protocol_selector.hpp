#pragma once

#include <algorithm>
#include <array>
#include <chrono>

#include "lookback/detail/net/transport.hpp"
#include "lookback/options.hpp"

namespace lookback::detail {

/// Picks the faster parallel protocol by trying the other one now and then, for a small share of the time.
/// It is fed only figures that all ranks share, so all ranks choose alike.
class protocol_selector {
 public:
  explicit protocol_selector(protocol first) : current_{first} {}

  protocol current() const { return current_; }

  /// How long to run before the next `observe`.
  duration slice() const { return on_trial_ ? trial : std::max(trial, until_trial_); }

  void observe(std::int64_t events, duration took) {
    const double rate =
        static_cast<double>(events) / static_cast<double>(std::max(took, duration{1}).count());
    if (!on_trial_) {
      until_trial_ -= took;
      incumbent_rate_ = incumbent_rate_ == 0 ? rate : (incumbent_rate_ + rate) / 2;
      // A trial may have won by luck, or the model may have changed.
      if (until_trial_ <= duration{} || incumbent_rate_ < rival_rate_ * 0.9) change(true);
    } else if (rate > incumbent_rate_) {
      rival_rate_ = std::exchange(incumbent_rate_, rate);
      until_trial_ = 8 * trial;
      on_trial_ = false;
    } else {
      const double lost = incumbent_rate_ > 0 ? std::max(1 - rate / incumbent_rate_, least_loss) : 1;
      rival_rate_ = rate;
      until_trial_ = std::chrono::duration_cast<duration>(took * lost / share_for_trials);
      change(false);
    }
  }

 private:
  static constexpr duration trial = std::chrono::milliseconds{1};
  static constexpr double share_for_trials = 0.015;
  static constexpr double least_loss = 0.2;  // for the switch itself

  void change(bool to_trial) {
    current_ = current_ == protocol::optimistic ? protocol::conservative : protocol::optimistic;
    on_trial_ = to_trial;
  }

  protocol current_;
  bool on_trial_ = false;
  duration until_trial_ = 2 * trial;
  double incumbent_rate_ = 0;
  double rival_rate_ = 0;
};

}  // namespace lookback::detail
