#pragma once

#include <algorithm>
#include <cstdint>

#include "lookback/detail/event/event.hpp"
#include "lookback/model/wakeup.hpp"

// The order of events that share a time. Two rules need a memory in each process:
//
// - A link keeps its order, so a process counts its sends.
// - A wake-up that is set for the present time follows what the process has already handled at that time, so
//   a process remembers how deep it has come.
//
// An event with a window may be handled out of order, so it must leave no trace in either.

namespace lookback::detail {

/// The salt of `link_order` for a simulation's seed.
inline std::uint64_t link_salt(std::uint64_t seed) { return mix(mix(seed), ~std::uint64_t{1}); }

/// The last word of the key of a sender's `count`th send. Within one time, a sender's events keep their
/// order, and the senders follow one another in a random order that is new for each time.
template <time_type Time>
inline std::uint64_t link_order(std::uint64_t salt, Time time, process_id sender, std::uint64_t count) {
  return (quick_mix(event_seed(salt, time, sender)) >> 1) + count;
}

/// The count of sends of a process from a checkpoint of format 1. Its sends go on in the order of their ids,
/// as in the version that began the run.
inline constexpr std::uint64_t sends_by_id = ~std::uint64_t{};

/// The depth at which a process with windows gets a wake-up whose `as_of` is its own time. Any event of that
/// time may have set it, and under windows nobody can tell which, so it waits for all of them. Events from
/// this depth on do not overtake one another at such a process. The value is far beyond real chains of
/// zero-delay events, and far below the limit on depth.
inline constexpr std::uint32_t closing_depth = 100'000;

/// The latest time at which a process has handled events, with their number and greatest depth. Events of
/// earlier times are forgotten, since no wake-up can be set for those.
template <time_type Time>
struct latest_instant {
  Time time{};
  std::uint32_t next_depth = 0;  ///< one more than the greatest
  std::uint32_t events = 0;

  latest_instant at(Time asked) const { return asked == time ? *this : latest_instant{asked}; }

  void add(const key<Time>& handled) {
    *this = at(handled.time);
    next_depth = std::max(next_depth, handled.tie.depth() + 1);
    ++events;
  }
};

/// Where a wake-up stands among the events of its time.
struct wakeup_place {
  tiebreak tie = tiebreak::first();
  std::uint32_t repeat = 0;  ///< how many wake-ups the process has already had at that time

  bool operator==(const wakeup_place&) const = default;
};

/// What a process has handled, as far as that decides the place of its next wake-up.
template <time_type Time>
struct wakeup_memory {
  latest_instant<Time> in_order;  ///< of the ordinary events that were handled in key order
  latest_instant<Time> woken;     ///< of the wake-ups, which never overtake one another

  wakeup_place place_of(const wakeup<Time>& due, bool declares_windows) const {
    const latest_instant<Time> earlier = woken.at(due.time);
    const std::uint32_t least = declares_windows && due.as_of == due.time ? closing_depth : 0;
    return {tiebreak::first(
                checked_depth(std::max({least, earlier.next_depth, in_order.at(due.time).next_depth}))),
            earlier.events};
  }
};

/// All that the keys of a process's future events depend on. It is rolled back and saved with the state.
template <class Model>
struct tie_state {
  std::uint64_t sends = 0;
  [[no_unique_address]] only_if<Model::wakes, wakeup_memory<typename Model::time>> wakeups{};
};

}  // namespace lookback::detail
