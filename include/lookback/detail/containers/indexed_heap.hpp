#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace lookback::detail {

/// A binary heap of nodes, the least `order` first, from which any node can be removed: each keeps its index
/// in its member `place`. One node fits without an allocation.
///
/// A `pop` is mostly followed by a `push`. So it leaves a hole at the root, and the two take one pass.
template <class Order, class Node>
class indexed_heap {
 public:
  struct entry {
    Order order;
    Node* node;
  };

  indexed_heap() = default;
  indexed_heap(const indexed_heap&) = delete;
  indexed_heap& operator=(const indexed_heap&) = delete;
  ~indexed_heap() { free_array(); }

  bool empty() const { return size_ == std::uint32_t{has_hole_}; }

  const entry& top() {
    close_hole();
    return entries_[0];
  }

  /// Removes the entry that `top` has just returned.
  void pop() { has_hole_ = true; }

  [[gnu::always_inline]] void push(const Order& order, Node& node) {
    if (!has_hole_) return append({order, &node});
    has_hole_ = false;
    sift_down(0, {order, &node});
  }

  void erase(const Node& node) {
    close_hole();
    fill(node.place);
  }

 private:
  static void put(entry* all, std::size_t at, const entry& moved) {
    all[at] = moved;
    moved.node->place = static_cast<std::uint32_t>(at);
  }

  void free_array() {
    if (capacity_bits_ > 0) delete[] entries_;
  }

  void close_hole() {
    if (!has_hole_) return;
    has_hole_ = false;
    fill(0);
  }

  [[gnu::noinline]] void append(entry added) {
    if (size_ == std::size_t{1} << capacity_bits_) {
      auto* const larger = new entry[2 * std::size_t{size_}];
      std::copy_n(entries_, size_, larger);
      free_array();
      entries_ = larger;
      ++capacity_bits_;
    }
    sift_up(size_++, added);
  }

  /// Moves the last entry to where one has been removed.
  [[gnu::noinline]] void fill(std::size_t at) {
    const entry last = entries_[--size_];
    if (at == size_) return;
    at > 0 && last.order < entries_[(at - 1) / 2].order ? sift_up(at, last) : sift_down(at, last);
  }

  void sift_up(std::size_t at, entry rising) {
    entry* const all = entries_;
    for (; at > 0 && rising.order < all[(at - 1) / 2].order; at = (at - 1) / 2)
      put(all, at, all[(at - 1) / 2]);
    put(all, at, rising);
  }

  [[gnu::always_inline]] void sift_down(std::size_t at, entry sinking) {
    entry* const all = entries_;
    const std::size_t size = size_;
    for (std::size_t child = 2 * at + 1; child < size; at = child, child = 2 * at + 1) {
      if (child + 1 < size) child += all[child + 1].order < all[child].order;  // without a branch
      if (!(all[child].order < sinking.order)) break;
      put(all, at, all[child]);
    }
    put(all, at, sinking);
  }

  entry only_{};
  entry* entries_ = &only_;
  std::uint32_t size_ = 0;
  std::uint8_t capacity_bits_ = 0;
  bool has_hole_ = false;
};

}  // namespace lookback::detail
