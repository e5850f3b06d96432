#pragma once

#include <algorithm>
#include <cstdint>

#include "lookback/detail/net/transport.hpp"
#include "lookback/model/key.hpp"

namespace lookback::detail {

/// What a rank contributes to a round, and what all ranks' contributions combine to.
template <time_type Time>
struct ballot {
  key<Time> pending;        ///< least key on any agenda, unless one in flight is less
  key<Time> in_flight;      ///< least key sent since the last round
  key<Time> failure;        ///< least key whose handler threw
  std::int64_t unreceived;  ///< batches sent before the last round that had not arrived by this one
  std::int64_t headroom;    ///< least bytes left below the memory limit
  std::int64_t events;      ///< handled less undone since the last pause
  std::uint64_t pile;       ///< bytes of pending events and held output
  duration elapsed;         ///< longest time since the last pause
  float overhead_ns;        ///< least time spent in this round on communication and waiting
  float wasted_ns;          ///< most time spent in this round on work that was undone
  bool pause;               ///< some rank asks all to leave the loop
  bool clogged;             ///< some rank's history is too long, and cannot be freed
  bool broken;              ///< some rank cannot go on

  /// Unless every older batch had arrived, the round says nothing about GVT.
  bool conclusive() const { return unreceived == 0; }

  bool cramped() const { return clogged || headroom < 0; }
  bool any_failure() const { return failure != key<Time>::none(); }
  bool failed_by(const key<Time>& gvt) const { return any_failure() && failure <= gvt; }
};

struct combine_ballots {
  template <time_type Time>
  ballot<Time> operator()(const ballot<Time>& a, const ballot<Time>& b) const {
    return {std::min(a.pending, b.pending),
            std::min(a.in_flight, b.in_flight),
            std::min(a.failure, b.failure),
            a.unreceived + b.unreceived,
            std::min(a.headroom, b.headroom),
            a.events + b.events,
            a.pile + b.pile,
            std::max(a.elapsed, b.elapsed),
            std::min(a.overhead_ns, b.overhead_ns),
            std::max(a.wasted_ns, b.wasted_ns),
            a.pause || b.pause,
            a.clogged || b.clogged,
            a.broken || b.broken};
  }
};

/// Global virtual time: a lower bound on the keys of all pending and in-flight events and anti-messages.
template <time_type Time>
class gvt {
 public:
  const key<Time>& least() const { return least_; }

  void update(const key<Time>& pending, const key<Time>& in_flight) {
    least_ = std::min(pending, in_flight);
    in_flight_ = in_flight;
  }

  /// No event before this key can still arrive from another rank. What is pending sends a lookahead ahead,
  /// and at least one depth down; what was in flight may not be here yet.
  key<Time> safe_bound(Time lookahead) const {
    if (least_ == key<Time>::none()) return least_;
    return std::min(in_flight_, std::max(least_.next_depth(),
                                         key<Time>::before(earliest_arrival(least_.time, lookahead))));
  }

 private:
  key<Time> least_ = key<Time>::before(Time{});
  key<Time> in_flight_ = least_;
};

}  // namespace lookback::detail
