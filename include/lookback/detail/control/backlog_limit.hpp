#pragma once

#include <algorithm>
#include <cstdint>

namespace lookback::detail {

/// Wide windows let even safe events run arbitrarily far ahead, and what they send or emit then piles up.
/// This says when such events must wait for GVT too: from when the pile grows until it has stopped shrinking.
/// What is left then is the model's own need.
class backlog_limit {
 public:
  bool needed() const { return rounds_left_ > 0; }

  void demand() { rounds_left_ = std::max(rounds_left_, rounds_on_demand); }

  /// Called each round, with the mean bytes of a rank's pending events and held output.
  void observe(double pile) {
    if (!needed()) {
      need_ = need_ < 0 ? pile : std::min(need_, pile);
      if (pile > 1.125 * need_ + slack_bytes) watch(pile);
    } else if (--rounds_left_ == 0) {
      if (pile < 0.98 * need_) watch(pile);
      need_ = pile;
    }
  }

 private:
  static constexpr std::uint32_t rounds_on_demand = 4096;
  static constexpr std::uint32_t rounds_to_watch = 128;
  static constexpr double slack_bytes = 1 << 16;

  void watch(double pile) {
    need_ = pile;
    rounds_left_ = rounds_to_watch;
  }

  double need_ = -1;
  std::uint32_t rounds_left_ = 0;
};

}  // namespace lookback::detail
