#pragma once

#include <algorithm>
#include <cstddef>

#include "lookback/detail/values/serialization.hpp"

namespace lookback::detail {

/// A running estimate of the memory behind one T, its heap included, from the serialized size of samples.
/// Samples get rarer as more values have been seen, and each makes up a quarter of the new estimate.
template <class T>
class footprint {
 public:
  void sample(const T& value) {
    if constexpr (!raw_copyable<T> && has_serialize<T>) {
      if (seen_++ < next_sample_) return;
      const std::size_t size = to_bytes(value).size();
      heap_ = seen_ == 1 ? size : (3 * heap_ + size) / 4;
      next_sample_ = seen_ + std::min(seen_ / 4, longest_gap);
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
