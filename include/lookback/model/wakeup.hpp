#pragma once

#include "lookback/model/time.hpp"

namespace lookback {

/// A process's next self-timed event, as `next_wakeup()` returns it.
template <time_type Time = double>
struct wakeup {
  Time time{};

  /// The wake-up does not depend on this process's events after `as_of`. By default it depends on all.
  Time as_of = forever<Time>;

  bool operator==(const wakeup&) const = default;
};

}  // namespace lookback
