#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <utility>

#include "lookback/detail/queue/coordinates.hpp"

namespace lookback::detail {

/// A queue for a few entries: a tree of winners (Knuth, volume 3, section 5.4.1), which takes no branch that
/// could be mispredicted. Each entry has a slot, which is a leaf of the tree, and each node holds the least
/// below it.
///
/// A node is one word: a coordinate whose low bits are replaced by the number of the slot. So the tree cannot
/// order entries that agree in the other bits, and `top` gives up on them.
template <coordinated Entry>
class tournament {
 public:
  /// A power of two. Each doubling adds a step to every operation, while a ladder's cost does not grow.
  static constexpr std::size_t capacity = 128;

  tournament() { clear(); }

  /// Prepares an empty tournament for about so many entries. For very few it uses only a corner of the tree,
  /// and is full that much sooner.
  void fit(std::size_t entries) {
    tiny_ = entries <= tiny_capacity / 2;
    clear();
  }

  bool full() const { return free_count_ == 0; }

  Entry& push(const Entry& entry) {
    const std::size_t slot = free_slots_[--free_count_];
    const word made = (entry.coordinate() & ~slot_mask) | slot;
    if (has_top_ && made <= (top_ | slot_mask)) {
      insert(top_);
      has_top_ = false;
    }
    insert(made);
    return slots_[slot] = entry;
  }

  /// The least entry of a queue that is not empty, or null if another may be as early.
  const Entry* top() {
    if (!std::exchange(has_top_, true)) remove(top_ = root());
    return root() <= (top_ | slot_mask) ? nullptr : &slots_[top_ & slot_mask];
  }

  /// The popped entry stays readable, since its slot is freed only by the next `pop`.
  void pop() {
    free_slots_[free_count_++] = std::exchange(last_popped_, static_cast<std::uint32_t>(top_ & slot_mask));
    has_top_ = false;
  }

  void for_each(auto&& visit) const {
    std::array<bool, capacity> empty{};
    for (std::size_t index = 0; index < free_count_; ++index) empty[free_slots_[index]] = true;
    for (std::size_t slot = 0; slot < slots_in_use(); ++slot) {
      if (!empty[slot] && slot != last_popped_) visit(slots_[slot]);
    }
  }

  /// The entries themselves stay in place until the next `push`.
  [[gnu::noinline]] void clear() {
    tree_.fill(no_entry);
    for (std::uint32_t slot = 0; slot < capacity; ++slot) free_slots_[slot] = slot;
    free_count_ = last_popped_ = slots_in_use() - 1;
    has_top_ = false;
  }

 private:
  using word = std::uint64_t;

  static constexpr word slot_mask = capacity - 1;
  static constexpr word no_entry = ~word{};
  static constexpr int levels = std::bit_width(capacity) - 1;

  static constexpr std::size_t tiny_capacity = 8;
  static constexpr int tiny_levels = std::bit_width(tiny_capacity) - 1;

  std::uint32_t slots_in_use() const { return static_cast<std::uint32_t>(tiny_ ? tiny_capacity : capacity); }
  word root() const { return tree_[tiny_ ? capacity / tiny_capacity : 1]; }

  void insert(word node) {
    const std::size_t leaf = capacity + (node & slot_mask);
    tree_[leaf] = node;
#pragma GCC unroll 8
    for (int up = 1; up <= levels; ++up) {
      tree_[leaf >> up] = std::min(tree_[leaf >> up], node);
      if (up == tiny_levels && tiny_) return;
    }
  }

  void remove(word node) {
    const std::size_t leaf = capacity + (node & slot_mask);
    word best = tree_[leaf] = no_entry;
#pragma GCC unroll 8
    for (int up = 1; up <= levels; ++up) {
      tree_[leaf >> up] = best = std::min(best, tree_[(leaf >> (up - 1)) ^ 1]);
      if (up == tiny_levels && tiny_) return;
    }
  }

  std::array<word, 2 * capacity> tree_;  // the root is at 1, and the children of n are at 2n and 2n + 1
  std::array<Entry, capacity> slots_;
  std::array<std::uint32_t, capacity> free_slots_;
  std::uint32_t free_count_ = 0;
  std::uint32_t last_popped_ = 0;
  // The least entry is taken out of the tree, whose root then shows whether the next one ties with it.
  word top_ = 0;
  bool has_top_ = false;
  bool tiny_ = false;
};

}  // namespace lookback::detail
