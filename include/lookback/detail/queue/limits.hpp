#pragma once

#include <cstddef>

#include "lookback/model/key.hpp"

namespace lookback::detail {

/// Which pending events may be handled now. This is all that the protocols tell the queue; by default, none
/// may.
template <time_type Time>
struct limits {
  key<Time> safe;  ///< an event whose VLT is before this cannot be violated, and may run
  Time horizon;    ///< any other may run, speculatively, if its time is before this
  key<Time> cap;   ///< no event from this key on may run, however early its VLT
  /// Events whose VLT is before this depend on nothing pending, so they need no sorting. Set it only if
  /// `horizon` allows nothing.
  Time ready = long_ago<Time>;
  std::size_t quota = 0;  ///< about how many events will be taken at most before `ready` moves on
  Time widest_window = forever<Time>;  ///< events with a wider one wait for their own time
};

}  // namespace lookback::detail
