#pragma once

#include <cstdint>

#include "lookback/detail/containers/index_map.hpp"
#include "lookback/detail/containers/lean_vector.hpp"
#include "lookback/detail/ownership/division.hpp"
#include "lookback/partition/partition.hpp"

// Who holds which process or node. A `partition` is the user's rule, a `placement` is what one rank makes of
// it, and `ordered_reduce` gives results that do not depend on either.
namespace lookback::detail {

/// One rank's view of a partition: its own items, numbered densely as slots. It holds nothing for the items
/// of other ranks, and for a block or cyclic partition nothing for its own.
class placement {
 public:
  static constexpr std::uint32_t elsewhere = index_map::absent;

  placement() = default;

  /// The items are spread over the first `ranks` ranks, which need not include this one. A custom
  /// partition gets its items from `add`.
  [[gnu::cold, gnu::noinline]] placement(const partition& rule, std::uint32_t count, int rank, int ranks)
      : rule_{rule}, count_{count}, ranks_{ranks} {
    if (rank >= ranks) return;
    if (in_blocks()) {
      first_ = static_cast<std::uint32_t>(partition::block_begin(rank, count, ranks));
      size_ = static_cast<std::uint32_t>(partition::block_begin(rank + 1, count, ranks)) - first_;
      return;
    }
    first_ = static_cast<std::uint32_t>(rank);
    stride_ = static_cast<std::uint32_t>(ranks);
    if (!is_custom()) size_ = count / stride_ + (first_ < count % stride_ ? 1 : 0);
  }

  /// Blocks of any sizes.
  [[gnu::cold, gnu::noinline]] placement(const division& stretches, std::uint32_t count, int rank)
      : count_{count} {
    for (const std::uint32_t cut : stretches.cuts)
      firsts_.emplace_back(stretches.line.first_from(cut, count));
    first_ = firsts_[static_cast<std::size_t>(rank)];
    size_ = firsts_[static_cast<std::size_t>(rank) + 1] - first_;
  }

  /// In ascending order.
  void add(std::uint32_t item) {
    slots_.assign(item, size_++);
    items_.emplace_back(item);
  }

  bool in_blocks() const { return rule_.shape() == partition::kind::block; }
  bool is_custom() const { return rule_.shape() == partition::kind::custom; }
  std::uint32_t size() const { return size_; }

  int owner(std::uint32_t item) const {
    if (firsts_.empty()) return rule_.owner(item, count_, ranks_);
    // A binary search with no branch on the item, which could not be predicted.
    const std::uint32_t* at = firsts_.data();
    for (std::size_t left = firsts_.size() - 1; left > 1; left -= left / 2)
      at += (left / 2) * (at[left / 2] <= item);
    return static_cast<int>(at - firsts_.data());
  }

  /// The slot of an item, or `elsewhere`.
  std::uint32_t slot(std::uint32_t item) const {
    if (in_blocks()) [[likely]] {
      // Whether an event's receiver is local is hard to predict, so this has no branch. `elsewhere` is all
      // ones.
      return (item - first_) | (elsewhere * std::uint32_t{item - first_ >= size_});
    }
    if (rule_.shape() == partition::kind::cyclic)
      return item % stride_ == first_ ? item / stride_ : elsewhere;
    return slots_.find(item);
  }

  std::uint32_t item(std::uint32_t slot) const {
    return is_custom() ? items_[slot] : first_ + slot * stride_;
  }

 private:
  partition rule_ = partition::block();
  std::uint32_t count_ = 0;
  int ranks_ = 1;
  std::uint32_t first_ = 0;
  std::uint32_t stride_ = 1;
  std::uint32_t size_ = 0;
  lean_vector<std::uint32_t> firsts_;  // of each rank, only for blocks of any sizes
  index_map slots_;                    // this and the next only for a custom partition
  lean_vector<std::uint32_t> items_;
};

}  // namespace lookback::detail
