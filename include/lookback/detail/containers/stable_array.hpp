#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "lookback/detail/containers/large_vector.hpp"

namespace lookback::detail {

/// An array whose elements do not move when it grows, only when it is rearranged. It is one flat block as of
/// the last `rearrange`, followed by pages for the elements that have been added since.
template <class T>
class stable_array {
 public:
  /// At -O2 g++ would otherwise call this, which adds up to 15% to the instructions of a graph's step.
  [[gnu::always_inline]] T& operator[](std::uint32_t index) {
    if (index < flat_size_) [[likely]] {
      return flat_[index].value;
    }
    return (*added_[(index - flat_size_) / page_size])[(index - flat_size_) % page_size].value;
  }

  void grow_to(std::size_t size) {
    while (flat_size_ + added_.size() * page_size < size) added_.push_back(std::make_unique<page>());
  }

  /// Keeps the elements with these indices, in this order.
  void rearrange(std::span<const std::uint32_t> kept) {
    large_vector<cell> next;
    next.reserve(kept.size());
    for (const std::uint32_t index : kept) next.push_back({std::move((*this)[index])});
    flat_ = std::move(next);
    flat_size_ = static_cast<std::uint32_t>(kept.size());
    added_.clear();
  }

 private:
  /// Wraps the value, since a vector of plain bools would pack them into bits.
  struct cell {
    T value{};
  };

  /// In elements: about one page of memory, and a power of two, so that indexing needs no division.
  static constexpr std::size_t page_size = std::bit_ceil(4096 / sizeof(cell));
  using page = std::array<cell, page_size>;

  large_vector<cell> flat_;
  std::uint32_t flat_size_ = 0;
  std::vector<std::unique_ptr<page>> added_;
};

}  // namespace lookback::detail
