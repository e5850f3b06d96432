#include <functional>
#include <lookback/state/timeline.hpp>

#include "support/harness.hpp"

namespace test::timelines {
namespace {

/// As much of a context as a timeline uses.
struct moment {
  int time;
  int window;
  std::uint64_t id = 0;

  int now() const { return time; }
  int lookback_time() const { return lookback::detail::earlier_by(time, window); }
  lookback::event_key<int> key() const { return {time, {0, 0}, id}; }
};

using sums = lookback::timeline<int, std::plus<>, int>;

TEST_CASE("a timeline forgets even if its writers have unbounded windows", "[engine]") {
  sums past{2};
  for (int time = 1; time <= 100; ++time) {
    past.record(moment{time, lookback::forever<int>}, 1);
    CHECK(past.read(moment{time, 2, 1}) == std::max(time - 2, 0));
    CHECK(past.size() <= 4);
  }
}

TEST_CASE("a reader without a window does not see a tied writer that has overtaken it", "[engine]") {
  sums past{GENERATE(0, 3)};
  past.record(moment{5, 3, 3}, 10);
  past.record(moment{5, 0, 1}, 1);
  CHECK(past.read(moment{5, 0, 2}) == 1);
  CHECK(past.read(moment{5, 0, 4}) == 11);
}

}  // namespace
}  // namespace test::timelines
