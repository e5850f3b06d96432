#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace lookback::detail {

/// How a rank's memory limit is shared out, so that speculation and held output stay a small part of it.
class memory_budget {
 public:
  explicit memory_budget(std::size_t limit) : limit_{limit} {}

  std::size_t limit() const { return limit_; }

  /// Called each round, with the bytes of processes and pending events, and the least headroom of any rank.
  void update(std::size_t model_bytes, std::int64_t headroom) {
    allowance_ = least_allowance + model_bytes / 16;
    headroom_ = static_cast<std::size_t>(std::max<std::int64_t>(headroom, 0));
  }

  bool tight() const { return headroom_ < limit_ / 2; }

  /// One entry far in the future keeps all later ones from being freed. A history this long has one.
  bool clogged(std::size_t history_bytes) const {
    return history_bytes > std::min(16 * allowance_, headroom_ + limit_ / 16);
  }

  /// Small events do best while the history of a few rounds stays in the cache.
  double events_per_round(double event_bytes) const {
    const std::size_t spendable = std::min(event_bytes < 256 ? least_allowance : allowance_, headroom_ / 4);
    return static_cast<double>(spendable) / 4 / std::max(event_bytes, 16.0);
  }

  /// The output that may be held before it is released, if the last release left this much.
  std::size_t output_bytes(std::size_t left) const { return 2 * left + std::min(output_batch, limit_ / 8); }

 private:
  static constexpr std::size_t least_allowance = std::size_t{1} << 20;
  static constexpr std::size_t output_batch = std::size_t{1} << 20;

  std::size_t limit_;
  std::size_t allowance_ = least_allowance;
  std::size_t headroom_ = 0;
};

}  // namespace lookback::detail
