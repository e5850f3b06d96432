#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "lookback/detail/runtime/stopwatch.hpp"

namespace lookback::detail {

/// Measures what each round costs a rank, and from that what an event costs.
class meter {
 public:
  /// A rank's running totals.
  struct reading {
    stopwatch::totals times;
    std::uint64_t undone;
    std::uint64_t sent_bytes;
    std::size_t held_bytes;
  };

  struct round_cost {
    double overhead_ns;  ///< communication and waiting
    double wasted_ns;    ///< rollbacks, and handling what they undid
    std::uint64_t undone;
  };

  double event_ns() const { return event_ns_; }

  /// By how much an event makes the history, the queue and the batches grow.
  double event_bytes() const { return event_bytes_; }

  void restart(const reading& now) { last_ = now; }

  round_cost close_round(const reading& now, std::size_t handled) {
    const reading then = std::exchange(last_, now);
    const auto spent = [&](activity on) {
      return static_cast<double>((now.times[on] - then.times[on]).count());
    };
    if (const auto events = static_cast<double>(handled); handled > 0) {
      const double grown = static_cast<double>(now.held_bytes + now.sent_bytes - then.sent_bytes) -
                           static_cast<double>(then.held_bytes);
      event_ns_ += (spent(activity::handling) / events - event_ns_) / 4;
      event_bytes_ += (grown / events - event_bytes_) / 4;
    }
    const std::uint64_t undone = now.undone - then.undone;
    return {spent(activity::communication) + spent(activity::waiting),
            spent(activity::rollback) + static_cast<double>(undone) * event_ns_, undone};
  }

  /// Leaves the history that has been freed out of the current round's figures.
  void discount(std::size_t freed_bytes) { last_.held_bytes -= std::min(last_.held_bytes, freed_bytes); }

 private:
  reading last_{};
  double event_ns_ = 0;
  double event_bytes_ = 0;
};

}  // namespace lookback::detail
