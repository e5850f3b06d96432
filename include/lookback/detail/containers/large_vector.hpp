#pragma once

#include <cstddef>
#include <new>
#include <vector>

#include "lookback/detail/containers/memory_block.hpp"

namespace lookback::detail {

/// Allocates through `allocate_array`. Trivial elements are left uninitialized, so that their pages are not
/// touched.
template <class T>
struct page_allocator {
  using value_type = T;

  page_allocator() = default;
  template <class Other>
  explicit page_allocator(const page_allocator<Other>& /*other*/) {}

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_array(count * sizeof(T), alignof(T))); }
  void deallocate(T* memory, std::size_t count) { free_array(memory, count * sizeof(T), alignof(T)); }
  void construct(T* place) { ::new (static_cast<void*>(place)) T; }

  bool operator==(const page_allocator&) const = default;
};

template <class T>
using large_vector = std::vector<T, page_allocator<T>>;

}  // namespace lookback::detail
