#pragma once

#include <algorithm>
#include <cstdint>

#include "lookback/detail/script/mailbox.hpp"
#include "lookback/detail/script/task.hpp"

namespace lookback::detail {

/// When a hold ends. Holds that end together keep the order in which they began.
template <time_type Time>
struct hold_end {
  std::uint64_t serial;
  std::uint64_t bits;  ///< of the time, which is not negative, so these are in order too

  hold_end(std::uint64_t begun, Time at) : serial{begun}, bits{bits_of(at)} {}

  static hold_end none() { return {~std::uint64_t{}, forever<Time>}; }

  Time time() const { return std::bit_cast<Time>(static_cast<bits_type<Time>>(bits)); }

  /// One comparison of wide words, with no branch.
  bool operator<(const hold_end& other) const { return wide() < other.wide(); }
  __uint128_t wide() const { return __uint128_t{bits} << 64 | serial; }
};

/// The next time that a process's scripts run, as far as its rank knows.
template <time_type Time>
struct activation {
  key<Time> at = key<Time>::none();
  bool by_message = false;
};

/// What the engine keeps for a process with scripts, beside its slot.
template <class Model>
struct script_process {
  using time = typename Model::time;

  activation<time> next() {
    activation<time> first;
    if (!holds.empty()) {
      // Only a timeout of length zero can be left at the present time. It follows the events of this depth.
      const time end = holds.top().order.time();
      first.at = {end, tiebreak::first(end == now.time && started ? now.tie.depth() + 1 : 0), next_id};
    }
    const mailbox_entry<Model>* const found = messages.next();
    if (found != nullptr && found->key() < first.at) first = {std::max(found->key(), now), true};
    return first;
  }

  mailbox<Model> messages;
  std::uint64_t queued = 0;  ///< the serial of its entry in the pending set, or 0
  process_id self{};
  bool has_handlers = false;
  bool started = false;
  key<time> now = key<time>::before(time{});  ///< of the last activation
  std::uint64_t next_id = 0;                  ///< the ids of its steps count up
  std::uint64_t sends = 0;                    ///< as in `tie_state`
  winner_tree<hold_end<time>, waiter> holds;
  task_set tasks;
};

}  // namespace lookback::detail
