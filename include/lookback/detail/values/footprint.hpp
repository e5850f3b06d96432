#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <variant>

#include "lookback/detail/values/serialization.hpp"

namespace lookback::detail {

/// What glibc's allocator takes for a block: a word more, rounded up to 16 bytes, and 32 at least.
constexpr std::size_t allocated(std::size_t size) {
  return size == 0 ? 0 : std::max<std::size_t>(32, (size + 23) / 16 * 16);
}

/// The blocks of a container, without what its elements own, as libstdc++ lays them out.
template <class T>
std::size_t block_bytes(const T& all) {
  constexpr std::size_t element = sizeof(typename T::value_type);
  constexpr std::size_t pointer = sizeof(void*);
  if constexpr (requires { all.c_str(); }) {
    return all.capacity() * element < 16
               ? 0
               : allocated((all.capacity() + 1) * element);  // short ones lie within
  } else if constexpr (requires { all.flip(); }) {
    return allocated(all.capacity() / 8);
  } else if constexpr (requires { all.capacity(); }) {
    return allocated(all.capacity() * element);
  } else if constexpr (hashed_container<T>) {  // a node has a link, and often its hash
    return all.size() * allocated(2 * pointer + element) + allocated(all.bucket_count() * pointer);
  } else if constexpr (form_of<T> != form::sequence) {  // a node of a tree has three links and a colour
    return all.size() * allocated(4 * pointer + element);
  } else if constexpr (requires { all[0]; }) {  // a deque has blocks of 512 bytes, and an index of them
    constexpr std::size_t per_block = std::max<std::size_t>(1, 512 / element);
    const std::size_t blocks = all.size() / per_block + 1;
    return blocks * allocated(per_block * element) +
           allocated(std::max<std::size_t>(8, 2 * blocks) * pointer);
  } else if constexpr (requires { all.size(); }) {
    return all.size() * allocated(2 * pointer + element);
  } else {
    return static_cast<std::size_t>(std::distance(all.begin(), all.end())) * allocated(pointer + element);
  }
}

/// The memory that a value owns beyond its `sizeof`. A class that cannot be seen into counts with the size of
/// what its `serialize` writes, or else with nothing.
template <class T>
std::size_t heap_bytes(const T& value) {
  constexpr form is = form_of<T>;
  if constexpr (raw_copyable<T>) {
    return 0;
  } else if constexpr (is == form::array || is == form::sequence || is == form::set || is == form::map) {
    std::size_t sum = 0;
    if constexpr (is != form::array) sum = block_bytes(value);
    if constexpr (!mp::mp_all_of<parts_of<T>, std::is_trivially_copyable>::value) {
      for (const auto& each : value) sum += heap_bytes(each);
    }
    return sum;
  } else if constexpr (is == form::adaptor) {
    return heap_bytes(adapted(value));
  } else if constexpr (is == form::optional) {
    return value ? heap_bytes(*value) : 0;
  } else if constexpr (is == form::owner) {
    if constexpr (std::is_copy_constructible_v<T>) {  // shared, perhaps in a cycle
      return value ? allocated(sizeof *value) / static_cast<std::size_t>(std::max(1L, value.use_count())) : 0;
    } else {
      return value ? allocated(sizeof *value) + heap_bytes(*value) : 0;
    }
  } else if constexpr (is == form::variant) {
    return std::visit([](const auto& held) { return heap_bytes(held); }, value);
  } else if constexpr (is == form::tuple || is == form::aggregate) {
    return with_parts(value, [](const auto&... each) { return (std::size_t{} + ... + heap_bytes(each)); });
  } else if constexpr (archived<T>) {
    return allocated(to_bytes(value).size());
  } else {
    return 0;
  }
}

/// A class that cannot be seen into, but can be written.
struct archived_opaque_part {
  template <class T>
  static constexpr finding at() {
    return form_of<T> == form::opaque && archived<T> && !raw_copyable<T> ? finding::found
                                                                         : finding::look_inside;
  }
};

/// A running estimate of the memory behind one T, its heap included, from samples.
/// Samples get rarer as more values have been seen, and each makes up a quarter of the new estimate.
template <class T>
class footprint {
 public:
  void sample(const T& value) {
    if constexpr (!raw_copyable<T>) {
      if (seen_++ < next_sample_) return;
      const std::size_t size = heap_bytes(value);
      heap_ = seen_ == 1 ? size : (3 * heap_ + size) / 4;
      next_sample_ = seen_ + std::min(seen_ / 4, longest_gap);
    }
  }

  /// The heap of this very value, or the estimate if the value would have to be serialized to find that.
  std::size_t measure(const T& value) {
    if constexpr (contains<T, archived_opaque_part>::value) {
      sample(value);
      return heap_;
    } else {
      return heap_bytes(value);
    }
  }

  std::size_t heap() const { return heap_; }
  std::size_t bytes_each() const { return sizeof(T) + heap_; }

 private:
  /// Rare enough to cost next to nothing. It makes the period 511, which is odd, so that the samples do not
  /// fall in step with a model that cycles through a power of two of values.
  static constexpr std::size_t longest_gap = 510;

  std::size_t seen_ = 0;
  std::size_t next_sample_ = 0;
  std::size_t heap_ = 0;
};

}  // namespace lookback::detail
