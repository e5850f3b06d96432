#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>
#include <new>
#include <vector>

namespace lookback::detail {

inline constexpr std::size_t huge_page_bytes = std::size_t{1} << 21;

/// Maps large arrays directly, so that freeing one gives its memory back, and asks for huge pages, which save
/// page faults and address translations. Trivial elements are left uninitialized.
template <class T>
struct page_allocator {
  using value_type = T;

  page_allocator() = default;
  template <class Other>
  explicit page_allocator(const page_allocator<Other>& /*other*/) {}

  T* allocate(std::size_t count) {
    const std::size_t size = count * sizeof(T);
    if (size < least_mapped) return std::allocator<T>{}.allocate(count);
    void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc{};
    if (size >= 2 * huge_page_bytes) madvise(memory, size, MADV_HUGEPAGE);
    return static_cast<T*>(memory);
  }

  void deallocate(T* memory, std::size_t count) {
    if (count * sizeof(T) < least_mapped) return std::allocator<T>{}.deallocate(memory, count);
    munmap(memory, count * sizeof(T));
  }

  void construct(T* place) { ::new (static_cast<void*>(place)) T; }

  bool operator==(const page_allocator&) const = default;

 private:
  static constexpr std::size_t least_mapped = std::size_t{1} << 16;
};

template <class T>
using large_vector = std::vector<T, page_allocator<T>>;

}  // namespace lookback::detail
