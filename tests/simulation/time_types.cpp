#include <lookback/simulation.hpp>

#include "support/harness.hpp"

namespace test {
namespace {

struct leap {
  std::int64_t length;
};

struct leaper {
  static std::uint32_t window(const leap& /*next*/) { return 10; }
  static void handle(const leap& next, auto& ctx) {
    if (ctx.depth() > 0) lookback::detail::fail("a depth without a zero delay");
    ctx.send(ctx.self(), next.length, next);
  }
};

TEST_CASE("unsigned time begins at depth 0, and refuses to overflow", "[engine]") {
  on_ranks(2, [](const lookback::communicator& world) {
    const auto run = [&](std::int64_t length) {
      lookback::simulation<leaper, leap, std::uint32_t> sim{world};
      sim.inject(sim.add(1, [](std::size_t) { return leaper{}; })[0], 0, leap{length});
      sim.run_until(lookback::forever<std::uint32_t>);
    };
    CHECK_ERROR(run(3'000'000'000), "at time 3000000000: the delay 3000000000 overflows");
    CHECK_ERROR(run(5'000'000'000), "at time 0: the delay 5000000000 overflows");
  });
}

TEST_CASE("multiples of an interval always move on", "[engine]") {
  using lookback::detail::next_multiple;
  CHECK(next_multiple(0.0, 0.1) == 0.1);
  CHECK(next_multiple(3 * 0.1, 0.1) == 4 * 0.1);
  CHECK(next_multiple(1e20, 1.0) > 1e20);
  CHECK(next_multiple(14, 7) == 21);
  CHECK(next_multiple(2'000'000'000, 1'000'000'000) == lookback::forever<int>);
}

}  // namespace
}  // namespace test
