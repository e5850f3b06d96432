// Messages between scripts, their look-back, and all that can go wrong in one.

#include <memory>

#include "support/stage.hpp"

namespace test::stage {
namespace {

using lookback::communicator;
using lookback::forever;
using lookback::process_id;
using lookback::protocol;

constexpr process_id first{0};
constexpr process_id second{1};

/// Runs some players to the end on every world and under every protocol.
void expect_everywhere(int players, const part& plays, const std::string& expected) {
  on_every_world([&](const communicator& world) {
    for (const protocol chosen : all_protocols) {
      performance run{world, players, plays, {.protocol = chosen, .quiet = true}};
      run.sim.run_until(forever<>);
      CHECK(run.said == (world.rank() == 0 ? expected : ""));
    }
  });
}

TEST_CASE("a named receive goes by the order of sending, and one from anyone by time", "[ranks]") {
  const auto plays = [](context& ctx) -> script {
    if (ctx.self() == second) {
      for (const int delay : {5, 1, 9, 7, 30}) ctx.send(first, delay, note{delay});
      co_return;
    }
    for (int named = 0; named < 2; ++named) say(ctx, (co_await ctx.receive<note>(second)).value);
    for (int any = 0; any < 2; ++any) say(ctx, (co_await ctx.receive<note>()).value);
    CHECK(ctx.sender() == second);
    const auto late = co_await ctx.within(21, ctx.receive<note>());
    CHECK(!late);  // a timeout precedes the messages of its time
    say(ctx, (co_await ctx.within(0, ctx.receive<note>()))->value);
  };
  expect_everywhere(2, plays, "5 5\n5 1\n7 7\n9 9\n30 30\n");
}

TEST_CASE("scripts that name their senders need no rounds to go on", "[scripts]") {
  const auto plays = [](context& ctx) -> script {
    const process_id other = ctx.self() == first ? second : first;
    for (int step = 0; step < 20'000; ++step) {
      co_await ctx.hold(ctx.random().exponential());
      if (ctx.self() == first) {
        ctx.send(other, 0, note{step});
      } else if ((co_await ctx.receive<note>(other)).value != step) {
        say(ctx, "out of order");
      }
    }
  };
  std::array<lookback::statistics, 2> totals;
  for (const bool ignored : {false, true}) {
    on_ranks(2, [&](const communicator& world) {
      performance run{world, 2, plays, {.ignore_windows = ignored, .quiet = true}};
      run.sim.run_until(forever<>);
      totals[ignored ? 1 : 0] = run.sim.statistics();
      CHECK(run.said.empty());
    });
  }
  CHECK(totals[0].digest == totals[1].digest);
  CHECK(20 * totals[0].rounds < totals[1].rounds);
}

TEST_CASE("a producer does not get far ahead of a slow consumer", "[scripts]") {
  const auto plays = [](context& ctx) -> script {
    for (std::int64_t step = 0;; ++step) {
      co_await ctx.hold(ctx.self() == first ? 100 : 1);
      if (ctx.self() == first) ctx.send(second, 0, note{});
      if (ctx.self() == second && step % 100 == 99) co_await ctx.receive<note>(first);
    }
  };
  for (const int ranks : {1, 2}) {
    on_ranks(ranks, [&](const communicator& world) {
      performance run{world, 2, plays};
      run.sim.run_until(5e6);
      CHECK(run.sim.statistics().peak_memory < 1'200'000);  // all 50,000 messages would take 2.8 MB
    });
  }
}

TEST_CASE("one process serves thousands of senders and scripts", "[scripts]") {
  constexpr int senders = 3000;
  const auto plays = [](context& ctx) -> script {
    if (ctx.self() != first) {
      for (int sent = 0; sent < 2; ++sent)
        ctx.send(first, ctx.random().uniform(), note{static_cast<int>(ctx.self())});
      co_return;
    }
    int sum = 0;
    for (int index = 1; index <= senders; ++index)
      ctx.spawn([&, index]() -> script {
        sum += (co_await ctx.receive<note>(ctx.processes()[index])).value == index;
      });
    for (int index = 1; index <= senders; ++index) sum += (co_await ctx.receive<note>()).value > 0;
    co_await ctx.hold(2 - ctx.now());
    say(ctx, sum);
  };
  on_ranks(3, [&](const communicator& world) {
    performance run{world, senders + 1, plays};
    run.sim.run_until(forever<>);
    if (world.rank() == 0) CHECK(run.said == "2 6000\n");
  });
}

TEST_CASE("scripts that can never go on are reported, and an injection can still wake them", "[ranks]") {
  const auto plays = [](context& ctx) -> script {
    if (ctx.self() == first) {
      lookback::resource desk;
      const auto held = co_await desk.acquire();
      co_await lookback::any_of(desk.acquire(), ctx.receive<std::string>());
    } else if (ctx.self() == second) {
      co_await ctx.receive<note>(second);
    } else {
      ctx.daemon();
      co_await ctx.hold(forever<>);
    }
  };
  on_every_world([&](const communicator& world) {
    performance run{world, 3, plays};
    const std::string report = error_of([&] { run.sim.run_until(10); });
    CHECK(report.starts_with("no event is left, but 2 scripts are still waiting"));
    CHECK(report.contains(
        "process 0 [test::stage::player with index 0] waits for a resource with no unit free or a std::"));
    CHECK(report.contains(
        "process 1 [test::stage::player with index 1] waits for a test::stage::note from process 1\n"));
    run.sim.inject(first, 11, std::string{"go"});
    run.sim.inject(second, 12, note{});
    CHECK(run.sim.run_until(forever<>));
  });
}

TEST_CASE("of the scripts that throw, the earliest is raised, however far others have run", "[ranks]") {
  const auto plays = [](context& ctx) -> script {
    while (ctx.self() == first) co_await ctx.hold(1);
    co_await ctx.within(100 - static_cast<int>(ctx.self()), ctx.receive<note>());
    ctx.spawn([]() -> script {
      throw std::runtime_error{"torn"};
      co_return;
    });
  };
  on_every_world([&](const communicator& world) {
    performance run{world, 5, plays};
    CHECK_ERROR(run.sim.run_until(forever<>),
                "process 4 at time 96: torn [test::stage::player with index 4, in a script]");
  });
}

lookback::script_of<int> descend(context& ctx, int levels, std::shared_ptr<int> held) {
  if (levels > 0) co_return 1 + co_await descend(ctx, levels - 1, held);
  co_await ctx.hold(5);
  co_return 0;
}

TEST_CASE("frames are freed when a run ends early, however deep they are nested", "[scripts]") {
  const auto held = std::make_shared<int>();
  const auto plays = [&](context& ctx) -> script {
    lookback::resource desk;
    const auto use = [&](std::shared_ptr<int> own) -> script {
      const auto turn = co_await desk.acquire();
      co_await descend(ctx, 1, own);
    };
    const auto users = lookback::all_of(ctx.spawn(use(held)), ctx.spawn(use(held)));
    say(ctx, co_await descend(ctx, 100'000, held));
    co_await users;
  };
  on_ranks(1, [&](const communicator& world) {
    performance run{world, 1, plays};
    run.sim.run_until(1);
    CHECK(held.use_count() > 100'000);
  });
  CHECK(held.use_count() == 1);
  CHECK(trace_of(plays) == "5 100000\n");
}

TEST_CASE("destructors in frames may use their process when a run ends early", "[ranks]") {
  struct on_leaving {
    std::function<void()> does;
    ~on_leaving() { does(); }
  };
  int left = 0;
  const auto plays = [&](context& ctx) -> script {
    lookback::store<int> tools;
    lookback::condition done;
    const auto taker = ctx.spawn([&]() -> script { say(ctx, co_await tools.get()); });
    const auto user = ctx.spawn([&]() -> script {
      const on_leaving last{[&] {
        left += tools.try_put(1) && taker.interrupt() ? 1 : 0;
        done.notify_all();
        for (const process_id to : {first, second}) ctx.send(to, 1, std::string(100, 'x'));
      }};
      co_await lookback::any_of(ctx.hold(10), ctx.receive<std::string>());
    });
    co_await lookback::any_of(done.wait(), ctx.receive<std::string>());
  };
  for (const int ranks : {1, 2}) {
    on_ranks(ranks, [&](const communicator& world) {
      performance run{world, 2, plays};
      run.sim.run_until(5);
    });
  }
  CHECK(left == 4);
}

TEST_CASE("a script that adopts a guard is the one that a pre-emption interrupts", "[scripts]") {
  const auto plays = [](context& ctx) -> script {
    lookback::resource desk;
    const auto use = [&](lookback::resource::guard handed) -> script {
      handed.adopt();
      say(ctx, (co_await ctx.work(10)).value_or(0));
    };
    ctx.spawn(use(co_await desk.acquire(lookback::priority{2})));
    co_await ctx.hold(3);
    const auto taken = co_await desk.preempt(lookback::priority{1});
    co_await ctx.hold(1);
  };
  CHECK(trace_of(plays) == "3 7\n");
}

struct sleeper {
  static script run(auto& ctx) { co_await ctx.hold(100); }
};

struct listener {
  static void handle(note /*got*/, auto& /*ctx*/) {}
};

TEST_CASE("a run ends at its latest step, even if a handler's event was taken after that", "[scripts]") {
  on_ranks(1, [](const communicator& world) {
    lookback::simulation<lookback::one_of<sleeper, listener>, note> sim{world};
    sim.add(1, [](auto) { return sleeper{}; });
    sim.add(1, [](auto) { return listener{}; });
    sim.inject(second, 5, note{});
    sim.run_until(forever<>);
    CHECK(sim.now() == std::nextafter(100.0, 101.0));
  });
}

TEST_CASE("an exception passes up through nested scripts", "[scripts]") {
  const auto plays = [](context& ctx) -> script {
    const auto inner = ctx.spawn([&]() -> script {
      try {
        co_await descend(ctx, 3, {});
      } catch (const lookback::interruption& caught) {
        say(ctx, caught.cause());
      }
    });
    co_await ctx.hold(1);
    CHECK(inner.interrupt("stop"));
    co_await inner;
    CHECK(!inner.interrupt());
  };
  CHECK(trace_of(plays) == "1 stop\n");
}

TEST_CASE("a condition is tested again after each notification", "[scripts]") {
  const auto plays = [](context& ctx) -> script {
    lookback::condition changed;
    int stock = 0;
    const auto buyer = ctx.spawn([&]() -> script {
      co_await changed.until([&] { return stock >= 3; });
      say(ctx, stock);
    });
    while (!buyer.ended()) {
      co_await ctx.hold(1);
      ++stock;
      changed.notify_one();
    }
  };
  CHECK(trace_of(plays) == "3 3\n");
}

TEST_CASE("misuse within a script is an error that names it", "[scripts]") {
  const auto refused = [](const std::string& cause, const part& plays) {
    CHECK_ERROR(trace_of(plays), cause);
  };
  CHECK_ERROR(lookback::resource{0}, "a resource needs a positive capacity, not 0");
  CHECK_ERROR(lookback::store<int>{-1}, "a store needs a positive capacity, not -1");
  CHECK_ERROR((lookback::level<int>{5, 6}), "a level with capacity 5 can never start with the amount 6");
  CHECK_ERROR(lookback::condition{}.notify_all(),
              "a condition can be used only within a process that has scripts");
  refused("a resource is released that is not held", [](context&) -> script {
    lookback::resource desk;
    auto turn = co_await desk.acquire();
    turn.release();
    turn.release();
  });
  refused("a resource cannot be copied or moved once it is in use", [](context&) -> script {
    std::vector<lookback::resource> desks(1);
    const auto turn = co_await desks[0].acquire();
    desks.resize(100);
  });
  refused("can never give the amount 6", [](context&) -> script { co_await lookback::level<int>{5}.get(6); });
  refused("the length of a hold -1 is negative", [](context& ctx) -> script { co_await ctx.hold(-1); });
  refused("from the unknown process 1", [](context& ctx) -> script { co_await ctx.receive<note>(second); });
  refused("interrupted (why) and does not catch", [](context& ctx) -> script {
    co_return void(ctx.spawn([&]() -> script { co_await ctx.hold(1); }).interrupt("why"));
  });
  refused("waits for something that has been destroyed", [](context& ctx) -> script {
    lookback::store<int> shelf;
    ctx.spawn([&]() -> script { co_await shelf.get(); });
    co_await ctx.hold(1);
  });
  refused("a chain of zero-delay events has passed", [](context& ctx) -> script {
    while (true) co_await ctx.within(0, ctx.receive<note>());
  });
  on_ranks(1, [](const communicator& world) {
    lookback::resource shared;
    performance run{world, 2, [&](context&) -> script { std::ignore = co_await shared.acquire(); }};
    CHECK_ERROR(run.sim.run_until(1), "a resource is used by two processes");
  });
}

}  // namespace
}  // namespace test::stage
