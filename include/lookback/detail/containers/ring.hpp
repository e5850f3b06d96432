#pragma once

#include <cstdint>
#include <type_traits>

#include "lookback/detail/containers/memory_block.hpp"

namespace lookback::detail {

/// A log that grows at the back and is freed from either end. An entry keeps its index for life, and
/// index 0 is never used, so it can stand for "none".
template <class T>
  requires std::is_trivially_copyable_v<T>
class ring {
 public:
  std::uint64_t begin() const { return begin_; }
  std::uint64_t end() const { return end_; }
  std::size_t size() const { return end_ - begin_; }
  bool empty() const { return begin_ == end_; }

  T& operator[](std::uint64_t index) { return static_cast<T*>(memory_.data())[index & mask_]; }
  const T& operator[](std::uint64_t index) const {
    return static_cast<const T*>(memory_.data())[index & mask_];
  }

  /// How many places follow one another in memory from an index on, before the ring wraps around.
  std::size_t contiguous_from(std::uint64_t index) const { return mask_ + 1 - (index & mask_); }

  /// The place after the last entry, for the caller to fill. References to entries may not survive it.
  T& draft() {
    if (size() > mask_) [[unlikely]] {
      grow();
    }
    return (*this)[end_];
  }

  /// Makes the draft the last entry, and returns its index.
  std::uint64_t keep_draft() { return end_++; }

  T& append() {
    T& last = draft();
    keep_draft();
    return last;
  }

  /// Frees the entries below `index`.
  void drop_before(std::uint64_t index) { begin_ = index; }

  /// Frees the entries from `index` on.
  void drop_from(std::uint64_t index) { end_ = index; }

 private:
  [[gnu::noinline]] void grow() {
    const std::uint64_t mask = 2 * mask_ + 1;
    memory_block larger{mask + 1, sizeof(T), alignof(T)};
    for (auto index = begin_; index != end_; ++index)
      static_cast<T*>(larger.data())[index & mask] = (*this)[index];
    memory_.swap(larger);
    mask_ = mask;
  }

  std::uint64_t mask_ = 15;  // the capacity, a power of two, less one
  memory_block memory_{mask_ + 1, sizeof(T), alignof(T)};
  std::uint64_t begin_ = 1;
  std::uint64_t end_ = 1;
};

}  // namespace lookback::detail
