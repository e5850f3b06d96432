#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace lookback::detail {

/// The routes along which ranks reduce, and relay events, as one rank sees them.
///
/// The ranks form a power of two of blocks, and the first rank of each is its *leader*. The leaders lie on a
/// grid: the digits of a block's number in base 4 are its coordinates. A route goes to the sender's leader,
/// corrects one digit in each hop, and ends with a hop from the receiver's leader.
///
/// Launchers number the ranks of a node consecutively, and the lowest digit goes first. So what is bound for
/// other nodes is first combined within a node.
class rank_grid {
 public:
  static constexpr int base = 4;

  rank_grid() = default;

  /// Blocks have at least `least_block` ranks, and fewer than twice as many.
  rank_grid(int self, int ranks, int least_block)
      : self_{self},
        ranks_{ranks},
        blocks_{static_cast<int>(std::bit_floor(static_cast<unsigned>(ranks / least_block)))},
        block_{block_of(self)},
        leader_{first_of(block_)},
        block_end_{first_of(block_ + 1)} {}

  int blocks() const { return blocks_; }
  int leader() const { return leader_; }
  int block_end() const { return block_end_; }

  // A dimension is named by the value of its digit's place: 1, 4, 16 and so on, below `blocks()`.

  int length(int dimension) const { return std::min(base, blocks_ / dimension); }

  /// The leader whose block differs from this rank's at most in having the given digit.
  int leader_along(int dimension, int digit) const {
    return first_of((block_ & ~((base - 1) * dimension)) + digit * dimension);
  }

  /// On the way to another rank.
  int next_hop(int to) const {
    if (self_ != leader_) return leader_;
    const int target = block_of(to);
    if (target == block_) return to;
    const int shift = std::countr_zero(static_cast<unsigned>(target ^ block_)) / 2 * 2;
    return leader_along(1 << shift, (target >> shift) % base);
  }

 private:
  int block_of(int rank) const { return static_cast<int>(std::int64_t{rank} * blocks_ / ranks_); }
  int first_of(int block) const {
    return static_cast<int>((std::int64_t{block} * ranks_ + blocks_ - 1) / blocks_);
  }

  int self_ = 0;
  int ranks_ = 1;
  int blocks_ = 1;
  int block_ = 0;
  int leader_ = 0;
  int block_end_ = 1;
};

}  // namespace lookback::detail
