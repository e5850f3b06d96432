#include <lookback/partition/metis.hpp>

#include "support/harness.hpp"
#include "support/scripted.hpp"

namespace test::scripted {
namespace {

using lookback::communicator;
using lookback::partition;
using lookback::protocol;

struct recording {
  explicit recording(const communicator& world, const lookback::options<>& options = {})
      : sim{make(world, 20, lines, options)} {
    sim.on_output([this](const std::string& line) { output += line + '\n'; });
  }

  std::tuple<std::uint64_t, std::int64_t, std::string> outcome() const {
    return {sim.statistics().digest, total_count(sim), output};
  }

  script lines = gossip();
  simulation sim;
  std::string output;
};

TEST_CASE("eight simultaneous senders arrive in one order under any partition", "[ranks]") {
  const script lines{.start = [](actor&, context& ctx) {
    if (ctx.self() != id(8)) ctx.send_at(id(8), 1, signal{static_cast<std::int64_t>(index(ctx.self()))});
  }};
  std::vector<std::int64_t> expected;
  on_ranks(1, [&](const communicator& world) {
    auto sim = make(world, 9, lines);
    sim.run_until(2);
    expected = all_seen(sim);
  });
  REQUIRE(expected.size() == 8);
  lookback::topology star{std::vector<double>(9, 1), {}};
  for (std::uint32_t sender = 0; sender < 8; ++sender) star.links.push_back({sender, 8});
  on_every_world([&](const communicator& world) {
    const auto reversed =
        partition::from([&](std::uint64_t item) { return static_cast<int>(8 - item) % world.size(); });
    for (const partition& where : {partition::block(), partition::cyclic(), reversed,
                                   partition::table(lookback::metis_parts(star, world.size()))}) {
      auto sim = make(world, 9, lines, {.protocol = protocol::optimistic, .partition = where});
      sim.run_until(2);
      CHECK(all_seen(sim) == expected);
    }
  });
}

TEST_CASE("ties go to wake-ups, then by depth, priority and order of sending", "[engine]") {
  const script lines{.start =
                         [](actor& self, context& ctx) {
                           self.timer = 1;
                           ctx.send(id(0), 1, signal{3});
                           ctx.send(id(0), 1, signal{4});
                           ctx.send(id(0), 1, signal{5}, lookback::priority{1});
                           ctx.send(id(0), 1, signal{2}, lookback::priority{-1});
                         },
                     .wake =
                         [](actor& self, context& ctx) {
                           self.timer.reset();
                           self.seen.push_back(1);
                           ctx.send(id(0), 0, signal{6}, lookback::priority{-9});
                         }};
  on_ranks(1, [&](const communicator& world) {
    auto sim = make(world, 1, lines);
    sim.run_until(2);
    CHECK(all_seen(sim) == std::vector<std::int64_t>{1, 2, 3, 4, 5, 6});
  });
}

TEST_CASE("a run to T is a prefix of a run to 2T, and short runs add up to a long one", "[ranks]") {
  on_every_world([](const communicator& world) {
    recording whole{world, {.protocol = protocol::sequential}};
    whole.sim.inject(id(3), 12, signal{5});
    whole.sim.run_until(20);
    for (const protocol chosen : parallel_protocols) {
      recording pieces{world, {.protocol = chosen}};
      for (int end = 0; end <= 20; ++end) {
        pieces.sim.run_until(end);
        CHECK(whole.output.starts_with(pieces.output));
        if (end == 12) pieces.sim.inject(id(3), 12, signal{5});
      }
      CHECK(pieces.outcome() == whole.outcome());
    }
    CHECK(whole.output.empty() == (world.rank() != 0));
  });
}

TEST_CASE("a stop condition ends every run at the same time", "[ranks]") {
  on_every_world([](const communicator& world) {
    for (const protocol chosen : all_protocols) {
      recording run{world, {.protocol = chosen}};
      run.sim.stop_when(2.5, [&] { return run.sim.statistics().events_committed > 130; });
      CHECK_FALSE(run.sim.run_until(lookback::forever<>));
      CHECK(run.sim.now() == 7.5);
      recording plain{world};
      plain.sim.run_until(7.5);
      CHECK(run.outcome() == plain.outcome());
    }
  });
}

TEST_CASE("a cancelled timer does not prolong an endless run", "[ranks]") {
  const script lines{.start =
                         [](actor& self, context& ctx) {
                           self.timer = 100;
                           ctx.send(ctx.self(), 1, signal{});
                         },
                     .on_signal = [](actor& self, const signal&, context&) { self.timer.reset(); }};
  on_every_world([&](const communicator& world) {
    for (const protocol chosen : all_protocols) {
      auto sim = make(world, 3, lines, {.protocol = chosen});
      int tests = 0;
      sim.stop_when(10, [&] { return ++tests == 5; });
      CHECK(sim.run_until(lookback::forever<>));
      CHECK(tests == 1);
    }
  });
}

TEST_CASE("what is due at forever does not prolong an endless run", "[engine]") {
  const script lines{.start = [](actor& self, context& ctx) {
    self.timer = lookback::forever<>;
    ctx.send(ctx.self(), lookback::forever<>, signal{});
    ctx.send(ctx.self(), 15, signal{});
  }};
  on_ranks(2, [&](const communicator& world) {
    auto sim = make(world, 3, lines);
    int tests = 0;
    sim.stop_when(10, [&] { return ++tests == 5; });
    CHECK(sim.run_until(lookback::forever<>));
    CHECK(tests == 2);
  });
}

TEST_CASE("100 simulations run in one process, at once and in turn", "[ranks]") {
  on_every_world([](const communicator& world) {
    std::deque<recording> all;
    for (int made = 0; made < 50; ++made) all.emplace_back(world);
    for (const int end : {1, 2}) {
      for (recording& each : all) each.sim.run_until(end);
    }
    for (const recording& each : all) {
      recording later{world};
      later.sim.run_until(2);
      CHECK(later.outcome() == each.outcome());
    }
  });
}

TEST_CASE("a simulation may have no processes, or no events", "[ranks]") {
  const script lines;
  on_every_world([&](const communicator& world) {
    for (const protocol chosen : all_protocols) {
      for (const std::size_t actors : {0U, 4U}) {
        auto sim = make(world, actors, lines, {.protocol = chosen});
        sim.stop_when(1, [] { return false; });
        CHECK(sim.run_until(lookback::forever<>));
        CHECK(sim.statistics().events_committed == 0);
        CHECK(total_count(sim) == 0);
      }
    }
  });
}

TEST_CASE("a floating-point reduction has the same bits on any rank count", "[ranks]") {
  const script lines{.start = [](actor& self, context& ctx) {
    self.as_of = ctx.random().normal() * std::exp(20 * ctx.random().uniform());
  }};
  const auto sum = [&](const communicator& world, const partition& where) {
    auto sim = make(world, 1001, lines, {.partition = where});
    sim.run_until(0);
    return sim.reduce(0.0, [](const actor& each) { return *each.as_of; });
  };
  double expected = 0;
  on_ranks(1, [&](const communicator& world) { expected = sum(world, partition::block()); });
  on_every_world([&](const communicator& world) {
    CHECK(sum(world, partition::block()) == expected);
    CHECK(sum(world, partition::cyclic()) == expected);
  });
}

TEST_CASE("a reduction that throws on some ranks throws on all", "[ranks]") {
  const script lines;
  on_every_world([&](const communicator& world) {
    for (const partition& where : {partition::block(), partition::cyclic()}) {
      const auto sim = make(world, 15, lines, {.partition = where});
      for (int limit = 2; limit <= 15; ++limit) {
        const auto one = [](const actor&) { return 1; };
        CHECK_ERROR(sim.reduce(0, one, sum_below{limit}), "too large");
      }
      CHECK(total_count(sim) == 0);
    }
  });
}

}  // namespace
}  // namespace test::scripted
