#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>
#include <new>
#include <vector>

namespace lookback::detail {

inline constexpr std::size_t huge_page_bytes = std::size_t{1} << 21;

/// Maps fresh memory, and asks for huge pages, which save page faults and address translations.
[[gnu::noinline]] inline void* map_pages(std::size_t size) {
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc{};
  // A huge page must be aligned, and only twice its size is sure to contain one.
  if (size >= 2 * huge_page_bytes) madvise(memory, size, MADV_HUGEPAGE);
  return memory;
}

/// Maps large arrays directly, so that freeing one gives its memory back to the system. Trivial elements are
/// left uninitialized, so a page takes no memory until it is used.
template <class T>
struct page_allocator {
  using value_type = T;

  page_allocator() = default;
  template <class Other>
  explicit page_allocator(const page_allocator<Other>& /*other*/) {}

  T* allocate(std::size_t count) {
    if (count * sizeof(T) < least_mapped) return std::allocator<T>{}.allocate(count);
    return static_cast<T*>(map_pages(count * sizeof(T)));
  }

  void deallocate(T* memory, std::size_t count) {
    if (count * sizeof(T) < least_mapped) return std::allocator<T>{}.deallocate(memory, count);
    munmap(memory, count * sizeof(T));
  }

  void construct(T* place) { ::new (static_cast<void*>(place)) T; }

  bool operator==(const page_allocator&) const = default;

 private:
  /// A smaller array is not worth two system calls and the rest of its last page.
  static constexpr std::size_t least_mapped = std::size_t{1} << 16;
};

template <class T>
using large_vector = std::vector<T, page_allocator<T>>;

}  // namespace lookback::detail
