#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <numeric>
#include <utility>

#include "lookback/detail/queue/distribution_sort.hpp"

namespace lookback::detail {

/// A queue for a few entries: a tree of winners (Knuth, volume 3, section 5.4.1), which takes no branch that
/// could be mispredicted. It compares only the high bits of a coordinate, and gives up where those tie.
template <coordinated Entry>
class tournament {
 public:
  static constexpr std::size_t capacity = 128;

  tournament() { clear(); }

  bool full() const { return vacant_ == 0; }

  [[gnu::always_inline]] Entry& push(const Entry& entry) {
    const std::size_t seat = vacancies_[--vacant_];
    const word made = (entry.coordinate() & ~seat_mask) | seat;
    if (has_winner_ && made <= (winner_ | seat_mask)) {
      enter(winner_);
      has_winner_ = false;
    }
    enter(made);
    return seats_[seat] = entry;
  }

  /// The least entry of a queue that is not empty, or null if another may be as early.
  [[gnu::always_inline]] const Entry* top() {
    if (!std::exchange(has_winner_, true)) withdraw(winner_ = tree_[1]);
    return tree_[1] <= (winner_ | seat_mask) ? nullptr : &seats_[winner_ & seat_mask];
  }

  /// The seat is not given away before the next `pop`.
  [[gnu::always_inline]] void pop() {
    vacancies_[vacant_++] = std::exchange(last_popped_, static_cast<std::uint32_t>(winner_ & seat_mask));
    has_winner_ = false;
  }

  void for_each(auto&& visit) const {
    std::array<bool, capacity> empty{};
    for (std::size_t index = 0; index < vacant_; ++index) empty[vacancies_[index]] = true;
    for (std::size_t seat = 0; seat < capacity; ++seat) {
      if (!empty[seat] && seat != last_popped_) visit(seats_[seat]);
    }
  }

  /// The entries themselves stay in place until the next `push`.
  void clear() {
    tree_.fill(nobody);
    std::iota(vacancies_.begin(), vacancies_.end(), 0U);
    vacant_ = last_popped_ = capacity - 1;
    has_winner_ = false;
  }

 private:
  using word = std::uint64_t;  // a coordinate, with the entry's seat in place of its low bits

  static constexpr word seat_mask = capacity - 1;
  static constexpr word nobody = ~word{};
  static constexpr int levels = std::bit_width(capacity) - 1;

  [[gnu::always_inline]] void enter(word entrant) {
    const std::size_t leaf = capacity + (entrant & seat_mask);
    tree_[leaf] = entrant;
#pragma GCC unroll 8
    for (int up = 1; up <= levels; ++up) tree_[leaf >> up] = std::min(tree_[leaf >> up], entrant);
  }

  [[gnu::always_inline]] void withdraw(word entrant) {
    const std::size_t leaf = capacity + (entrant & seat_mask);
    word best = tree_[leaf] = nobody;
#pragma GCC unroll 8
    for (int up = 0; up < levels; ++up)
      tree_[leaf >> (up + 1)] = best = std::min(best, tree_[(leaf >> up) ^ 1]);
  }

  std::array<word, 2 * capacity> tree_;
  std::array<Entry, capacity> seats_;
  std::array<std::uint32_t, capacity> vacancies_;
  std::uint32_t vacant_ = 0;
  std::uint32_t last_popped_ = 0;
  word winner_ = 0;  // if there is one, the least, which has been withdrawn from the tree
  bool has_winner_ = false;
};

}  // namespace lookback::detail
