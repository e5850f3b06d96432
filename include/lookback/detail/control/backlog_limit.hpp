#pragma once

#include <algorithm>
#include <cstdint>

namespace lookback::detail {

/// Wide windows let even safe events run arbitrarily far ahead, and what they send or emit then piles up as a
/// backlog. This says when such events must stay near GVT: from when the backlog grows until it has stopped
/// shrinking. What is left then is what the model itself needs.
class backlog_limit {
 public:
  bool in_force() const { return rounds_left_ > 0; }

  /// Puts the limit in force whatever the backlog, because memory is short.
  void enforce() { rounds_left_ = std::max(rounds_left_, enforced_rounds); }

  /// Events that never wait for others could also keep the others waiting for ever, with no backlog at all.
  void observe_progress(bool gvt_moved) {
    stalled_rounds_ = gvt_moved ? 0 : stalled_rounds_ + 1;
    if (stalled_rounds_ == longest_stall) rounds_left_ = std::max(rounds_left_, trial_rounds);
  }

  /// Called each round, with the mean bytes of a rank's pending events and held output.
  void observe(double backlog) {
    if (!in_force()) {
      needed_ = needed_ < 0 ? backlog : std::min(needed_, backlog);
      if (backlog > tolerated_growth * needed_ + tolerated_bytes) try_to_shrink(backlog);
    } else if (--rounds_left_ == 0) {
      if (backlog < real_shrinking * needed_) try_to_shrink(backlog);
      needed_ = backlog;
    }
  }

 private:
  static constexpr std::uint32_t enforced_rounds = 4096;  // long, since a relapse may undo all speculation
  static constexpr std::uint32_t trial_rounds = 128;      // enough for GVT, which lags a few rounds, to tell
  static constexpr std::uint64_t longest_stall = 1024;    // about two seconds of work
  // A backlog fluctuates. These keep its noise from counting as growing or shrinking, in large models and
  // small.
  static constexpr double tolerated_growth = 1.125;
  static constexpr double tolerated_bytes = 1 << 16;
  static constexpr double real_shrinking = 0.98;

  void try_to_shrink(double backlog) {
    needed_ = backlog;
    rounds_left_ = trial_rounds;
  }

  double needed_ = -1;  // negative until the first round
  std::uint32_t rounds_left_ = 0;
  std::uint64_t stalled_rounds_ = 0;
};

}  // namespace lookback::detail
