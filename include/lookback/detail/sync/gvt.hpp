#pragma once

#include <algorithm>

#include "lookback/model/key.hpp"

namespace lookback::detail {

/// Global virtual time: a lower bound on the keys of all pending and in-flight events and anti-messages.
/// Events before it are final.
template <time_type Time>
class global_virtual_time {
 public:
  const key<Time>& least() const { return least_; }

  void update(const key<Time>& pending, const key<Time>& in_flight) {
    least_ = std::min(pending, in_flight);
    in_flight_ = in_flight;
  }

  /// Says that what was in flight will have been received before anything more is handled.
  void note_arrival() { in_flight_ = key<Time>::none(); }

  /// No event before this key can still arrive from another rank.
  key<Time> safe_bound(Time lookahead) const {
    if (least_ == key<Time>::none()) return least_;
    // Whatever is still to be handled is at GVT or later. What it sends to another process is at least the
    // lookahead later, and with no delay at least one step deeper.
    const key<Time> not_yet_sent =
        std::max(least_.next_depth(), key<Time>::before(earliest_arrival(least_.time, lookahead)));
    return std::min(in_flight_, not_yet_sent);
  }

 private:
  key<Time> least_ = key<Time>::before(Time{});
  key<Time> in_flight_ = least_;
};

}  // namespace lookback::detail
