#pragma once

#include <cstddef>
#include <cstdint>

#include "lookback/detail/containers/index_map.hpp"
#include "lookback/detail/containers/lean_vector.hpp"

namespace lookback::detail {

/// A batch of this size stays below the 4 KB up to which MPI libraries send without a handshake.
inline constexpr std::size_t eager_bytes = 3900;

/// The batch that a rank is filling for each other rank, for the engine's events and the graph's messages.
/// It holds nothing for a rank that has not been written to lately.
template <class Batch>
class outboxes {
 public:
  /// The reference lasts until the next call.
  Batch& to(int rank) {
    const std::uint32_t place = places_.find(static_cast<std::uint64_t>(rank));
    return place != index_map::absent ? boxes_[place].batch : open(rank);
  }

  /// Calls `send(rank, batch)` for each batch that is not empty. That must leave it empty.
  void flush(auto&& send) {
    for (std::size_t place = 0; place < places_.size(); ++place) {
      if (!boxes_[place].batch.empty()) send(boxes_[place].rank, boxes_[place].batch);
    }
    if (places_.size() > ranks_kept) places_ = {};
  }

 private:
  /// More than the neighbours of a rank in a three-dimensional grid, whose places should not be made anew
  /// each time; and few enough to look through at every flush.
  static constexpr std::size_t ranks_kept = 32;

  struct box {
    int rank = 0;
    Batch batch{};
  };

  [[gnu::noinline]] Batch& open(int rank) {
    const auto place = static_cast<std::uint32_t>(places_.size());
    places_.assign(static_cast<std::uint64_t>(rank), place);
    if (place == boxes_.size()) boxes_.emplace_back();
    boxes_[place].rank = rank;
    return boxes_[place].batch;
  }

  index_map places_;
  lean_vector<box> boxes_;  // those past `places_.size()` are empty, and keep their memory for reuse
};

}  // namespace lookback::detail
