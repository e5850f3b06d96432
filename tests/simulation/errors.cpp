#include <cmath>

#include "support/harness.hpp"
#include "support/scripted.hpp"

namespace test::scripted {
namespace {

using lookback::communicator;
using lookback::protocol;

TEST_CASE("a bad send is one error on every rank, under every protocol", "[ranks]") {
  const std::vector<std::pair<std::function<void(actor&, context&)>, std::string>> faults{
      {[](actor&, context& ctx) { ctx.send(id(0), -1, signal{}); },
       "process 2 at time 1: the delay -1 is negative"},
      {[](actor&, context& ctx) { ctx.send(id(0), NAN, signal{}); },
       "the delay nan is negative or not a number"},
      {[](actor&, context& ctx) { ctx.send_at(id(2), 0.5, signal{}); }, "sent to the past time 0.5"},
      {[](actor&, context& ctx) { ctx.send(id(3), 1, signal{}); }, "unknown process 3: there are 3"},
      {[](actor&, context& ctx) { ctx.send(id(1), 0.125, signal{}); },
       "delay 0.125, below the lookahead 0.25"},
      {[](actor&, context& ctx) { ctx.send(id(0), 1, signal{0, -2}); },
       "process 0 at time 2: the window -2 is negative"},
      {[](actor&, context& ctx) { ctx.send(id(0), 1, signal{0, NAN}); }, "the window nan"},
      {[](actor&, context& ctx) { ctx.send(id(0), 1, signal{}, lookback::priority{5000}); },
       "the priority 5000"},
      {[](actor& self, context&) { self.timer = 0.5; }, "gives the past time 0.5"},
      {[](actor& self, context&) { self.timer = 2, self.as_of = 3; }, "as_of must not be later"},
      {[](actor&, context&) { throw 5; }, "not a std::exception"}};
  on_every_world([&](const communicator& world) {
    for (const auto& fault : faults) {
      const script lines{.on_signal = [&](actor& self, const signal& got, context& ctx) {
        if (got.value == 1) fault.first(self, ctx);
      }};
      for (const protocol chosen : all_protocols) {
        auto sim = make(world, 3, lines, {.protocol = chosen, .lookahead = 0.25});
        sim.inject(id(2), 1, signal{1});
        CHECK_ERROR(sim.run_until(10), fault.second);
        CHECK_ERROR(sim.run_until(20), "the simulation has failed");
      }
    }
  });
}

TEST_CASE("speculation that resumes after an exception reaches no rank that still commits", "[engine]") {
  const auto pass_on = [](context& ctx) {
    const double window = ctx.random().bernoulli(0.3) ? lookback::forever<> : 0;
    const double delay = ctx.random().exponential();
    ctx.send(id(ctx.random().below(16U)), delay, signal{0, window});
  };
  const script lines{.start =
                         [&](actor&, context& ctx) {
                           for (int sent = 0; sent < 8; ++sent) pass_on(ctx);
                         },
                     .on_signal =
                         [&](actor&, const signal&, context& ctx) {
                           if (ctx.now() > 0.5 && ctx.random().bernoulli(0.01))
                             throw std::runtime_error{"worn out"};
                           pass_on(ctx);
                         }};
  std::uint64_t seed = 0;
  const auto program = [&](const communicator& world) {
    CHECK_ERROR(make(world, 16, lines, {.protocol = protocol::optimistic, .seed = seed}).run_until(100),
                "worn out");
  };
  for (; seed < 60; ++seed) on_ranks(5, program, seed);
}

TEST_CASE("a later event that cancels a timer does not hide the exception of its wake-up", "[ranks]") {
  const script lines{.start =
                         [](actor& self, context& ctx) {
                           // The other process holds GVT back meanwhile.
                           for (int sent = 0; sent < 500; ++sent)
                             ctx.send(id(1), ctx.random().uniform(), signal{});
                           if (ctx.self() == id(1)) return;
                           self.timer = 1;
                           ctx.send(ctx.self(), 2, signal{});
                         },
                     .on_signal = [](actor& self, const signal&, context&) { self.timer.reset(); },
                     .wake = [](actor&, context&) { throw std::runtime_error{"timed out"}; }};
  on_every_world([&](const communicator& world) {
    for (const protocol chosen : all_protocols) {
      CHECK_ERROR(make(world, 2, lines, {.protocol = chosen, .horizon = 10}).run_until(5),
                  "process 0 at time 1: timed out");
    }
  });
}

TEST_CASE("bad settings are refused on every rank", "[ranks]") {
  const script lines;
  on_every_world([&](const communicator& world) {
    CHECK_ERROR(make(world, 3, lines, {.lookahead = -1}), "the lookahead -1");
    CHECK_ERROR(make(world, 3, lines, {.horizon = NAN}), "the horizon nan");
    CHECK_ERROR(make(world, 3, lines).run_until(NAN), "the end nan");
    CHECK_ERROR(make(world, std::size_t{1} << 32, lines), "passes the limit of 4294967294");
    CHECK_ERROR(make(world, 3, lines,
                     {.protocol = protocol::optimistic, .partition = lookback::partition::table({0, 0, 9})}),
                "puts item 2 on rank 9");
    auto sim = make(world, 3, lines);
    sim.run_until(5);
    CHECK_ERROR(sim.run_until(4), "the end 4 is before time 5");
    CHECK_ERROR(sim.inject(id(0), 4, signal{}), "an event at time 4 is before time 5");
    CHECK_ERROR(sim.add(1, [&](std::size_t) { return actor{&lines}; }), "before the first run");
    auto busy = make(world, 3, lines);
    busy.stop_when(1, [&] { return busy.inject(id(0), 7, signal{}), false; });
    CHECK_ERROR(busy.run_until(10), "is running");
    if (world.size() == 1) return;

    const auto own = static_cast<std::size_t>(world.rank());
    CHECK_ERROR(make(world, 3, lines, {.seed = own}), "ranks disagree on the options");
    CHECK_ERROR(make(world, 3 + own, lines), "ranks disagree on the processes");
    CHECK_ERROR(make(world, 3, lines).run_until(own), "ranks disagree on the run: rank 0 has 'end 0,");
    CHECK_ERROR(make(world, 3, lines, {.partition = lookback::partition::table({world.rank(), 0, 0})}),
                "ranks disagree on the partition");
    const auto fickle = lookback::partition::from(
        [calls = std::make_shared<int>()](std::uint64_t) { return (*calls)++ % 2; });
    CHECK_ERROR(make(world, 3, lines, {.partition = fickle}), "make it a pure function");
    sim.inject(id(0), 6 + own, signal{});
    CHECK_ERROR(sim.run_until(10), "ranks disagree on the run");
  });
}

TEST_CASE("processes that could not all be made are not there", "[ranks]") {
  const script lines;
  on_every_world([&](const communicator& world) {
    simulation sim{world};
    const auto all_but_the_last = [&](std::size_t index) {
      if (index == 9) lookback::detail::fail("no such actor");
      return actor{.lines = &lines, .count = 1};
    };
    CHECK_ERROR(sim.add(10, all_but_the_last), "no such actor");
    CHECK(total_count(sim) == 0);
    CHECK_ERROR(sim.run_until(1), "the simulation has failed");
  });
}

TEST_CASE("of many final errors, every run raises the one with the least key", "[ranks]") {
  script lines = gossip();
  lines.on_signal = [normal = lines.on_signal](actor& self, const signal& got, context& ctx) {
    if (ctx.now() > 5 && self.count % 3 == 0) throw std::runtime_error{"count " + std::to_string(self.count)};
    normal(self, got, ctx);
  };
  const auto run = [&](const communicator& world, protocol chosen) {
    auto sim = make(world, 40, lines, {.protocol = chosen});
    std::string output;
    sim.on_output([&](const std::string& line) { output += line; });
    const std::string message = error_of([&] { sim.run_until(100); });
    return std::pair{message, output};
  };
  std::pair<std::string, std::string> expected;
  on_ranks(1, [&](const communicator& world) { expected = run(world, protocol::sequential); });
  REQUIRE(contains(expected.first, ": count "));
  on_every_world([&](const communicator& world) {
    for (const protocol chosen : all_protocols) {
      const auto found = run(world, chosen);
      CHECK(found.first == expected.first);
      if (world.rank() == 0) CHECK(found.second == expected.second);
    }
  });
}

TEST_CASE("an error in start names the first process", "[ranks]") {
  const script lines{.start = [](actor&, context& ctx) {
    if (index(ctx.self()) >= 4) throw std::runtime_error{"no"};
  }};
  on_every_world([&](const communicator& world) {
    CHECK_ERROR(make(world, 9, lines, {.partition = lookback::partition::cyclic()}).run_until(1),
                "process 4 at time 0: no");
  });
}

TEST_CASE("a throw on a state that never really occurs is harmless", "[engine]") {
  int throws = 0;
  const script lines{.on_signal = [&](actor& self, const signal& got, context& ctx) {
    if (ctx.self() == id(0)) return ctx.send(id(got.value < 2000 ? 0 : 1), 0.001, signal{got.value + 1});
    if (ctx.now() == 5 && ++self.count != 2) {
      ctx.send(id(1), 1, signal{});
      ++throws;
      throw std::logic_error{"the message from process 0 has not come"};
    }
    if (ctx.now() < 5) ++self.count;
  }};
  on_ranks(2, [&](const communicator& world) {
    auto sim = make(world, 2, lines, {.protocol = protocol::optimistic, .horizon = 10});
    sim.inject(id(0), 0, signal{});
    sim.inject(id(1), 5, signal{});
    sim.run_until(10);
    CHECK(total_count(sim) == 2);
    CHECK(sim.statistics().events_committed == 2003);
  });
  CHECK(throws > 0);
}

TEST_CASE("a send that a throw has taken back holds up no event", "[engine]") {
  int tries = 0;
  const script lines{.on_signal = [&](actor&, const signal& got, context& ctx) {
    if (got.window == 0 || ++tries > 100) return;
    ctx.send(ctx.self(), 0, signal{});
    throw std::runtime_error{"always"};
  }};
  const lookback::network_options steady{.event_cost = std::chrono::microseconds{100},
                                         .stall_probability = 0};
  lookback::simulate_network(steady, [&](const communicator& world) {
    auto sim = make(world, 2, lines, {.protocol = protocol::optimistic});
    sim.inject(id(0), 1, signal{}, lookback::priority{-1});
    sim.inject(id(0), 1, signal{.window = 0.5});
    CHECK_ERROR(sim.run_until(10), "process 0 at time 1: always");
  });
}

TEST_CASE("an endless zero-delay loop is named", "[engine]") {
  const script lines{
      .on_signal = [](actor&, const signal& got, context& ctx) { ctx.send(ctx.self(), 0, got); }};
  on_ranks(1, [&](const communicator& world) {
    auto sim = make(world, 1, lines);
    sim.inject(id(0), 3, signal{});
    CHECK_ERROR(sim.run_until(4),
                "process 0 at time 3: a chain of zero-delay events has passed the limit of 1000000");
  });
}

}  // namespace
}  // namespace test::scripted
