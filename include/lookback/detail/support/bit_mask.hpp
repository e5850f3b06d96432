#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

namespace lookback::detail {

/// The outcomes of a test on up to 64 items. Testing all and then visiting each kind spares a branch per item
/// that could not be predicted.
class bit_mask {
 public:
  static constexpr std::size_t capacity = 64;

  /// Calls `test(index)` for the indices below `count`, which is from 1 to `capacity`.
  [[gnu::always_inline]] bit_mask(std::size_t count, auto&& test)
      : all_{~std::uint64_t{} >> (capacity - count)} {
    while (count-- > 0) passed_ = 2 * passed_ + (test(count) ? 1U : 0U);
  }

  [[gnu::always_inline]] void for_each_passed(auto&& visit) const { for_each_bit(passed_, visit); }
  [[gnu::always_inline]] void for_each_failed(auto&& visit) const { for_each_bit(passed_ ^ all_, visit); }

 private:
  [[gnu::always_inline]] static void for_each_bit(std::uint64_t bits, auto& visit) {
    for (; bits != 0; bits &= bits - 1) visit(static_cast<std::size_t>(std::countr_zero(bits)));
  }

  std::uint64_t all_;
  std::uint64_t passed_ = 0;
};

}  // namespace lookback::detail
