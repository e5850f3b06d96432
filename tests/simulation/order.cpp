// The order of events that tie, timers that are due at once, and the edges of time.

#include <lookback/check.hpp>
#include <map>
#include <set>

#include "support/harness.hpp"
#include "support/scripted.hpp"

namespace test::scripted {
namespace {

using lookback::communicator;
using lookback::forever;
using lookback::protocol;
using numbers_seen = std::vector<std::int64_t>;

/// Calls `use` on every world, with the options of each protocol.
void under_every_protocol(const std::function<void(const communicator&, lookback::options<>)>& use) {
  on_every_world([&](const communicator& world) {
    for (const protocol chosen : all_protocols) use(world, {.protocol = chosen});
  });
}

TEST_CASE("packets pass a relay in the order in which they were sent", "[ranks]") {
  const script lines{.start =
                         [](actor&, context& ctx) {
                           for (int packet = 0; packet < 8 && ctx.self() == id(0); ++packet)
                             ctx.send(id(1), 1, signal{packet});
                         },
                     .on_signal =
                         [](actor& self, const signal& got, context& ctx) {
                           ctx.self() == id(1) ? ctx.send(id(2), 1, got) : self.seen.push_back(got.value);
                         }};
  under_every_protocol([&](const communicator& world, const lookback::options<>& options) {
    auto sim = make(world, 3, lines, options);
    sim.run_until(5);
    CHECK(all_seen(sim) == numbers_seen{0, 1, 2, 3, 4, 5, 6, 7});
  });
}

TEST_CASE("injections, and sends from several runs, keep their order", "[ranks]") {
  const script lines{.on_signal = [](actor& self, const signal& got, context& ctx) {
    ctx.self() == id(0) ? ctx.send_at(id(1), 10, got) : self.seen.push_back(got.value);
  }};
  under_every_protocol([&](const communicator& world, const lookback::options<>& options) {
    auto sim = make(world, 2, lines, options);
    for (int call = 0; call < 6; ++call) {
      sim.inject(id(1), 9, signal{call});
      sim.inject(id(0), call, signal{6 + call});
      sim.run_until(call + 0.5);
    }
    sim.run_until(11);
    CHECK(all_seen(sim) == numbers_seen{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11});
  });
}

TEST_CASE("senders that tie come in every order about equally often, by the seed", "[engine]") {
  constexpr int times = 4800;
  const script lines{.start = [](actor&, context& ctx) {
    for (int time = 1; time <= times; ++time)
      ctx.send_at(id(0), time, signal{static_cast<std::int64_t>(index(ctx.self()))});
  }};
  std::set<numbers_seen> by_seed;
  for (const std::uint64_t seed : {1U, 2U, 3U}) {
    on_ranks(1, [&](const communicator& world) {
      auto sim = make(world, 4, lines, {.seed = seed});
      sim.run_until(forever<>);
      const numbers_seen seen = *by_seed.insert(all_seen(sim)).first;
      std::map<numbers_seen, int> orders;
      for (auto at = seen.begin(); at != seen.end(); at += 4) ++orders[{at, at + 4}];
      CHECK(orders.size() == 24);
      for (const auto& [order, count] : orders) CHECK(std::abs(count - times / 24) < 60);  // 4.3 deviations
    });
  }
  CHECK(by_seed.size() == 3);
}

TEST_CASE("at time 0 too, no sender is favoured", "[engine]") {
  std::array<int, 4> came_first{};
  for (std::uint64_t seed = 0; seed < 4000; ++seed) {
    const auto order = [&](std::size_t sender) {
      return lookback::detail::link_order(lookback::detail::link_salt(seed), 0.0, id(sender), 0);
    };
    ++came_first.at(
        std::min({0U, 1U, 2U, 3U}, [&](auto one, auto other) { return order(one) < order(other); }));
  }
  for (const int count : came_first) CHECK(std::abs(count - 1000) < 120);  // 4.4 deviations
}

TEST_CASE("a timer of length zero fires after its event, with an id of its own", "[ranks]") {
  const script lines{.on_signal =
                         [](actor& self, const signal& got, context& ctx) {
                           self.seen.push_back(got.value);
                           if (got.value != -1) return;
                           self.timer = ctx.now();
                           ctx.send(ctx.self(), 0, signal{-2});
                         },
                     .wake =
                         [](actor& self, context& ctx) {
                           self.seen.push_back(ctx.depth());
                           self.count ^= ctx.random().below(std::int64_t{1} << 60);
                           if (ctx.depth() == 2) self.timer.reset();
                         }};
  under_every_protocol([&](const communicator& world, const lookback::options<>& options) {
    auto sim = make(world, 2, lines, options);
    sim.inject(id(1), 3, signal{-1});
    sim.run_until(4);
    CHECK(all_seen(sim) == numbers_seen{-1, 1, -2, 2});
    CHECK(total_count(sim) != 0);  // the two wake-ups have drawn different numbers
  });
}

TEST_CASE("a wake that never advances meets the limit on depth", "[engine]") {
  const script lines{.start = [](actor& self, context&) { self.timer = 2; }, .wake = [](actor&, context&) {}};
  on_ranks(1, [&](const communicator& world) {
    CHECK_ERROR(make(world, 1, lines).run_until(3), "at time 2: a chain of zero-delay events has passed");
  });
}

TEST_CASE("random timers go on where they are too short to move the time", "[engine]") {
  const script lines{.start = [](actor& self, context&) { self.timer = 0x1p52; },
                     .wake =
                         [](actor& self, context& ctx) {
                           self.timer = ctx.now() + ctx.random().exponential();
                           self.count += *self.timer == ctx.now() ? 1 : 0;
                         }};
  on_ranks(2, [&](const communicator& world) {
    auto sim = make(world, 4, lines);
    sim.run_until(0x1p52 + 100);
    CHECK(total_count(sim) > 100);
  });
}

/// Each signal has an unbounded window and starts a timer of its own, without `as_of`. `seen` holds the times
/// at which they are due. What a wake-up does depends on where it stands among the events of its time.
script delay_line(bool with_ticks) {
  const auto aim = [](actor& self) {
    self.timer = self.seen.empty() ? std::nullopt : std::optional{static_cast<double>(self.seen[0])};
  };
  const auto add_timer = [=](actor& self, std::int64_t due) {
    self.seen.insert(std::ranges::upper_bound(self.seen, due), due);
    aim(self);
  };
  const auto send_on = [](context& ctx, int least_delay) {
    ctx.send(id(ctx.random().below(6U)), least_delay + ctx.random().below(2), signal{0, forever<>});
  };
  return {.start =
              [=](actor& self, context& ctx) {
                for (int sent = 0; sent < 3; ++sent) send_on(ctx, 1);
                for (int tick = 1; with_ticks && tick < 4; ++tick) add_timer(self, tick);
              },
          .on_signal =
              [=](actor& self, const signal&, context& ctx) {
                add_timer(self, static_cast<std::int64_t>(ctx.now()) + ctx.random().below(3));
              },
          .wake =
              [=](actor& self, context& ctx) {
                self.seen.erase(self.seen.begin());
                aim(self);
                self.count += ctx.depth();
                send_on(ctx, 0);
              }};
}

TEST_CASE("timers of length zero that events with windows set come out alike in any order", "[engine]") {
  const script lines = delay_line(GENERATE(false, true));
  std::uint64_t undone = 0;
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    CAPTURE(seed);
    std::set<std::pair<std::uint64_t, std::int64_t>> results;
    for (const protocol chosen : all_protocols) {
      const auto program = [&](const communicator& world) {
        auto sim = make(world, 6, lines, {.protocol = chosen, .seed = seed});
        sim.run_until(30);
        results.emplace(sim.statistics().digest, total_count(sim));
        undone += sim.statistics().events_undone;
      };
      on_ranks(static_cast<int>(1 + seed % 4), program, seed);
    }
    CHECK(results.size() == 1);
    CHECK(results.begin()->second > 0);
  }
  CHECK(undone > 0);
}

TEST_CASE("a timer of length zero follows the last event of a join, whichever is handled last", "[ranks]") {
  const script lines{.on_signal =
                         [](actor& self, const signal& got, context&) {
                           self.count = std::max(self.count, got.value);
                           self.seen.push_back(0);
                           if (self.seen.size() == 3) self.timer = self.count;
                         },
                     .wake =
                         [](actor& self, context& ctx) {
                           self.timer.reset();
                           self.count = ctx.depth();
                         }};
  under_every_protocol([&](const communicator& world, const lookback::options<>& options) {
    auto sim = make(world, 2, lines, options);
    for (const int time : {1, 2, 3}) sim.inject(id(1), time, signal{time, time == 2 ? 0.5 : forever<>});
    sim.run_until(5);
    CHECK(total_count(sim) == 1);
  });
}

TEST_CASE("the check mode asks for as_of where a type gives it only now and then", "[check]") {
  for (const bool mixes : {false, true}) {
    script lines = delay_line(false);
    lines.start = [&, start = lines.start](actor& self, context& ctx) {
      start(self, ctx);
      if (!mixes) return;
      self.seen = {0};
      self.timer = self.as_of = 0;
    };
    lines.wake = [wake = lines.wake](actor& self, context& ctx) {
      self.as_of.reset();
      wake(self, ctx);
    };
    on_ranks(1, [&](const communicator& world) {
      auto sim = make(world, 6, lines);
      const std::string verdict = error_of([&] { check(sim, 30); });
      CHECK((mixes ? contains(verdict, "give the wake-up an as_of") : verdict.empty()));
    });
  }
}

TEST_CASE("the lookahead allows for rounding", "[ranks]") {
  const script lines{.on_signal = [](actor& self, const signal& got, context& ctx) {
    self.seen.push_back(got.value);
    ctx.send_at(id(1 - index(ctx.self())), static_cast<double>(got.value + 1) * 0.1, signal{got.value + 1});
  }};
  under_every_protocol([&](const communicator& world, lookback::options<> options) {
    options.lookahead = 0.1;
    auto sim = make(world, 2, lines, options);
    sim.inject(id(0), 0, signal{});
    sim.run_until(9.95);
    CHECK(all_seen(sim).size() == 100);
  });
  const double sent_at = 12 * 0.1;
  lookback::detail::global_virtual_time<double> bound;
  bound.update(lookback::event_key<>::before(sent_at), lookback::event_key<>::none());
  CHECK(bound.safe_bound(0.1).time <= 13 * 0.1);
}

TEST_CASE("after an endless run, now() is just after the last event and the run can go on", "[ranks]") {
  const script lines{.start = [](actor& self, context&) { self.timer = 50; },
                     .on_signal =
                         [](actor& self, const signal&, context&) {
                           self.timer.reset();
                           ++self.count;
                         }};
  under_every_protocol([&](const communicator& world, const lookback::options<>& options) {
    auto sim = make(world, 2, lines, options);
    sim.stop_when(10, [] { return false; });
    sim.inject(id(0), 3, signal{});
    sim.inject(id(1), 17, signal{});
    sim.run_until(forever<>);
    CHECK(sim.now() == std::nextafter(17.0, 18.0));
    CHECK_ERROR(sim.inject(id(0), 17, signal{}), "is before time 17.0");
    sim.inject(id(0), sim.now(), signal{});
    sim.inject(id(1), 18, signal{});
    sim.run_until(30);
    sim.run_until(forever<>);
    CHECK(sim.now() == 30);
    CHECK(total_count(sim) == 4);
  });
}

TEST_CASE("speculation is bounded by count as well as by time", "[engine]") {
  // Actor 1 starts a long zero-delay chain, unless actor 0 has first told it not to. That news is slow.
  const script lines{
      .start = [](actor&, context& ctx) { ctx.send(ctx.self(), ctx.self() == id(0) ? 1 : 2, signal{1}); },
      .on_signal =
          [](actor& self, const signal& got, context& ctx) {
            if (ctx.self() == id(0)) {
              ++self.count < 5000 ? ctx.send(id(0), 0, got) : ctx.send(id(1), 0, signal{0});
            } else if (got.value == 0) {
              self.count = -1;
            } else if (self.count >= 0) {
              ctx.send(id(1), 0, got);
            }
          }};
  script slowed = lines;
  slowed.on_signal = [&](actor& self, const signal& got, context& ctx) {
    // Bounces off rank 2, so that every step of actor 0 takes a round.
    if (ctx.self() == id(2)) return ctx.sender() == id(0) ? ctx.send(id(0), 0, got) : void();
    if (ctx.self() == id(0) && ctx.sender() == id(0)) return ctx.send(id(2), 0, got);
    lines.on_signal(self, got, ctx);
  };
  on_ranks(3, [&](const communicator& world) {
    auto sim = make(world, 3, slowed, {.protocol = protocol::optimistic, .horizon = 10});
    sim.run_until(5);
    const lookback::statistics totals = sim.statistics();
    CHECK(totals.events_undone > 0);
    CHECK(totals.events_undone < 20'000);
  });
}

TEST_CASE("a send with an early look-back time goes before what is queued", "[engine]") {
  const script lines{.start = [](actor& self, context&) { self.timer = self.as_of = 20; },
                     .on_signal =
                         [](actor& self, const signal& got, context& ctx) {
                           self.seen.push_back(got.value);
                           if (got.value == 1) ctx.send_at(ctx.self(), 7, signal{.value = 7, .window = 4});
                         }};
  on_ranks(1, [&](const communicator& world) {
    auto sim = make(world, 1, lines, {.protocol = protocol::optimistic});
    for (const int time : {0, 1, 5}) sim.inject(id(0), time, signal{time, time == 0 ? 1.0 : 0.0});
    // The audit objects only because the event at 7 has really overtaken the one at 5.
    CHECK_ERROR(sim.run_until(10),
                "at time 7 (window 4, from process 0) and the test::scripted::signal at time 5");
  });
}

TEST_CASE("an unbounded window on an event far ahead does not hold speculation up", "[engine]") {
  const auto tick = [](actor& self, context& ctx) {
    self.timer = self.as_of = ctx.now() + ctx.random().exponential();
  };
  const script lines{.start = tick,
                     .on_signal =
                         [](actor& self, const signal& got, context& ctx) {
                           got.window == 0 ? ctx.send(ctx.self(), 30, signal{0, forever<>})
                                           : void(++self.count);
                         },
                     .wake =
                         [&](actor& self, context& ctx) {
                           tick(self, ctx);
                           ctx.send(id(ctx.random().below(128U)), 10, signal{});
                         }};
  std::array<lookback::statistics, 2> totals;
  for (const bool ignored : {false, true}) {
    on_ranks(2, [&](const communicator& world) {
      auto sim = make(world, 128, lines, {.protocol = protocol::optimistic, .ignore_windows = ignored});
      sim.run_until(150);
      totals[ignored ? 1 : 0] = sim.statistics();
    });
  }
  CHECK(totals[0].digest == totals[1].digest);
  CHECK(totals[0].rounds < 2 * totals[1].rounds);
}

TEST_CASE("a distribution refuses parameters that have no meaning", "[engine]") {
  lookback::random_stream random{1};
  CHECK_ERROR(random.exponential(-1), "exponential(-1) needs a mean of zero or more");
  CHECK_ERROR(random.exponential(NAN), "exponential(nan)");
  CHECK_ERROR(random.normal(0, -1), "normal(0, -1)");
  CHECK_ERROR(random.normal(NAN, 1), "normal(nan, 1)");
  CHECK_ERROR(random.uniform(2, 1), "uniform(2, 1)");
  CHECK_ERROR(random.uniform(0, INFINITY), "uniform(0, inf)");
  CHECK_ERROR(random.bernoulli(1.5), "bernoulli(1.5) needs a probability");
  CHECK_ERROR(random.bernoulli(NAN), "bernoulli(nan)");
  CHECK(random.exponential(0) == 0);
  CHECK(random.bernoulli(std::nextafter(1.0, 2.0)));
}

TEST_CASE("a handler's exception names the types of the process and of the event", "[engine]") {
  const script lines{.on_parcel = [](actor&, const parcel&, context&) { throw std::runtime_error{"torn"}; }};
  on_ranks(2, [&](const communicator& world) {
    auto sim = make(world, 3, lines);
    sim.inject(id(2), 1, parcel{});
    CHECK_ERROR(sim.run_until(2),
                "process 2 at time 1: torn [test::scripted::actor with index 2, handling a "
                "test::scripted::parcel from process 2]");
  });
}

}  // namespace
}  // namespace test::scripted
