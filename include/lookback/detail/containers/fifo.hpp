#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "lookback/detail/values/comparison.hpp"

namespace lookback::detail {

/// A first-in, first-out queue in one array, for a state: unlike a `std::deque`, it is small and quick to
/// copy.
template <class T>
class fifo {
 public:
  std::size_t size() const { return items_.size() - taken_; }
  bool empty() const { return items_.size() == taken_; }
  T& operator[](std::size_t index) { return items_[taken_ + index]; }
  const T& operator[](std::size_t index) const { return items_[taken_ + index]; }

  /// A new last item, for the caller to fill.
  T& push() { return items_.emplace_back(); }

  T pop() {
    T first = std::move(items_[taken_++]);
    // Erasing moves the rest, so it waits until that is paid for by what is erased.
    if (taken_ >= std::max<std::size_t>(least_erased, size()) || empty())
      items_.erase(items_.begin(), items_.begin() + static_cast<std::ptrdiff_t>(std::exchange(taken_, 0)));
    return first;
  }

  T pop_back() {
    T last = std::move(items_.back());
    items_.pop_back();
    return last;
  }

  bool operator==(const fifo& other) const { return std::ranges::equal(held(), other.held(), equivalent<T>); }

 private:
  friend struct member_access;

  static constexpr std::size_t least_erased = 8;

  static auto members(auto& self) { return std::tie(self.items_, self.taken_); }
  std::span<const T> held() const { return std::span{items_}.subspan(taken_); }

  std::vector<T> items_;
  std::uint64_t taken_ = 0;
};

}  // namespace lookback::detail
