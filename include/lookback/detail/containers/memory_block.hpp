#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <limits>
#include <new>
#include <utility>

// Memory for arrays of any type. A large array is mapped directly, so that freeing it gives its memory back
// to the system, and a page of it takes no memory until it is used.
namespace lookback::detail {

inline constexpr std::size_t huge_page_bytes = std::size_t{1} << 21;

/// A smaller array is not worth two system calls and the rest of its last page.
inline constexpr std::size_t least_mapped_bytes = std::size_t{1} << 16;

[[gnu::noinline]] inline void* allocate_array(std::size_t size, std::size_t alignment) {
  if (size < least_mapped_bytes) {
    return alignment > alignof(std::max_align_t) ? ::operator new(size, std::align_val_t{alignment})
                                                 : ::operator new(size);
  }
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc{};
  // Huge pages save page faults and address translations. One must be aligned, and only twice its size is
  // sure to contain one.
  if (size >= 2 * huge_page_bytes) madvise(memory, size, MADV_HUGEPAGE);
  return memory;
}

[[gnu::noinline]] inline void free_array(void* memory, std::size_t size, std::size_t alignment) {
  if (size >= least_mapped_bytes) {
    munmap(memory, size);
  } else if (alignment > alignof(std::max_align_t)) {
    ::operator delete(memory, std::align_val_t{alignment});
  } else {
    ::operator delete(memory);
  }
}

/// Owns the uninitialized memory of one array.
class memory_block {
 public:
  memory_block() = default;

  [[gnu::noinline]] memory_block(std::size_t count, std::size_t element_bytes, std::size_t alignment)
      : size_{count * element_bytes}, alignment_{alignment} {
    if (count > std::numeric_limits<std::size_t>::max() / element_bytes) throw std::bad_alloc{};
    data_ = allocate_array(size_, alignment_);
  }

  memory_block(const memory_block&) = delete;
  memory_block& operator=(const memory_block&) = delete;
  [[gnu::noinline]] ~memory_block() { free_array(data_, size_, alignment_); }

  void* data() const { return data_; }

  void swap(memory_block& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(alignment_, other.alignment_);
  }

 private:
  void* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t alignment_ = 1;
};

}  // namespace lookback::detail
