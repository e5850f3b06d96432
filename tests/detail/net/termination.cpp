#include <cstddef>
#include <lookback/detail/net/termination.hpp>
#include <vector>

#include "support/catch.hpp"

namespace test::termination {
namespace {

using lookback::detail::message_counts;

TEST_CASE("termination takes a balanced wave in which nothing new was served", "[graph]") {
  lookback::detail::termination_detector detector;
  const auto waves_taken = [&](const std::vector<message_counts>& waves) {
    std::size_t taken = 0;
    detector.await([&] { return waves.at(taken++); });
    return taken;
  };
  CHECK(waves_taken({{0, 0}}) == 1);
  CHECK(waves_taken({{0, 2}, {1, 3}, {1, 3}, {0, 4}, {0, 4}, {0, 4}}) == 5);
  CHECK(waves_taken({{0, 4}, {0, 4}}) == 1);  // the last wave of the call before still counts
}

}  // namespace
}  // namespace test::termination
