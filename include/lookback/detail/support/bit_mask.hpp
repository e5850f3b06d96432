#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

namespace lookback::detail {

/// The outcomes of a test on up to 64 items. Testing all first, and then visiting those that passed and
/// those that failed, avoids an unpredictable branch for each item.
class bit_mask {
 public:
  static constexpr std::size_t capacity = 64;

  /// Calls `test(index)` for the indices below `count`, which is from 1 to `capacity`.
  bit_mask(std::size_t count, auto&& test) : all_{~std::uint64_t{} >> (capacity - count)} {
    while (count-- > 0) passed_ = 2 * passed_ + (test(count) ? 1U : 0U);
  }

  void for_each_passed(auto&& visit) const { for_each_bit(passed_, visit); }
  void for_each_failed(auto&& visit) const { for_each_bit(passed_ ^ all_, visit); }

 private:
  static void for_each_bit(std::uint64_t bits, auto& visit) {
    for (; bits != 0; bits &= bits - 1) visit(static_cast<std::size_t>(std::countr_zero(bits)));
  }

  std::uint64_t all_;
  std::uint64_t passed_ = 0;
};

}  // namespace lookback::detail
