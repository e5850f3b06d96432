#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "lookback/detail/net/collectives.hpp"
#include "lookback/detail/support/index_map.hpp"
#include "lookback/model/process_id.hpp"

namespace lookback {

/// What a simulation has done, summed over ranks. Only the first two are the same in every run.
struct event_counts {
  std::uint64_t digest = 0;  ///< a hash of the id, time and process of every committed event
  std::uint64_t events_committed = 0;
  std::uint64_t events_undone = 0;
  std::uint64_t events_replayed = 0;      ///< handled again with sends muted, to rebuild a state
  std::uint64_t stragglers = 0;           ///< events that found a later one already handled
  std::uint64_t stragglers_absorbed = 0;  ///< stragglers that violated nothing
  std::uint64_t anti_messages = 0;
  std::uint64_t messages = 0;  ///< between ranks: batches of events, and steps of reductions
  std::uint64_t message_bytes = 0;
  std::uint64_t peak_memory = 0;  ///< the bytes that count against the memory limit, at each rank's peak

  friend event_counts operator+(event_counts sum, const event_counts& more) {
    using self = event_counts;
    for (const auto count :
         {&self::digest, &self::events_committed, &self::events_undone, &self::events_replayed,
          &self::stragglers, &self::stragglers_absorbed, &self::anti_messages, &self::messages,
          &self::message_bytes, &self::peak_memory}) {
      sum.*count += more.*count;
    }
    return sum;
  }
};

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

namespace detail {

/// Finds the senders that cause most rollbacks, in bounded memory (Misra and Gries, 1982). With many
/// senders the counts are lower bounds.
class rollback_causes {
 public:
  void count(process_id sender) {
    if (const std::uint32_t known = places_.find(static_cast<std::uint64_t>(sender));
        known != index_map::absent) {
      ++counts_[known].rollbacks;
    } else if (counts_.size() < tracked) {
      track({sender, 1});
    } else {
      places_ = {};
      for (const rollback_cause& each : std::exchange(counts_, {})) {
        if (each.rollbacks > 1) track({each.process, each.rollbacks - 1});
      }
    }
  }

  /// Collective. As a template, it is compiled only for a model that asks for statistics.
  template <class List = std::vector<rollback_cause>>
  List worst(endpoint& network) const {
    List all = all_reduce(network, leaders<List>(counts_), [](List merged, const List& more) {
      for (const rollback_cause& cause : more) {
        const auto same = std::ranges::find(merged, cause.process, &rollback_cause::process);
        same == merged.end() ? merged.push_back(cause) : void(same->rollbacks += cause.rollbacks);
      }
      return leaders(std::move(merged));
    });
    all.resize(std::min(all.size(), reported));
    return all;
  }

 private:
  static constexpr std::size_t tracked = 1024;
  static constexpr std::size_t exchanged = 32;
  static constexpr std::size_t reported = 5;

  void track(const rollback_cause& cause) {
    places_.assign(static_cast<std::uint64_t>(cause.process), static_cast<std::uint32_t>(counts_.size()));
    counts_.push_back(cause);
  }

  template <class List>
  static List leaders(List counts) {
    std::ranges::sort(counts, {}, [](const rollback_cause& each) {
      return std::pair{~each.rollbacks, each.process};
    });
    counts.resize(std::min(counts.size(), exchanged));
    return counts;
  }

  std::vector<rollback_cause> counts_;
  index_map places_;
};

}  // namespace detail
}  // namespace lookback
