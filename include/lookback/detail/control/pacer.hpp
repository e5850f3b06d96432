#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <optional>

#include "lookback/detail/control/backlog_limit.hpp"
#include "lookback/detail/control/memory_budget.hpp"
#include "lookback/detail/control/protocol_selector.hpp"
#include "lookback/detail/control/round_summary.hpp"
#include "lookback/detail/control/throttle.hpp"
#include "lookback/detail/queue/limits.hpp"

// The one place that decides how far a rank runs, and under which protocol. Nothing here affects a result.
//
// A run is a series of segments, with a pause between two; a segment is a series of rounds under one
// protocol. The pacer is a state machine that all ranks step alike, since it changes state only on the summed
// summary of a round, or in a pause:
//
//                 the time of a speculating segment is up, under `automatic`
//        running ------------------------------------------------------------> winding_down
//         ^  |  ^--------------------- the segment ends ------------------------------' |
//         |  |                                                                          |
//   GVT's time  speculation is rolled back: for a switch of protocol, a checkpoint,     |
//   has moved   an exception at GVT, or lack of memory                                  |
//         |  v                                                                          |
//       recovering <--------------------------------------------------------------------'
//
// - running: the chosen protocol, within the throttle's quota and horizon.
// - winding_down: the segment ends at the present horizon. GVT gets a few rounds to catch up, so that a
//   switch undoes little.
// - recovering: conservative segments of one round each. They need no history, and what they throw is
//   certain. Without this state, the same work could be done and rolled back for ever. It lasts until GVT
//   has reached a later time, not just a later key: events of one time with different windows are not
//   handled in key order, so none of their history could be freed before the last of them.
//
// In any state, the `backlog_limit` may also keep safe events near GVT.

namespace lookback::detail {

/// What is fixed for a whole simulation.
template <time_type Time>
struct pacing_options {
  protocol asked;  ///< `automatic` on several ranks only for a model that allows speculation
  int ranks;
  Time lookahead{};
  std::optional<Time> horizon{};
  std::size_t memory_limit;
  bool automatic = asked == protocol::automatic;  ///< the user has left the protocol open
};

enum class pace { running, winding_down, recovering };

template <time_type Time>
class pacer {
  using key_type = key<Time>;

 public:
  /// What one rank has seen of a round. These figures may differ between ranks, so they affect only its
  /// quota.
  struct own_round {
    double event_ns;
    double event_bytes;
    std::size_t model_bytes;
    std::uint64_t committed;
  };

  explicit pacer(const pacing_options<Time>& given)
      : given_{given},
        selector_{given.lookahead > 0 ? protocol::conservative : protocol::optimistic},
        memory_{given.memory_limit} {}

  pace state() const { return state_; }
  protocol in_use() const { return in_use_; }
  bool speculating() const { return in_use_ == protocol::optimistic; }
  std::uint64_t protocol_switches() const { return switches_; }
  const memory_budget& memory() const { return memory_; }

  /// Says whether the processes would be moved to fewer ranks if that were faster.
  void allow_merging(bool allowed) { may_merge_ = allowed; }

  /// Processes have moved, and now lie on so many ranks.
  void use_ranks(int ranks) {
    given_.ranks = ranks;
    backlog_ = {};
  }

  /// Chooses the protocol and the length of a segment. It handles no event from `end` on, and lasts about as
  /// long as `longest` at most.
  void begin_segment(const key_type& gvt, Time end, duration longest) {
    if (state_ != pace::recovering || gvt.time != recovering_at_) state_ = pace::running;
    selecting_ = given_.asked == protocol::automatic && given_.ranks > 1 && state_ == pace::running;
    in_use_ = protocol_to_use();
    end_ = end;
    rounds_in_segment_ = 0;
    length_ = std::min({longest_segment, longest, selecting_ ? selector_.slice() : longest_segment});
    if (state_ == pace::recovering) length_ = {};
  }

  void set_relaying(bool relaying) {
    for (throttle& each : throttles_) each.set_relaying(relaying);
  }

  bool time_is_up(duration elapsed) const { return elapsed >= length_; }

  /// The events that a rank handles before it contributes to the round. While it waits for the others'
  /// contributions, it may handle as many again.
  std::size_t quota() const { return current_throttle().quota(); }

  /// The events between two looks at the network.
  std::size_t batch() const { return current_throttle().batch(); }

  /// Which events a rank may handle now. No event before `safe` can still arrive from another rank, and
  /// `uncommitted` is the length of the rank's history.
  limits<Time> limits_for(const key_type& gvt, const key_type& safe, std::size_t uncommitted) const {
    limits<Time> allowed{.safe = key_type::none(), .horizon = long_ago<Time>, .cap = key_type::before(end_)};
    if (in_use_ == protocol::sequential) return allowed;
    if (given_.ranks > 1) allowed.safe = safe;
    if (!speculating()) {
      allowed.ready = gvt.time;
      allowed.quota = quota();
      if (given_.automatic && given_.ranks == 1) allowed.widest_window = {};
    } else {
      allowed.widest_window = given_.horizon.value_or(current_throttle().template span<Time>());
      if (current_throttle().may_speculate(uncommitted))
        allowed.horizon = later_by(gvt.time, allowed.widest_window);
    }
    if (backlog_.in_force() && gvt != key_type::none())
      allowed.cap = std::min(allowed.cap, std::max(gvt.next_depth(), key_type::before(horizon(gvt))));
    return allowed;
  }

  void count_undone(std::uint64_t events) { current_throttle().count_undone(events); }

  void gvt_moved(const key_type& from, const key_type& to) {
    backlog_.observe_progress(from != to);
    if (to < key_type::before(end_))
      current_throttle().gvt_advanced(static_cast<double>(to.time) - static_cast<double>(from.time));
  }

  /// Adapts the quota and the backlog limit to a completed round.
  void adapt(const round_summary<Time>& all, const own_round& own) {
    ++rounds_in_segment_;
    memory_.update(own.model_bytes, all.memory.headroom);
    backlog_.observe(static_cast<double>(all.memory.backlog_bytes) / given_.ranks);
    if (all.memory.history_stuck || memory_.half_used()) backlog_.enforce();
    throttle& current = current_throttle();
    current.count_committed(own.committed);
    // A rank's waste is spread over the others, so that it does not hold back all of many. Fixed optimism
    // accepts any.
    const double wasted_ns = given_.horizon ? 0 : double{all.cost.wasted_ns} / std::max(1, given_.ranks - 1);
    current.adapt({all.cost.overhead_ns, wasted_ns, own.event_ns, memory_.events_per_round(own.event_bytes)});
  }

  /// Whether a completed round is the last of its segment.
  bool ends_segment(const round_summary<Time>& all, const key_type& gvt) {
    if (all.failed_by(gvt)) return true;
    // A final event has thrown, and its state is half changed. There must be no pause, in which that state
    // could be saved, before the earlier events have been handled and the error is raised.
    if (all.any_failure() && !speculating()) return false;
    if (short_of_memory(all) || gvt >= key_type::before(end_)) return true;
    if (state_ == pace::winding_down && rounds_left_ > 0) --rounds_left_;
    if (state_ == pace::running && all.wants_pause && selecting_ && speculating()) {
      state_ = pace::winding_down;
      end_ = std::min(end_, horizon(gvt));
      rounds_left_ = rounds_to_wind_down;
    }
    return all.wants_pause && (state_ != pace::winding_down || rounds_left_ == 0);
  }

  /// Judges a segment by its last round.
  void end_segment(const round_summary<Time>& last, const key_type& gvt) {
    // Ranks that take turns cannot be faster than one alone, so such a protocol need not be kept if they can
    // merge.
    const bool pointless =
        may_merge_ && !speculating() && last.cost.events < least_parallel_events * rounds_in_segment_;
    if (selecting_)
      selector_.observe(pointless ? 0 : last.cost.events, last.cost.elapsed, last.cost.setting_up);
    const bool switching = selecting_ && selector_.current() != in_use_;
    if (switching) ++switches_;
    if (speculating() && (switching || last.failed_by(gvt) || short_of_memory(last))) recover_from(gvt);
  }

  /// Says that all speculation is being rolled back, to this GVT.
  void recover_from(const key_type& gvt) {
    state_ = pace::recovering;
    recovering_at_ = gvt.time;
  }

 private:
  /// Output, progress and signals wait for a pause. This is prompt for a person, and pauses cost next to
  /// nothing.
  static constexpr duration longest_segment = std::chrono::milliseconds{50};
  /// If GVT has not caught up by then, waiting would cost more than undoing.
  static constexpr int rounds_to_wind_down = 2 * uncommitted_rounds;

  static constexpr std::int64_t least_parallel_events = 2;  // in a round

  static bool short_of_memory(const round_summary<Time>& all) {
    return all.memory.history_stuck || all.memory.over_limit();
  }

  protocol protocol_to_use() const {
    if (given_.asked == protocol::sequential) return protocol::sequential;
    // On one rank nothing can arrive late, so every event is safe.
    if (given_.ranks == 1 || state_ == pace::recovering) return protocol::conservative;
    return given_.asked == protocol::automatic ? selector_.current() : given_.asked;
  }

  // Each protocol has its own throttle, as has a rank that is alone, so that a trial of one unsettles no
  // other.
  std::size_t throttle_index() const { return given_.ranks == 1 ? 2 : speculating() ? 1 : 0; }
  throttle& current_throttle() { return throttles_[throttle_index()]; }
  const throttle& current_throttle() const { return throttles_[throttle_index()]; }

  Time horizon(const key_type& gvt) const {
    return later_by(gvt.time, current_throttle().template span<Time>());
  }

  pacing_options<Time> given_;
  protocol_selector selector_;
  memory_budget memory_;
  backlog_limit backlog_;
  std::array<throttle, 3> throttles_;

  pace state_ = pace::running;
  Time recovering_at_{};
  int rounds_left_ = 0;  // of winding down
  std::uint64_t switches_ = 0;
  bool may_merge_ = false;

  // The present segment.
  protocol in_use_ = protocol::automatic;
  bool selecting_ = false;  // whether the selector has chosen the protocol, and will judge the segment
  std::int64_t rounds_in_segment_ = 0;
  Time end_{};
  duration length_{};
};

}  // namespace lookback::detail
