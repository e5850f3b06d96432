#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "lookback/detail/support/clock.hpp"
#include "lookback/model/key.hpp"

namespace lookback::detail {

/// The rounds whose events are normally not yet final: the present one, and about three by which GVT lags.
inline constexpr int uncommitted_rounds = 4;

/// The memory that one rank holds, by use.
struct memory_use {
  std::size_t pending_events;
  std::size_t held_records;
  std::size_t model_bytes;          ///< the processes and the queue's entries
  std::size_t backlog_bytes;        ///< pending events with their values, and held output
  std::size_t usual_backlog_bytes;  ///< so much is no sign that anything has run too far ahead
  std::size_t output_bytes;         ///< of those, the held output
  std::size_t log_bytes;            ///< the history without snapshots of large states
  std::size_t counted_bytes;        ///< all that counts against the memory limit
};

/// What a rank contributes to a round. The sum over all ranks has the same form, and every rank gets it; so
/// all take the same decisions without a leader.
template <time_type Time>
struct round_summary {
  struct gvt_part {
    key<Time> pending;        ///< the least pending key, unless `in_flight` is less
    key<Time> in_flight;      ///< the least key sent to another rank since the last round
    std::int64_t unreceived;  ///< batches sent before the last round that had not arrived by this one

    /// Unless every older batch had arrived, the round says nothing about GVT.
    bool conclusive() const { return unreceived == 0; }
  };

  struct memory_part {
    std::int64_t headroom;        ///< the least bytes that any rank has left below its limit
    std::uint64_t backlog_bytes;  ///< summed
    bool history_stuck;           ///< some rank's history is long, and cannot be freed

    bool over_limit() const { return headroom < 0; }
  };

  struct cost_part {
    std::int64_t events;  ///< handled less undone in this segment, summed
    duration elapsed;     ///< the longest time in this segment, less the next
    duration setting_up;  ///< the longest time for the first snapshots after a conservative stretch
    float overhead_ns;    ///< the least time spent in this round on communication and waiting
    float wasted_ns;      ///< the time spent in this round on work that was undone, summed
    int want_relaying;    ///< the ranks whose events had better travel with the rounds
  };

  gvt_part gvt;
  memory_part memory;
  cost_part cost;
  key<Time> failure;  ///< the least key whose handler has thrown
  bool wants_pause;   ///< some rank asks all to end the segment
  bool broken;        ///< some rank has met an error outside a handler, and cannot go on

  bool any_failure() const { return failure != key<Time>::none(); }

  /// Whether a handler has thrown for an event that nothing can precede any more.
  bool failed_by(const key<Time>& reached) const { return any_failure() && failure <= reached; }

  friend round_summary operator+(const round_summary& a, const round_summary& b) {
    return {{std::min(a.gvt.pending, b.gvt.pending), std::min(a.gvt.in_flight, b.gvt.in_flight),
             a.gvt.unreceived + b.gvt.unreceived},
            {std::min(a.memory.headroom, b.memory.headroom), a.memory.backlog_bytes + b.memory.backlog_bytes,
             a.memory.history_stuck || b.memory.history_stuck},
            {a.cost.events + b.cost.events, std::max(a.cost.elapsed, b.cost.elapsed),
             std::max(a.cost.setting_up, b.cost.setting_up), std::min(a.cost.overhead_ns, b.cost.overhead_ns),
             a.cost.wasted_ns + b.cost.wasted_ns, a.cost.want_relaying + b.cost.want_relaying},
            std::min(a.failure, b.failure),
            a.wants_pause || b.wants_pause,
            a.broken || b.broken};
  }
};

}  // namespace lookback::detail
