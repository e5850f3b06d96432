#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "lookback/model/time.hpp"
#include "lookback/partition/partition.hpp"

namespace lookback {

/// How ranks keep causality. The choice never changes the result.
enum class protocol {
  automatic,     ///< the faster parallel one that the model allows; on one rank, no speculation
  sequential,    ///< plain key order, with every process on rank 0
  conservative,  ///< handles only events that nothing can violate
  optimistic,    ///< runs ahead and undoes what a straggler violates, even if the model has not allowed it
};

/// The settings of a simulation. Every rank must give the same. Only `seed` affects the result.
template <time_type Time = double>
struct options {
  lookback::protocol protocol = protocol::automatic;
  std::uint64_t seed = 1;

  /// The least delay of any event between two different processes, or groups. It is checked on every send.
  Time lookahead{};

  /// Where processes live, unless `add` is given a partition of their own.
  lookback::partition partition = lookback::partition::automatic();

  /// Schedules as if every window were zero. Handlers still see the look-back time that they declared.
  bool ignore_windows = false;

  /// Fixed optimism, for experiments: stop at the first unsafe event this far past GVT.
  std::optional<Time> horizon{};

  /// Bytes per rank for events, history and held output. By default, half of the rank's share of memory.
  std::optional<std::size_t> memory_limit{};
  /// Says nothing on standard error when `automatic` finds no parallelism in a model that does not speculate.
  bool quiet = false;

  /// Whether processes move between ranks by their load, and to fewer ranks where that is faster. By default
  /// they do, unless they have been given a partition or there is output per rank. Only blocks can move.
  std::optional<bool> balancing{};

  /// Cuts the processes of every type into so many equal runs of indices. The nth runs of all types are a
  /// group, which always shares a rank, and within which the lookahead does not hold. Partitions then place
  /// groups.
  std::optional<std::uint32_t> groups{};
};

/// Which records a sink gets. Either way they come in key order, and only once they are final.
enum class output_scope {
  merged,    ///< all records, on rank 0: the same sequence on any rank count
  per_rank,  ///< on every rank, those of its own processes
};

}  // namespace lookback
