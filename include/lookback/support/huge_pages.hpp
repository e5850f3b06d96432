#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>
#include <new>
#include <utility>
#include <vector>

namespace lookback::detail {

inline constexpr std::size_t huge_page_bytes = std::size_t{1} << 21;

/// Asks for huge pages under large arrays, which saves page faults and address translations. It leaves
/// trivial elements uninitialized, so that memory is touched only when it is used.
template <class T>
struct huge_page_allocator {
  using value_type = T;

  huge_page_allocator() = default;
  template <class Other>
  explicit huge_page_allocator(const huge_page_allocator<Other>& /*other*/) {}

  T* allocate(std::size_t count) {
    void* memory = ::operator new(count * sizeof(T), alignment(count));
    if (count * sizeof(T) >= huge_page_bytes) madvise(memory, count * sizeof(T), MADV_HUGEPAGE);
    return static_cast<T*>(memory);
  }

  void deallocate(T* memory, std::size_t count) { ::operator delete(memory, alignment(count)); }
  void construct(T* place) { ::new (static_cast<void*>(place)) T; }

  bool operator==(const huge_page_allocator&) const = default;

 private:
  static std::align_val_t alignment(std::size_t count) {
    return std::align_val_t{count * sizeof(T) >= huge_page_bytes ? huge_page_bytes
                                                                 : std::max<std::size_t>(alignof(T), 64)};
  }
};

template <class T>
using large_vector = std::vector<T, huge_page_allocator<T>>;

}  // namespace lookback::detail
