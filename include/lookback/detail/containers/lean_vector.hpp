#pragma once

#include <cstddef>
#include <cstring>
#include <new>
#include <type_traits>
#include <utility>

#include "lookback/detail/containers/memory_block.hpp"

// A growable array that is cheap to compile. Every program compiles the engine's arrays for some twenty types
// of element, and a `std::vector` brings about fifty small functions for each. This brings a handful.
namespace lookback::detail {

/// The part of a `lean_vector` that does not depend on its elements, and so is compiled once.
class untyped_vector {
 public:
  std::size_t size() const { return size_; }
  std::size_t capacity() const { return capacity_; }
  bool empty() const { return size_ == 0; }

 private:
  template <class>
  friend class lean_vector;

  untyped_vector() = default;
  untyped_vector(untyped_vector&& other) noexcept { swap(other); }

  [[gnu::noinline]] void swap(untyped_vector& other) noexcept {
    memory_.swap(other.memory_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  /// Copies the elements, as bytes, to new memory with room for `capacity` of them.
  [[gnu::noinline]] void reallocate(std::size_t capacity, std::size_t element_bytes, std::size_t alignment) {
    memory_block larger{capacity, element_bytes, alignment};
    if (size_ > 0) std::memcpy(larger.data(), memory_.data(), size_ * element_bytes);
    memory_.swap(larger);
    capacity_ = capacity;
  }

  memory_block memory_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

/// Its members do what those of `std::vector` do, with three differences. It cannot be copied. An element
/// that is added without a value is default-initialized, so a trivial one is left as it is. And the value of
/// a new element must not refer to an old one, which may have moved by then.
template <class T>
class lean_vector : public untyped_vector {
 public:
  lean_vector() = default;
  lean_vector(lean_vector&&) noexcept = default;
  lean_vector& operator=(lean_vector&& other) noexcept {
    lean_vector taken{std::move(other)};
    swap(taken);
    return *this;
  }
  ~lean_vector() { truncate(0); }

  T* data() { return static_cast<T*>(memory_.data()); }
  const T* data() const { return static_cast<const T*>(memory_.data()); }
  T* begin() { return data(); }
  const T* begin() const { return data(); }
  T* end() { return data() + size_; }
  const T* end() const { return data() + size_; }
  T& operator[](std::size_t index) { return data()[index]; }
  const T& operator[](std::size_t index) const { return data()[index]; }
  T& back() { return data()[size_ - 1]; }

  template <class... Arguments>
  T& emplace_back(Arguments&&... arguments) {
    if (size_ == capacity_) [[unlikely]] {
      reserve(2 * size_ + 1);
    }
    T* made = data() + size_;
    if constexpr (sizeof...(Arguments) == 0) {
      ::new (static_cast<void*>(made)) T;
    } else {
      ::new (static_cast<void*>(made)) T(std::forward<Arguments>(arguments)...);
    }
    ++size_;
    return *made;
  }

  void pop_back() { truncate(size_ - 1); }
  void clear() { truncate(0); }

  /// Drops the elements from this index on.
  void truncate(std::size_t size) {
    if constexpr (!std::is_trivially_destructible_v<T>) destroy_from(size);
    size_ = size;
  }

  void resize(std::size_t size) {
    if (size > capacity_) reserve(size > 2 * size_ ? size : 2 * size_);
    for (std::size_t index = size_; index < size; ++index) ::new (static_cast<void*>(data() + index)) T;
    truncate(size);
  }

  void assign(std::size_t size, T value) {
    clear();
    reserve(size);
    for (T *place = data(), *last = place + size; place != last; ++place)
      ::new (static_cast<void*>(place)) T(value);
    size_ = size;
  }

  /// Removes the elements for which `erased` is true. It is called once for each, in order.
  void erase_if(auto&& erased) {
    std::size_t kept = 0;
    for (T& each : *this) {
      if (erased(each)) continue;
      if (&each != data() + kept) data()[kept] = std::move(each);
      ++kept;
    }
    truncate(kept);
  }

  void reserve(std::size_t capacity) {
    if (capacity <= capacity_) return;
    if constexpr (std::is_trivially_copyable_v<T>) {
      reallocate(capacity, sizeof(T), alignof(T));
    } else {
      move_elements(capacity);
    }
  }

  void swap(lean_vector& other) noexcept { untyped_vector::swap(other); }

 private:
  [[gnu::noinline]] void destroy_from(std::size_t first) {
    for (std::size_t index = first; index < size_; ++index) data()[index].~T();
  }

  [[gnu::noinline]] void move_elements(std::size_t capacity) {
    lean_vector larger;
    larger.reallocate(capacity, sizeof(T), alignof(T));
    for (; larger.size_ < size_; ++larger.size_)
      ::new (static_cast<void*>(larger.data() + larger.size_)) T(std::move(data()[larger.size_]));
    swap(larger);
  }
};

}  // namespace lookback::detail
