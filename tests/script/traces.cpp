// Small models with fixed times and many ties. The expected traces were recorded from the same models in
// SimPy 3.0.

#include <map>

#include "support/stage.hpp"

namespace test::stage {
namespace {

using lookback::priority;

/// Runs `each(number, values...)` as a script for every row, and waits for all of them.
template <std::size_t Columns>
script for_each_row(context& ctx, std::vector<std::array<int, Columns>> rows, auto each) {
  std::vector<lookback::script_handle> started;
  started.reserve(rows.size());
  for (const auto& row : rows)
    started.push_back(ctx.spawn(
        std::apply([&](auto... values) { return each(static_cast<int>(started.size()), values...); }, row)));
  for (const auto& handle : started) co_await handle;
}

script car_wash(context& ctx) {
  lookback::resource lanes{2};
  co_await for_each_row<2>(ctx, {{0, 5}, {0, 5}, {0, 2}, {5, 3}, {5, 0}, {7, 1}, {8, 4}},
                           [&](int car, int at, int wash) -> script {
                             co_await ctx.hold(at);
                             say(ctx, car, " arrives");
                             const auto lane = co_await lanes.acquire();
                             say(ctx, car, " enters");
                             co_await ctx.hold(wash);
                             say(ctx, car, " leaves");
                           });
}

script priorities(context& ctx) {
  lookback::resource desk;
  co_await for_each_row<2>(ctx, {{0, 5}, {1, 3}, {1, 1}, {2, 1}, {3, 0}, {6, -1}, {6, 4}},
                           [&](int user, int at, int order) -> script {
                             co_await ctx.hold(at);
                             auto turn = co_await desk.acquire(priority{order});
                             say(ctx, user, " is served");
                             co_await ctx.hold(3);
                             turn.release();
                             say(ctx, user, " is done");
                           });
}

script preemption(context& ctx) {
  lookback::resource machines{2};
  const auto use = [&](int user, int at, int order, double left, int preempts) -> script {
    for (co_await ctx.hold(at);;) {
      const auto unit =
          co_await (preempts != 0 ? machines.preempt(priority{order}) : machines.acquire(priority{order}));
      say(ctx, user, " begins");
      const auto rest = co_await ctx.work(left);
      CHECK(unit.preempted() == rest.has_value());
      if (!rest) break;
      say(ctx, user, " is pre-empted with ", left = *rest, " left");
    }
    say(ctx, user, " is done");
  };
  co_await for_each_row<4>(ctx,
                           {{0, 3, 10, 1},
                            {1, 3, 10, 1},
                            {2, 1, 4, 1},
                            {3, 0, 2, 1},
                            {4, 2, 3, 0},
                            {4, 1, 1, 1},
                            {12, 0, 2, 0},
                            {11, 1, 2, 1}},
                           use);
}

script reneging(context& ctx) {
  lookback::resource counter;
  const auto visit = [&](int customer, int at, int patience, int service) -> script {
    co_await ctx.hold(at);
    const auto turn = co_await ctx.within(patience, counter.acquire());
    if (!turn) co_return say(ctx, customer, " reneges");
    say(ctx, customer, " is served");
    co_await ctx.hold(service);
    say(ctx, customer, " leaves");
  };
  co_await for_each_row<3>(
      ctx, {{0, 0, 6}, {1, 2, 1}, {1, 9, 3}, {2, 1, 1}, {3, 0, 1}, {4, 8, 2}, {9, 1, 5}, {11, 4, 1}}, visit);
}

script any_and_all(context& ctx) {
  const auto job = [&](int number, int length) -> script {
    co_await ctx.hold(length);
    say(ctx, number, " ends");
  };
  const auto boss = ctx.spawn([&]() -> script {
    const auto a = ctx.spawn(job(0, 4)), b = ctx.spawn(job(1, 2)), c = ctx.spawn(job(2, 4));
    say(ctx, "first is ", (co_await lookback::any_of(a, b)).index());
    const bool in_time = co_await ctx.within(1, c);
    say(ctx, in_time ? "2 is in time" : "2 is late");
    co_await lookback::all_of(a, c, ctx.hold(1));
    say(ctx, "all have ended");
    co_await a;
    say(ctx, "0 had ended");
  });
  ctx.spawn([&]() -> script {
    for (int beat = 0; beat < 4; ++beat) {
      co_await ctx.hold(1);
      say(ctx, "tick");
      co_await ctx.hold(0);
      say(ctx, "tock");
    }
  });
  co_await boss;
}

script bounded_store(context& ctx) {
  lookback::store<int> shelf{2};
  co_await for_each_row<2>(ctx, {{3, 5}, {1, 1}, {2, 2}, {4, 3}}, [&](int, int name, int gap) -> script {
    for (int item = 10 * name; item < 10 * name + 4; ++item) {
      if (name > 2) say(ctx, name, " has got ", co_await shelf.get());
      co_await ctx.hold(gap);
      if (name > 2) continue;
      co_await shelf.put(item);
      say(ctx, name, " has put ", item);
    }
  });
}

script two_stores(context& ctx) {
  lookback::store<int> left, right;
  const auto feed = [&](lookback::store<int>& to, int least, int gap) -> script {
    for (int item = least; item < least + 3; ++item) {
      co_await ctx.hold(gap);
      co_await to.put(item);
    }
  };
  const auto feeders = lookback::all_of(ctx.spawn(feed(left, 0, 5)), ctx.spawn(feed(right, 10, 8)));
  for (int attempt = 0; attempt < 8; ++attempt) {
    const auto got = co_await lookback::any_of(left.get(), right.get(), ctx.hold(4));
    if (got.index() == 0) say(ctx, std::get<0>(got), " from the left");
    if (got.index() == 1) say(ctx, std::get<1>(got), " from the right");
    if (got.index() == 2) say(ctx, "nothing");
  }
  co_await feeders;
}

script fuel_tank(context& ctx) {
  lookback::level<int> tank{100, 40};
  const auto cars =
      ctx.spawn(for_each_row<2>(ctx, {{1, 30}, {2, 50}, {3, 5}, {4, 20}, {13, 60}, {13, 10}, {17, 70}},
                                [&](int car, int at, int litres) -> script {
                                  co_await ctx.hold(at);
                                  co_await tank.get(litres);
                                  say(ctx, car, " has filled up");
                                }));
  co_await ctx.hold(0);  // so that the cars begin first
  for (int trip = 0; trip < 4; ++trip) {
    co_await ctx.hold(4);
    co_await tank.put(70);
    say(ctx, "delivered");
  }
  co_await cars;
}

script interrupts(context& ctx) {
  const auto sleeper = ctx.spawn([&]() -> script {
    for (int nap = 0; nap < 5; ++nap) {
      try {
        co_await ctx.hold(4);
        say(ctx, "wakes by itself");
      } catch (const lookback::interruption& woken) {
        say(ctx, "is woken by ", woken.cause());
      }
    }
  });
  co_await ctx.hold(4);
  sleeper.interrupt("a bell");
  say(ctx, "has rung");
  co_await ctx.hold(1);
  sleeper.interrupt("a knock");
  sleeper.interrupt("a shout");
  say(ctx, "has knocked");
  co_await sleeper;
  say(ctx, "sleeper is up");
}

script signals(context& ctx) {
  lookback::condition green;
  const auto light = ctx.spawn([&]() -> script {
    for (int phase = 0; phase < 3; ++phase) {
      co_await ctx.hold(5);
      green.notify_all();
      say(ctx, "green");
    }
  });
  const auto cross = [&](int walker) -> lookback::script_of<double> {
    co_await green.wait();
    say(ctx, walker, " crosses");
    co_await ctx.hold(walker % 2);
    co_return ctx.now();
  };
  co_await for_each_row<1>(ctx, {{1}, {2}, {5}, {7}, {10}, {10}}, [&](int walker, int at) -> script {
    co_await ctx.hold(at);
    say(ctx, walker, " is across at ", co_await cross(walker));
  });
  co_await light;
}

TEST_CASE("ten models give the traces that they have in SimPy", "[scripts]") {
  const std::map<std::string, part> models{{"car_wash", car_wash},       {"priorities", priorities},
                                           {"preemption", preemption},   {"reneging", reneging},
                                           {"any_and_all", any_and_all}, {"bounded_store", bounded_store},
                                           {"two_stores", two_stores},   {"fuel_tank", fuel_tank},
                                           {"interrupts", interrupts},   {"signals", signals}};
  for (const auto& [name, model] : models) {
    CAPTURE(name);
    const std::string expected = contents_of(LOOKBACK_FIXTURES "/traces/" + name + ".txt");
    REQUIRE(!expected.empty());
    CHECK(trace_of(model) == expected);
    CHECK(trace_of(model, lookback::protocol::sequential) == expected);
  }
}

}  // namespace
}  // namespace test::stage
