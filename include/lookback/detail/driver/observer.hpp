#pragma once

#include "lookback/detail/net/transport.hpp"
#include "lookback/model/time.hpp"

namespace lookback::detail {

/// Something that follows a run: a stop condition, checkpoints, progress, a trace. Every rank has the same
/// observers and calls them together, so they may use collectives.
template <time_type Time>
class observer {
 public:
  virtual ~observer() = default;

  virtual void begin(Time /*end*/) {}

  /// The longest that this observer wants to go without a `paused`.
  virtual duration patience() const { return duration::max(); }

  /// The ranks have left their loop. Events may be in flight, and some of those handled may not be final.
  virtual void paused() {}

  /// The next time after `now` at which this observer needs `reached`.
  virtual Time next_stop(Time /*now*/) const { return forever<Time>; }

  /// Exactly the events before the time asked for have been handled. Returning true ends the run.
  virtual bool reached() { return false; }

  virtual void finish() {}

  /// An exception ends the run, even before `begin`. This may neither communicate nor throw.
  virtual void abandon() {}
};

}  // namespace lookback::detail
