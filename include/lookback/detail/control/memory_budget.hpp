#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "lookback/detail/control/round_summary.hpp"

namespace lookback::detail {

/// How a rank's memory limit is shared out, so that speculation and held output stay a small part of it.
class memory_budget {
 public:
  explicit memory_budget(std::size_t limit) : limit_{limit} {}

  std::size_t limit() const { return limit_; }

  /// Called each round, with the bytes of processes and pending events, and the least headroom of any rank.
  void update(std::size_t model_bytes, std::int64_t headroom) {
    allowance_ = least_allowance + model_bytes / model_bytes_per_allowed_byte;
    headroom_ = static_cast<std::size_t>(std::max<std::int64_t>(headroom, 0));
  }

  bool half_used() const { return headroom_ < limit_ / 2; }

  /// The history is freed only from its old end, so one entry far in the future keeps all later ones. A
  /// history of many times its allowance, or one that takes about all the room left, must have such an entry.
  bool history_stuck(std::size_t log_bytes) const {
    return log_bytes > std::min(stuck_allowances * allowance_, headroom_ + limit_ / stuck_allowances);
  }

  /// How many events a round can afford, if each makes the memory grow by so many bytes. A round may spend
  /// its share of the allowance, and never of more than a quarter of the room left.
  double events_per_round(double event_bytes) const {
    const std::size_t spendable =
        std::min(event_bytes < small_event ? least_allowance : allowance_, headroom_ / 4);
    return static_cast<double>(spendable) / uncommitted_rounds / std::max(event_bytes, least_event_bytes);
  }

  /// The output that may be held before it is released, if the last release had to leave this much. A release
  /// looks at all held records, so at least half of them must be new. The batch is kept to a small part of
  /// the limit, so that output alone never reaches it.
  std::size_t output_bytes(std::size_t left) const { return 2 * left + std::min(output_batch, limit_ / 8); }

 private:
  /// The history of small events is quickest while it stays in a core's own cache, which is about this large.
  static constexpr std::size_t least_allowance = std::size_t{1} << 20;
  /// An event that adds more bytes than this saves a large state, and gains nothing from that cache.
  static constexpr double small_event = 256;
  /// Well beyond what a late round or a burst of sends adds, so that only a history that cannot shrink
  /// counts.
  static constexpr std::size_t stuck_allowances = 16;
  /// A larger model may speculate more, but adds only a few percent to its size by that.
  static constexpr std::size_t model_bytes_per_allowed_byte = 16;
  /// Bounds a round even if the measured growth is zero, as it is under the conservative protocol.
  static constexpr double least_event_bytes = 16;
  /// Large enough that the pause for a release costs little beside the writing.
  static constexpr std::size_t output_batch = std::size_t{1} << 20;

  std::size_t limit_;
  std::size_t allowance_ = least_allowance;  // for the history
  std::size_t headroom_ = 0;
};

}  // namespace lookback::detail
