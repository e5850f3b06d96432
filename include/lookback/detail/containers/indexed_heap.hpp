#pragma once

#include <boost/container/small_vector.hpp>
#include <cstdint>

namespace lookback::detail {

/// A binary heap of nodes, the least `order` first, from which any node can be removed: each keeps its index
/// in its member `place`. One node fits without an allocation.
template <class Order, class Node>
class indexed_heap {
 public:
  struct entry {
    Order order;
    Node* node;
  };

  bool empty() const { return entries_.empty(); }
  const entry& top() const { return entries_.front(); }

  void push(const Order& order, Node& node) {
    entries_.emplace_back();
    sift_up(entries_.size() - 1, {order, &node});
  }

  void erase(const Node& node) {
    const entry last = entries_.back();
    entries_.pop_back();
    if (last.node != &node) sift_up(sink_hole(node.place), last);
  }

 private:
  void put(std::size_t at, const entry& moved) {
    entries_[at] = moved;
    moved.node->place = static_cast<std::uint32_t>(at);
  }

  void sift_up(std::size_t at, const entry& rising) {
    for (; at > 0 && rising.order < entries_[(at - 1) / 2].order; at = (at - 1) / 2)
      put(at, entries_[(at - 1) / 2]);
    put(at, rising);
  }

  /// Moves a hole down to a leaf, with no branch on which child is less (Floyd's variant).
  std::size_t sink_hole(std::size_t at) {
    const std::size_t size = entries_.size();
    for (std::size_t child = 2 * at + 1; child < size; at = child, child = 2 * at + 1) {
      if (child + 1 < size) child += entries_[child + 1].order < entries_[child].order;
      put(at, entries_[child]);
    }
    return at;
  }

  boost::container::small_vector<entry, 1> entries_;
};

}  // namespace lookback::detail
