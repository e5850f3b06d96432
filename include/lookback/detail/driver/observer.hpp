#pragma once

#include "lookback/detail/support/clock.hpp"
#include "lookback/model/time.hpp"

namespace lookback::detail {

/// Something that follows a run: a stop condition, checkpoints, progress, a trace. Every rank has the same
/// observers and calls them together, so they may use collectives.
template <time_type Time>
class observer {
 public:
  virtual ~observer() = default;

  /// A run to the given end begins.
  virtual void begin(Time /*end*/) {}

  /// The longest that this observer wants to go without a `paused`.
  virtual duration longest_segment() const { return duration::max(); }

  /// A segment has ended. Events may be in flight, and some of those handled may not be final.
  virtual void paused() {}

  /// The next time after `now` at which this observer needs `reached`.
  virtual Time next_stop(Time /*now*/) const { return forever<Time>; }

  /// Exactly the events before the time asked for have been handled. Returning true ends the run.
  virtual bool reached() { return false; }

  /// A run has ended without an error.
  virtual void finish() {}

  /// An exception ends the run, even before `begin`. This may neither communicate nor throw.
  virtual void abandon() {}
};

}  // namespace lookback::detail
