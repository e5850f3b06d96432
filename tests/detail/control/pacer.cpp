#include <lookback/detail/control/pacer.hpp>

#include "support/catch.hpp"

namespace test::pacing {
namespace {

using namespace std::chrono_literals;
using lookback::protocol;
using lookback::detail::duration;
using lookback::detail::pace;
using key = lookback::event_key<>;
using pacer = lookback::detail::pacer<double>;
using summary = lookback::detail::round_summary<double>;

constexpr std::size_t memory_limit = 1 << 30;
constexpr double end = 1000;

pacer make(protocol asked, int ranks = 2) {
  return pacer{{.asked = asked, .ranks = ranks, .memory_limit = memory_limit}};
}

summary uneventful() {
  summary round{};
  round.memory.headroom = memory_limit;
  round.failure = key::none();
  return round;
}

protocol begin_at(pacer& pacing, double gvt) {
  pacing.begin_segment(key::before(gvt), end, duration::max());
  return pacing.in_use();
}

TEST_CASE("each protocol has its limits", "[control]") {
  const key gvt = key::before(5);
  const key safe = key::before(6);
  const auto limits_of = [&](protocol asked, int ranks, std::size_t uncommitted = 0) {
    pacer pacing = make(asked, ranks);
    begin_at(pacing, 1);
    pacing.gvt_moved(key::before(1), gvt);
    return pacing.limits_for(gvt, safe, uncommitted);
  };
  CHECK(limits_of(protocol::sequential, 2).safe == key::none());
  CHECK(limits_of(protocol::sequential, 2).cap == key::before(end));
  CHECK(limits_of(protocol::conservative, 2).safe == safe);
  CHECK(limits_of(protocol::conservative, 2).horizon < 0);
  CHECK(limits_of(protocol::conservative, 2).ready == 5);
  CHECK(limits_of(protocol::optimistic, 2).horizon == 9);
  CHECK(limits_of(protocol::optimistic, 2, 1'000'000).horizon < 0);
  CHECK(limits_of(protocol::optimistic, 1).safe == key::none());
}

TEST_CASE("after speculation is rolled back, rounds are conservative until GVT's time has moved",
          "[control]") {
  summary last = uneventful();
  SECTION("a history that cannot be freed") { last.memory.history_stuck = true; }
  SECTION("no memory left") { last.memory.headroom = -1; }
  SECTION("an exception at GVT") { last.failure = key::before(5); }
  pacer pacing = make(protocol::optimistic);
  CHECK(begin_at(pacing, 0) == protocol::optimistic);
  CHECK_FALSE(pacing.ends_segment(uneventful(), key::before(5)));
  CHECK(pacing.ends_segment(last, key::before(5)));
  pacing.end_segment(last, key::before(5));

  pacing.begin_segment(key::before(5).next_depth(), end, duration::max());
  CHECK(pacing.state() == pace::recovering);
  CHECK(pacing.in_use() == protocol::conservative);
  CHECK(pacing.time_is_up(0ns));
  CHECK(begin_at(pacing, 5.5) == protocol::optimistic);
  CHECK(pacing.state() == pace::running);
}

TEST_CASE("speculation winds down before a switch of protocol", "[control]") {
  pacer pacing = make(protocol::automatic);
  REQUIRE(begin_at(pacing, 0) == protocol::optimistic);
  pacing.gvt_moved(key::before(1), key::before(5));
  summary last = uneventful();
  last.wants_pause = true;
  last.cost.elapsed = 1s;
  CHECK_FALSE(pacing.ends_segment(last, key::before(5)));
  CHECK(pacing.state() == pace::winding_down);
  CHECK(pacing.limits_for(key::before(8), key::before(8), 0).cap == key::before(9));
  SECTION("GVT catches up") { CHECK(pacing.ends_segment(last, key::before(9))); }
  SECTION("it does not") {
    int rounds = 1;
    while (!pacing.ends_segment(last, key::before(5))) ++rounds;
    CHECK(rounds == 8);
  }
  pacing.end_segment(last, key::before(5));
  CHECK(pacing.protocol_switches() == 1);
  CHECK(begin_at(pacing, 6) == protocol::conservative);
}

TEST_CASE("no pause comes between a final exception and its raising", "[control]") {
  pacer pacing = make(protocol::conservative);
  begin_at(pacing, 0);
  summary last = uneventful();
  last.wants_pause = true;
  CHECK(pacing.ends_segment(last, key::before(5)));
  last.failure = key::before(7);
  CHECK_FALSE(pacing.ends_segment(last, key::before(5)));
  CHECK(pacing.ends_segment(last, key::before(7)));
}

TEST_CASE("with half the memory used, even safe events stay near GVT", "[control]") {
  pacer pacing = make(protocol::conservative);
  begin_at(pacing, 0);
  summary round = uneventful();
  pacing.adapt(round, {});
  CHECK(pacing.limits_for(key::before(5), key::none(), 0).cap == key::before(end));
  round.memory.headroom = memory_limit / 4;
  pacing.adapt(round, {});
  CHECK(pacing.limits_for(key::before(5), key::none(), 0).cap == key::before(5).next_depth());
}

}  // namespace
}  // namespace test::pacing
