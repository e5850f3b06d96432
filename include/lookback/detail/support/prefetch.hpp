#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>

namespace lookback::detail {

/// Starts to load the first and the last of `size` bytes. Any address will do, so it is not a pointer.
[[gnu::always_inline]] inline void prefetch_ends(std::uintptr_t first, std::size_t size) {
  __builtin_prefetch(std::bit_cast<const void*>(first));
  __builtin_prefetch(std::bit_cast<const void*>(first + size - 1));
  asm volatile("");  // or g++ drops the calls of a function that only prefetches
}

template <class T>
[[gnu::always_inline]] inline void prefetch_ends(const T& object) {
  prefetch_ends(reinterpret_cast<std::uintptr_t>(std::addressof(object)), sizeof object);
}

}  // namespace lookback::detail
