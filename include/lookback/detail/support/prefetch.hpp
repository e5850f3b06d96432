#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>

namespace lookback::detail {

/// Starts to load the first and the last of `size` bytes. The address need not be that of an object, so
/// it is passed as an integer.
inline void prefetch_ends(std::uintptr_t first, std::size_t size) {
  __builtin_prefetch(std::bit_cast<const void*>(first));
  __builtin_prefetch(std::bit_cast<const void*>(first + size - 1));
  asm volatile("");  // or g++ drops the calls of a function that only prefetches
}

template <class T>
void prefetch_ends(const T& object) {
  prefetch_ends(reinterpret_cast<std::uintptr_t>(std::addressof(object)), sizeof object);
}

/// The same for all the cache lines of a small object. The address need not be valid.
[[gnu::always_inline]] inline void prefetch_lines(const void* first, std::size_t size) {
  for (std::size_t offset = 0; offset <= size; offset += 64)
    __builtin_prefetch(std::bit_cast<const void*>(reinterpret_cast<std::uintptr_t>(first) + offset));
  asm volatile("");
}

}  // namespace lookback::detail
