#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "lookback/model/process_id.hpp"

namespace lookback {

/// What a simulation has done, summed over ranks. Only the first two are the same in every run.
struct event_counts {
  std::uint64_t digest = 0;            ///< a hash of the id, time and process of every committed event
  std::uint64_t events_committed = 0;  ///< handled and not undone; between runs, all of them are final
  std::uint64_t events_undone = 0;
  std::uint64_t events_replayed = 0;      ///< handled again with sends muted, to rebuild a state
  std::uint64_t stragglers = 0;           ///< events that found a later one already handled
  std::uint64_t stragglers_absorbed = 0;  ///< stragglers that violated nothing
  std::uint64_t anti_messages = 0;
  std::uint64_t messages = 0;  ///< between ranks: batches of events, and steps of reductions
  std::uint64_t message_bytes = 0;
  std::uint64_t peak_memory = 0;  ///< the bytes that count against the memory limit, at each rank's peak
};

namespace detail {

struct counter {
  const char* name;
  std::uint64_t event_counts::* member;
};

/// The one list of the counts, from which they are summed, reported and saved. Checkpoints hold the first
/// nine in this order, so a new one goes at the end.
inline constexpr std::array counters{
    counter{"digest", &event_counts::digest},
    counter{"events_committed", &event_counts::events_committed},
    counter{"events_undone", &event_counts::events_undone},
    counter{"events_replayed", &event_counts::events_replayed},
    counter{"stragglers", &event_counts::stragglers},
    counter{"stragglers_absorbed", &event_counts::stragglers_absorbed},
    counter{"anti_messages", &event_counts::anti_messages},
    counter{"messages", &event_counts::messages},
    counter{"message_bytes", &event_counts::message_bytes},
    counter{"peak_memory", &event_counts::peak_memory},
};
static_assert(sizeof(event_counts) == counters.size() * sizeof(std::uint64_t), "list every count");

}  // namespace detail

inline event_counts operator+(event_counts sum, const event_counts& more) {
  for (const detail::counter& each : detail::counters) sum.*each.member += more.*each.member;
  return sum;
}

/// A process whose events or anti-messages made others roll back.
struct rollback_cause {
  process_id process{};
  std::uint64_t rollbacks = 0;
};

/// The counts of all runs so far. Every rank gets the same.
struct statistics : event_counts {
  std::uint64_t rounds = 0;  ///< GVT computations
  std::uint64_t protocol_switches = 0;
  double run_seconds = 0;                       ///< without set-up; simulated on a simulated network
  std::vector<rollback_cause> rollback_causes;  ///< the five worst since any resume, worst first
};

}  // namespace lookback
