#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <utility>

#include "lookback/support/large_vector.hpp"

namespace lookback::detail {

/// A flat array whose elements do not move when it grows, only when it is rearranged.
template <class T>
class stable_array {
 public:
  [[gnu::always_inline]] T& operator[](std::uint32_t index) {
    if (index < flat_size_) [[likely]] {
      return flat_[index].value;
    }
    return added(index);
  }

  void grow_to(std::size_t size) { added_.resize(size - flat_size_); }

  /// Keeps the elements with these indices, in this order.
  void rearrange(std::span<const std::uint32_t> kept) {
    large_vector<cell> next;
    next.reserve(kept.size());
    for (const std::uint32_t index : kept) next.push_back({std::move((*this)[index])});
    flat_ = std::move(next);
    flat_size_ = static_cast<std::uint32_t>(kept.size());
    added_ = std::deque<cell>{};
  }

 private:
  struct cell {  // or else a vector would pack bools
    T value{};
  };

  [[gnu::noinline, gnu::pure, gnu::cold]] T& added(std::uint32_t index) {
    return added_[index - flat_size_].value;
  }

  large_vector<cell> flat_;
  std::uint32_t flat_size_ = 0;
  std::deque<cell> added_;
};

}  // namespace lookback::detail
