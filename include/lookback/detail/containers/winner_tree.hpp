#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace lookback::detail {

/// A priority queue of nodes, the least `order` first, from which any node can be removed: each keeps its
/// leaf in its member `place`. One node fits without an allocation. `Order::none()` is greater than all
/// others.
///
/// It is a tree of winners (Knuth, volume 3, section 5.4.1), since a heap's sifting ends in a branch that
/// cannot be predicted. A `pop` is mostly followed by a `push`, so it leaves its leaf open, and the two take
/// one pass.
template <class Order, class Node>
class winner_tree {
 public:
  struct entry {
    Order order = Order::none();
    Node* node = nullptr;
  };

  winner_tree() = default;
  winner_tree(const winner_tree&) = delete;
  winner_tree& operator=(const winner_tree&) = delete;
  ~winner_tree() { free_array(); }

  bool empty() const { return size_ == std::uint32_t{popped_}; }

  const entry& top() {
    finish_pop();
    return at(1);
  }

  /// Removes the entry that `top` has just returned.
  void pop() {
    open_leaf_ = at(1).node->place;
    popped_ = true;
  }

  [[gnu::always_inline]] void push(const Order& order, Node& node) {
    if (!popped_ && (open_leaf_ = size_++) == leaves()) grow();
    popped_ = false;
    node.place = open_leaf_;
    replay(open_leaf_, {order, &node});
  }

  void erase(const Node& node) {
    finish_pop();
    close(node.place);
  }

 private:
  std::size_t leaves() const { return std::size_t{1} << levels_; }

  /// The root is 1, and the children of n are 2n and 2n + 1.
  entry& at(std::size_t index) { return entries_[index - 1]; }

  /// A compiler would choose by a branch, so plain words are chosen by a mask.
  [[gnu::always_inline]] static entry winner(const entry& one, const entry& other) {
    if constexpr (std::has_unique_object_representations_v<entry>) {
      using words = std::array<std::uint64_t, sizeof(entry) / sizeof(std::uint64_t)>;
      const std::uint64_t beaten = -std::uint64_t{other.order < one.order};
      auto chosen = std::bit_cast<words>(one);
      const auto rival = std::bit_cast<words>(other);
      for (std::size_t word = 0; word < chosen.size(); ++word)
        chosen[word] ^= (chosen[word] ^ rival[word]) & beaten;
      return std::bit_cast<entry>(chosen);
    } else {
      return other.order < one.order ? other : one;
    }
  }

  [[gnu::always_inline]] void replay(std::size_t leaf, entry best) {
    entry* const all = entries_;
    std::size_t index = leaves() + leaf;
    for (; index > 1; index /= 2) {
      all[index - 1] = best;
      best = winner(best, all[(index ^ 1) - 1]);
    }
    all[0] = best;
  }

  void finish_pop() {
    if (!popped_) return;
    popped_ = false;
    close(open_leaf_);
  }

  /// The leaves in use are the first ones, so the last of them moves into one that has been emptied.
  [[gnu::noinline]] void close(std::uint32_t leaf) {
    const entry last = at(leaves() + --size_);
    replay(size_, {});
    if (leaf == size_) return;
    last.node->place = leaf;
    replay(leaf, last);
  }

  /// The old tree becomes the left half of the new one.
  [[gnu::noinline]] void grow() {
    auto* const larger = new entry[4 * leaves() - 1];
    for (std::size_t row = 1; row <= leaves(); row *= 2) std::copy_n(&at(row), row, larger + 2 * row - 1);
    free_array();
    entries_ = larger;
    ++levels_;
  }

  void free_array() {
    if (levels_ > 0) delete[] entries_;
  }

  entry only_;
  entry* entries_ = &only_;
  std::uint32_t size_ = 0;  // an open leaf included
  std::uint32_t open_leaf_ = 0;
  std::uint8_t levels_ = 0;
  bool popped_ = false;
};

}  // namespace lookback::detail
