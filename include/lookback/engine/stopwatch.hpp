#pragma once

#include <array>
#include <utility>

#include "lookback/transport/endpoint.hpp"

namespace lookback::detail {

enum class activity { handling, rollback, communication, waiting };

/// Divides a rank's time among its activities.
class stopwatch {
 public:
  explicit stopwatch(const endpoint& network) : network_{&network} {}

  void restart() { last_ = network_->now(); }

  /// Books the time since the last call.
  void charge(activity done) {
    const duration now = network_->now();
    totals_[static_cast<std::size_t>(done)] += now - std::exchange(last_, now);
  }

  duration total(activity of) const { return totals_[static_cast<std::size_t>(of)]; }
  duration last_reading() const { return last_; }

 private:
  const endpoint* network_;
  duration last_{};
  std::array<duration, 4> totals_{};
};

}  // namespace lookback::detail
