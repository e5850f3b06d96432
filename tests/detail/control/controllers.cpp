// The engine's controllers change only its speed and memory, so no result shows their mistakes. Here each
// runs against a model of the costs that it balances.

#include <algorithm>
#include <cmath>
#include <limits>
#include <lookback/detail/control/backlog_limit.hpp>
#include <lookback/detail/control/memory_budget.hpp>
#include <lookback/detail/control/protocol_selector.hpp>
#include <lookback/detail/control/rank_selector.hpp>
#include <lookback/detail/control/snapshot_interval.hpp>
#include <lookback/detail/control/throttle.hpp>

#include "support/catch.hpp"

namespace test::controllers {
namespace {

using namespace std::chrono_literals;
using lookback::protocol;
using lookback::detail::backlog_limit;
using lookback::detail::duration;
using lookback::detail::memory_budget;
using lookback::detail::protocol_selector;
using lookback::detail::snapshot_interval;
using lookback::detail::throttle;

constexpr std::size_t mib = 1 << 20;

/// Events per nanosecond under each protocol.
struct speeds {
  double conservative;
  double optimistic;
};

/// The events that the protocol selector gets done in a span, as a share of what the faster protocol would.
double efficiency(protocol_selector& choice, speeds model, duration span) {
  double events = 0;
  for (duration left = span; left > 0ns;) {
    const duration took = std::min({choice.slice(), left, duration{20ms}});
    const double speed = choice.current() == protocol::optimistic ? model.optimistic : model.conservative;
    const double done = speed * static_cast<double>(took.count());
    choice.observe(static_cast<std::int64_t>(done), took);
    events += done;
    left -= took;
  }
  return events / (std::max(model.conservative, model.optimistic) * static_cast<double>(span.count()));
}

TEST_CASE("the protocol selector keeps the faster protocol, and loses little to trials", "[control]") {
  const protocol first = GENERATE(protocol::conservative, protocol::optimistic);
  const double slower = GENERATE(0.0, 0.001, 0.005, 0.009);
  for (const speeds model : {speeds{0.01, slower}, speeds{slower, 0.01}}) {
    protocol_selector choice{first};
    CHECK(choice.current() == first);
    CHECK(efficiency(choice, model, 2s) > 0.98);
  }
}

TEST_CASE("the protocol selector notices when the other protocol has become faster", "[control]") {
  protocol_selector choice{protocol::conservative};
  efficiency(choice, {0.01, 0.002}, 1s);
  CHECK(efficiency(choice, {0.01, 0.05}, 2s) > 0.95);
}

TEST_CASE("the protocol selector does not wait for the next trial when its protocol slows down",
          "[control]") {
  protocol_selector choice{protocol::conservative};
  choice.observe(20'000, 2ms);
  choice.observe(9'000, 100ms);  // a trial that loses so much puts the next one seconds away
  REQUIRE(choice.current() == protocol::conservative);
  REQUIRE(choice.slice() > 1s);
  CHECK(efficiency(choice, {0, 0.01}, 1s) > 0.8);
}

TEST_CASE("the rank selector follows a rate that drifts below the one that lost a trial", "[control]") {
  for (const int slowing : {1, 2}) {
    lookback::detail::rank_selector choice{2, true};
    double on_the_slower = 0;
    for (double now = 0; now < 8;) {
      const double seconds = choice.slice();
      const bool slows = choice.width() == slowing;
      const double events = 1e6 * seconds * (!slows ? 1 : now < 5 ? 1.3 : 0.7);
      const double busy = 0.7 * seconds * choice.width();
      if (slows == (now >= 5)) on_the_slower += seconds;
      now += seconds;
      if (const auto width = choice.observe({seconds, events, events, busy, 0.7 * seconds, 1e7}))
        *width == choice.width() ? choice.refused(*width) : choice.moved(*width, 0.02);
    }
    CAPTURE(slowing);
    CHECK(on_the_slower < 1);
  }
}

/// The quota after many rounds, in each of which `wasted_ns` is lost for every event of the quota.
std::size_t settled_quota(throttle& pace, throttle::observation round) {
  const double wasted_per_event = round.wasted_ns;
  for (int rounds = 0; rounds < 1000; ++rounds) {
    round.wasted_ns = wasted_per_event * static_cast<double>(pace.quota());
    pace.adapt(round);
  }
  return pace.quota();
}

TEST_CASE("the throttle settles where undone work costs as much as the rounds", "[control]") {
  throttle pace;
  for (const double balance : {1000.0, 50.0, 4000.0}) {
    const auto quota = static_cast<double>(settled_quota(
        pace, {.overhead_ns = 1e4, .wasted_ns = 1e4 / balance, .event_ns = 100, .affordable_events = 1e9}));
    CHECK(quota > 0.7 * balance);
    CHECK(quota < 1.4 * balance);
  }
}

TEST_CASE("the throttle's quota is bounded by time and memory, and is never zero", "[control]") {
  throttle pace;
  throttle::observation round{.overhead_ns = 1e4, .wasted_ns = 0, .event_ns = 100, .affordable_events = 1e9};
  CHECK(settled_quota(pace, round) == 20'000);  // 2 ms
  CHECK(pace.batch() == 512);
  round.affordable_events = 300;
  pace.adapt(round);
  CHECK(pace.quota() == 300);
  CHECK(pace.batch() == 150);
  round.affordable_events = 0;
  CHECK(settled_quota(pace, round) == 1);
  CHECK(pace.batch() == 1);
}

TEST_CASE("the throttle reaches further past GVT only while nothing is undone", "[control]") {
  throttle pace;
  for (int rounds = 0; rounds < 100; ++rounds) pace.gvt_advanced(1);
  throttle::observation round{.overhead_ns = 1e4, .wasted_ns = 0, .event_ns = 100, .affordable_events = 1e9};
  settled_quota(pace, round);
  CHECK(pace.span<std::int64_t>() == 8);
  round.wasted_ns = 100;
  settled_quota(pace, round);
  CHECK(pace.span<std::int64_t>() == 4);
}

TEST_CASE("the throttle stops speculation until undone events are made up for", "[control]") {
  throttle pace;
  const std::size_t history = 6 * pace.quota();
  CHECK(pace.may_speculate(history - 1));
  CHECK_FALSE(pace.may_speculate(history));
  pace.count_undone(history + 10);
  pace.count_committed(10);
  CHECK_FALSE(pace.may_speculate(0));
  pace.count_committed(1);
  CHECK(pace.may_speculate(0));
  pace.count_committed(1000);  // earns no credit
  CHECK(pace.may_speculate(history - 1));
  pace.count_undone(history);
  pace.gvt_advanced(0);
  CHECK_FALSE(pace.may_speculate(0));
  pace.gvt_advanced(1e-9);
  CHECK(pace.may_speculate(0));
  CHECK_FALSE(pace.may_speculate(history));
}

TEST_CASE("the throttle's span follows GVT, and fits the type of time", "[control]") {
  throttle pace;
  for (int round = 0; round < 100; ++round) pace.gvt_advanced(0.3);
  pace.gvt_advanced(std::numeric_limits<double>::infinity());
  CHECK(std::abs(pace.span<double>() - 1.2) < 1e-9);
  CHECK(pace.span<std::int64_t>() == 2);
  pace.gvt_advanced(1e30);
  CHECK(pace.span<std::int64_t>() == lookback::forever<std::int64_t>);
}

/// In how many of the rounds backlog_limit is needed, while the backlog grows by a factor in each.
int cautious_rounds(backlog_limit& limit, double& backlog, double factor, int rounds) {
  int count = 0;
  for (int round = 0; round < rounds; ++round) {
    limit.observe(backlog *= factor);
    count += limit.in_force() ? 1 : 0;
  }
  return count;
}

TEST_CASE("the backlog limit lasts from when the backlog grows until it has stopped shrinking", "[control]") {
  backlog_limit limit;
  double backlog = 1e8;
  CHECK(cautious_rounds(limit, backlog, 1, 1000) == 0);
  CHECK(cautious_rounds(limit, backlog, 1.1, 1) == 0);
  CHECK(cautious_rounds(limit, backlog, 1.1, 1) == 1);
  CHECK(cautious_rounds(limit, backlog, 0.999, 1000) == 1000);
  CHECK(cautious_rounds(limit, backlog, 1, 1000) <= 256);
  CHECK_FALSE(limit.in_force());

  // Growth counts from the least that the model has needed.
  CHECK(cautious_rounds(limit, backlog, 0.5, 1) == 0);
  CHECK(cautious_rounds(limit, backlog, 1.5, 1) == 1);
}

TEST_CASE("the backlog limit accepts a model's own need, ignores small backlogs, and comes on demand",
          "[control]") {
  backlog_limit limit;
  double backlog = 100;
  CHECK(cautious_rounds(limit, backlog, 2, 9) == 0);
  backlog = 1e8;
  CHECK(cautious_rounds(limit, backlog, 1, 1000) == 128);
  limit.enforce();
  CHECK(limit.in_force());
  CHECK(cautious_rounds(limit, backlog, 1, 10'000) == 4095);
}

TEST_CASE("the memory budget shortens rounds as the headroom shrinks", "[control]") {
  memory_budget budget{1024 * mib};
  const auto with_headroom = [&](std::int64_t headroom_mib) -> const memory_budget& {
    budget.update(160 * mib, headroom_mib * std::int64_t{mib});
    return budget;
  };
  CHECK_FALSE(with_headroom(512).half_used());
  CHECK(with_headroom(511).half_used());
  CHECK(with_headroom(-1).half_used());

  CHECK(with_headroom(800).events_per_round(64) == 4096);    // a quarter of 1 MiB, for the cache
  CHECK(with_headroom(800).events_per_round(1024) == 2816);  // and of a sixteenth of the model besides
  CHECK(with_headroom(1).events_per_round(1024) == 64);
  CHECK(with_headroom(-1).events_per_round(1024) == 0);
  CHECK(std::isfinite(with_headroom(800).events_per_round(0)));

  CHECK_FALSE(with_headroom(800).history_stuck(176 * mib));
  CHECK(with_headroom(800).history_stuck(177 * mib));
  CHECK_FALSE(with_headroom(10).history_stuck(74 * mib));
  CHECK(with_headroom(10).history_stuck(75 * mib));
}

TEST_CASE("the memory budget holds little output, but more than a release has left", "[control]") {
  CHECK(memory_budget{1024 * mib}.output_bytes(0) == mib);
  CHECK(memory_budget{mib}.output_bytes(0) == mib / 8);
  CHECK(memory_budget{1024 * mib}.output_bytes(5 * mib) == 11 * mib);
}

/// The interval after so many events, of which one in `restore_every` is followed by ten replays of 50 ns.
double interval_after(snapshot_interval& interval, int events, duration copy_time, int restore_every) {
  for (int event = 1; event <= events; ++event) {
    interval.count_event();
    if (event % restore_every == 0) interval.count_restore(10, 500ns);
    if (event % 1000 == 0) interval.adapt(copy_time, 1000, 200);
  }
  return interval.events();
}

TEST_CASE("the snapshot interval has nearly the least cost of copies and replays", "[control]") {
  const int copy_ns = GENERATE(2'000, 50'000);
  const int restore_every = GENERATE(10, 500);
  const auto cost = [&](double events) { return copy_ns / events + 50 * events / 2 / restore_every; };
  double least = cost(1);
  for (int events = 2; events <= 4096; ++events) least = std::min(least, cost(events));

  snapshot_interval interval;
  CHECK(cost(interval_after(interval, 200'000, duration{copy_ns}, restore_every)) < 1.01 * least);
}

TEST_CASE("the snapshot interval forgets a calm past", "[control]") {
  snapshot_interval interval;
  CHECK(interval_after(interval, 4'000'000, 50us, 1'000'000) == 4096);
  CHECK(interval_after(interval, 2'000'000, 50us, 20) < 220);  // the best is 200
}

TEST_CASE("the snapshot interval is not misled by its clock", "[control]") {
  snapshot_interval cheap;
  CHECK(interval_after(cheap, 10'000, 100ns, 1000) == 1);
  cheap.adapt(10ms, 1000, 200);  // the rank lost its core during one copy
  CHECK(cheap.events() == 1);

  snapshot_interval large;
  large.adapt(0ns, mib, 200);  // a coarse clock
  CHECK(large.events() > 1000);
}

}  // namespace
}  // namespace test::controllers
