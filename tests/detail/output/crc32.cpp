#include <lookback/detail/output/crc32.hpp>

#include "support/catch.hpp"

namespace test {

TEST_CASE("the checksum is Boost's CRC-32, however the bytes are divided", "[checkpoints]") {
  lookback::detail::crc32 sliced;
  boost::crc_32_type plain;
  lookback::detail::bytes part;
  for (int size = 0; size < 70; ++size) {
    sliced.add(part);
    plain.process_bytes(part.data(), part.size());
    CHECK(sliced.value() == plain.checksum());
    part.push_back(static_cast<char>(37 * size));
  }
}

}  // namespace test
