#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "lookback/detail/support/fail.hpp"

namespace lookback {

/// Says which rank owns each of a number of items: processes, or nodes of a graph.
class partition {
 public:
  enum class kind { block, cyclic, custom };

  /// Begins as `block()`, but leaves a simulation free to move its processes.
  static partition automatic() {
    partition made = block();
    made.chosen_ = false;
    return made;
  }

  /// Contiguous blocks whose sizes differ by at most one.
  static partition block() { return partition{kind::block, {}}; }

  /// Item i goes to rank i modulo the rank count.
  static partition cyclic() { return partition{kind::cyclic, {}}; }

  /// Item i goes to `rank_of(i)`. Every rank must pass the same pure function.
  static partition from(std::function<int(std::uint64_t)> rank_of) {
    return partition{kind::custom, std::move(rank_of)};
  }

  /// Item i goes to `ranks[i]`. Every rank must pass the same table.
  static partition table(std::vector<int> ranks) {
    return from([table = std::make_shared<const std::vector<int>>(std::move(ranks))](std::uint64_t item) {
      if (item >= table->size()) {
        detail::fail("the partition table has ", table->size(), " entries and so none for item ", item);
      }
      return (*table)[item];
    });
  }

  kind shape() const { return kind_; }
  bool is_automatic() const { return !chosen_; }

  /// The rank, out of `ranks`, that owns `item` out of `count`.
  int owner(std::uint64_t item, std::uint64_t count, int ranks) const {
    const auto parts = static_cast<std::uint64_t>(ranks);
    if (kind_ == kind::block) {
      return static_cast<int>(count >> 32 == 0 ? item * parts / count : __uint128_t{item} * parts / count);
    }
    if (kind_ == kind::cyclic) return static_cast<int>(item % parts);
    const int rank = rank_of_(item);
    if (rank < 0 || rank >= ranks) {
      detail::fail("the partition puts item ", item, " on rank ", rank, ", but the ranks are 0 to ",
                   ranks - 1);
    }
    return rank;
  }

  /// The first item of a rank's block.
  static std::uint64_t block_begin(int rank, std::uint64_t count, int ranks) {
    const auto parts = static_cast<std::uint64_t>(ranks);
    return (count * static_cast<std::uint64_t>(rank) + parts - 1) / parts;
  }

  /// Calls `visit(item)` for a rank's items in ascending order. Only a custom partition looks at the others.
  void for_each_item(int rank, std::uint64_t count, int ranks, auto&& visit) const {
    if (kind_ == kind::block) {
      const std::uint64_t end = block_begin(rank + 1, count, ranks);
      for (std::uint64_t item = block_begin(rank, count, ranks); item < end; ++item) visit(item);
    } else if (kind_ == kind::cyclic) {
      const auto stride = static_cast<std::uint64_t>(ranks);
      for (auto item = static_cast<std::uint64_t>(rank); item < count; item += stride) visit(item);
    } else {
      for (std::uint64_t item = 0; item < count; ++item) {
        if (owner(item, count, ranks) == rank) visit(item);
      }
    }
  }

 private:
  partition(kind shape, std::function<int(std::uint64_t)> rank_of)
      : kind_{shape}, rank_of_{std::move(rank_of)} {}

  kind kind_;
  bool chosen_ = true;
  std::function<int(std::uint64_t)> rank_of_;
};

}  // namespace lookback
