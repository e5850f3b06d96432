#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "lookback/detail/control/stopwatch.hpp"
#include "lookback/detail/support/moving_average.hpp"

namespace lookback::detail {

/// Measures what each round costs a rank, and from that what an event costs.
class cost_meter {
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

  double event_ns() const { return event_ns_.value(); }

  /// By how much an event makes the history, the queue and the batches grow.
  double event_bytes() const { return bytes_.value() / std::max(events_.value(), 1.0); }

  void restart(const reading& now) { last_ = now; }

  round_cost close_round(const reading& now, std::size_t handled) {
    const reading then = std::exchange(last_, now);
    const auto spent = [&](activity on) {
      return static_cast<double>((now.times[on] - then.times[on]).count());
    };
    if (const auto events = static_cast<double>(handled); handled > 0) {
      const double grown = static_cast<double>(now.held_bytes + now.sent_bytes - then.sent_bytes) -
                           static_cast<double>(then.held_bytes);
      event_ns_.add(spent(activity::handling) / events);
      bytes_.add(grown);
      events_.add(events);
    }
    const std::uint64_t undone = now.undone - then.undone;
    return {spent(activity::communication) + spent(activity::waiting),
            spent(activity::rollback) + static_cast<double>(undone) * event_ns(), undone};
  }

  /// Says that fossil collection has freed some bytes. They must not offset what the round's events have
  /// added.
  void discount(std::size_t freed_bytes) { last_.held_bytes -= std::min(last_.held_bytes, freed_bytes); }

 private:
  reading last_{};
  moving_average<4> event_ns_;
  // These are averaged apart, since a round of few events may still receive or relay many.
  moving_average<4> bytes_;
  moving_average<4> events_;
};

}  // namespace lookback::detail
