#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace lookback::detail {

/// Counts the recent events of one type's processes on a rank, by *shard*: a run of consecutive slots.
class load_counter {
 public:
  static constexpr std::uint32_t shards = 256;

  /// Begins again, for so many processes.
  void reset(std::uint32_t slots) {
    shift_ = std::bit_width((std::max(slots, 1U) - 1) / shards);
    events_ = {};
  }

  void count(std::uint32_t slot) { ++events_[slot >> shift_]; }

  /// Makes what has been counted so far weigh less than what follows.
  void fade() {
    for (std::uint64_t& each : events_) each -= each / 2;
  }

  std::uint64_t events(std::uint32_t shard) const { return events_[shard]; }
  std::uint64_t first_slot(std::uint32_t shard) const { return std::uint64_t{shard} << shift_; }

 private:
  int shift_ = 0;
  std::array<std::uint64_t, shards> events_{};
};

}  // namespace lookback::detail
