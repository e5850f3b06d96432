#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "lookback/partition/partition.hpp"

namespace lookback::detail {

/// A line of `units` steps, along which the processes of every type lie evenly spread, in the order of their
/// indices. Processes in one unit always share a rank.
struct process_line {
  std::uint32_t units = 0;

  /// The line on which a block partition's edges are whole units.
  static process_line finest_for(int ranks) {
    const auto parts = static_cast<std::uint32_t>(ranks);
    return {(std::uint32_t{1} << 31) / parts * parts};
  }

  /// Of `count` processes, the one at `index`.
  std::uint32_t unit_of(std::uint64_t index, std::uint64_t count) const {
    return static_cast<std::uint32_t>(index * units / count);
  }

  /// The first of `count` processes that lies at `unit` or beyond.
  std::uint32_t first_from(std::uint64_t unit, std::uint64_t count) const {
    return static_cast<std::uint32_t>((unit * count + units - 1) / units);
  }
};

/// Gives each rank a stretch of the line, which may be empty. So neighbours stay together, and the map of
/// owners has one number for each rank.
struct division {
  process_line line;
  std::vector<std::uint32_t> cuts;  ///< where each rank's stretch begins, and then the end of the line

  /// Over the first `width` ranks.
  static division even(process_line line, int width, int ranks) {
    division made{line, {}};
    for (int rank = 0; rank <= ranks; ++rank)
      made.cuts.push_back(
          static_cast<std::uint32_t>(partition::block_begin(std::min(rank, width), line.units, width)));
    return made;
  }

  /// One more than the last rank that has a stretch.
  int ranks_in_use() const {
    return static_cast<int>(std::ranges::lower_bound(cuts, line.units) - cuts.begin());
  }
};

}  // namespace lookback::detail
