#pragma once

#include <array>
#include <boost/crc.hpp>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "lookback/detail/values/bytes.hpp"

namespace lookback::detail {

/// The CRC-32 of zip and PNG. Boost's takes one byte at a time, which would be half of the time of a save.
/// This takes 16, by as many tables (slicing; Kounavis and Berry, ISCC 2005).
class crc32 {
 public:
  void add(byte_view data) {
    static const tables table = make_tables();
    const auto* next = reinterpret_cast<const unsigned char*>(data.data());
    const auto* end = next + data.size();
    std::uint32_t remainder = remainder_;
    for (; end - next >= slices; next += slices) {
      const std::uint32_t before = std::exchange(remainder, 0);
#pragma GCC unroll 16
      for (int at = slices - 1; at >= 0; --at)
        remainder ^= table[static_cast<std::size_t>(slices - 1 - at)]
                          [next[at] ^ (at < 4 ? before >> 8 * at & 0xff : 0)];
    }
    for (; next != end; ++next) remainder = remainder >> 8 ^ table[0][(remainder ^ *next) & 0xff];
    remainder_ = remainder;
  }

  std::uint32_t value() const { return ~remainder_; }

 private:
  static constexpr int slices = 16;
  using tables = std::array<std::array<std::uint32_t, 256>, slices>;

  /// Table k holds the remainder of each byte when k zero bytes follow it.
  static tables make_tables() {
    tables made{};
    for (std::size_t byte = 0; byte < 256; ++byte) {
      boost::crc_optimal<32, boost::crc_32_type::truncated_polynominal, 0, 0, true, true> plain;
      for (std::size_t zeros = 0; zeros < made.size(); ++zeros) {
        plain.process_byte(zeros == 0 ? static_cast<unsigned char>(byte) : 0);
        made[zeros][byte] = static_cast<std::uint32_t>(plain.checksum());
      }
    }
    return made;
  }

  std::uint32_t remainder_ = ~std::uint32_t{};
};

}  // namespace lookback::detail
