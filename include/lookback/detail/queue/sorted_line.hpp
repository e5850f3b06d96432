#pragma once

#include <algorithm>
#include <cstddef>
#include <tuple>
#include <utility>
#include <vector>

#include "lookback/detail/containers/fifo.hpp"

namespace lookback::detail {

/// A priority queue for a state, whose items mostly come in order. Those go in from the back of a sorted
/// array. If one has to pass many, they are put aside in a heap, so no order of arrival takes quadratic time.
/// `T` has `precedes(other)`.
template <class T>
class sorted_line {
 public:
  std::size_t size() const { return sorted_.size() + aside_.size(); }
  bool empty() const { return sorted_.empty(); }

  /// The first item, or one that `reach` has found.
  const T& operator[](std::size_t index) const { return sorted_[index]; }

  /// Sorts up to the item with this index, and returns whether there is one.
  bool reach(std::size_t index) {
    while (sorted_.size() <= index && !aside_.empty()) take_back();
    return index < sorted_.size();
  }

  /// Returns a number of first items that have kept their indices.
  [[gnu::always_inline]] std::size_t insert(T item) {
    if (!aside_.empty() && !item.precedes(sorted_[sorted_.size() - 1])) [[unlikely]] {
      put_aside(std::move(item));
      return sorted_.size();
    }
    T* const last = &sorted_.push();
    T* const first = &sorted_[0];
    T* place = last;
    for (; place != first && item.precedes(place[-1]); --place) *place = std::move(place[-1]);
    *place = std::move(item);
    const auto index = static_cast<std::size_t>(place - first);
    if (last - place > most_passed) put_aside_after(index);
    return index;
  }

  T pop() {
    if (!aside_.empty()) reach(1);
    return sorted_.pop();
  }

  bool operator==(const sorted_line& other) const {
    if (aside_.empty() && other.aside_.empty()) return sorted_ == other.sorted_;
    return all_sorted() == other.all_sorted();
  }

 private:
  friend struct member_access;

  static constexpr std::ptrdiff_t most_passed = 64;

  static auto members(auto& self) { return std::tie(self.sorted_, self.aside_); }
  static bool follows(const T& one, const T& other) { return other.precedes(one); }

  [[gnu::noinline]] void put_aside(T item) {
    aside_.push_back(std::move(item));
    std::ranges::push_heap(aside_, follows);
  }

  [[gnu::noinline]] void put_aside_after(std::size_t index) {
    while (sorted_.size() > index + 1) put_aside(sorted_.pop_back());
  }

  [[gnu::noinline]] void take_back() {
    std::ranges::pop_heap(aside_, follows);
    sorted_.push() = std::move(aside_.back());
    aside_.pop_back();
  }

  fifo<T> all_sorted() const {
    sorted_line copy = *this;
    copy.reach(size());
    return std::move(copy.sorted_);
  }

  fifo<T> sorted_;        // empty only if there is no item
  std::vector<T> aside_;  // a heap of items that follow all of those
};

}  // namespace lookback::detail
