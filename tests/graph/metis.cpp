#include <algorithm>
#include <lookback/partition/metis.hpp>

#include "support/harness.hpp"

namespace test {
namespace {

TEST_CASE("items that outweigh a part leave no other part empty", "[graph]") {
  const auto [light, heavy] = GENERATE(std::pair{1.0, 1e3}, std::pair{1.0, 1e30}, std::pair{0.0, 1.0});
  lookback::topology chain{.weights = std::vector(1000, light), .links = {}};
  for (std::uint32_t item = 1; item < 1000; ++item) chain.links.push_back({item - 1, item});
  chain.weights[100] = chain.weights[101] = heavy;

  const std::vector<int> parts = lookback::metis_parts(chain, 6);
  CHECK(parts[100] != parts[101]);
  for (int part = 0; part < 6; ++part) {
    if (part != parts[100] && part != parts[101]) CHECK(std::ranges::count(parts, part) > 100);
  }
}

}  // namespace
}  // namespace test
