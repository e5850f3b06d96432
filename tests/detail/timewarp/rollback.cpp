// Each rule of look-back, traced by hand on one rank whose arrivals the test controls.

#include "support/harness.hpp"
#include "support/scripted.hpp"

namespace test::scripted {
namespace {

using values = std::vector<std::int64_t>;
using event = lookback::detail::event<model>;
using key = lookback::detail::key<double>;

/// Actor 0 gets the test's events and echoes each to actor 1, far in the future.
class rig {
 public:
  explicit rig(const lookback::communicator& world)
      : sim_{make(world, 2, lines, {.protocol = lookback::protocol::optimistic})} {
    lines.on_signal = [this](actor& self, const signal& got, context& ctx) {
      self.seen.insert(std::ranges::upper_bound(self.seen, got.value), got.value);
      if (ctx.self() == id(1)) return;
      calls.push_back(got.value);
      ctx.send_at(id(1), 1000 + ctx.now(), signal{got.value});
      ctx.emit(std::to_string(got.value));
      also(self, got, ctx);
    };
    core().prepare();
  }

  script lines;
  std::function<void(actor&, const signal&, context&)> also = [](actor&, const signal&, context&) {};
  values calls;  ///< of actor 0's handler, replays included

  /// The value is the time, unless it is given.
  event arrive(double time, double window = 0, std::optional<std::int64_t> value = {}) {
    event made{};
    made.time = made.lookback = time;
    made.tie = {0, 0};
    made.order = made.id = 7;
    made.serial = 1'000'000 + ++serial_;
    core().rank.out.values.put(made, signal{value.value_or(static_cast<std::int64_t>(time)), window});
    core().rank.route(made);
    return made;
  }

  void cancel(event sent) {
    sent.anti = true;
    core().rank.route(sent);
  }

  void run(double before = 1000) {
    core().rank.pending.set_limits({key::none(), lookback::forever<>, key::before(before)});
    core().loop.speculation().work(1'000'000);
  }

  values seen_by(std::size_t slot) { return core().rank.processes.of<actor>().slots[slot].state.seen; }

  /// The echoes that were not cancelled.
  values echoes() {
    run(2000);
    return seen_by(1);
  }

  std::string output() {
    std::string standing;
    for (const auto& held : core().rank.out.records) standing += held.cancelled ? "" : held.record + " ";
    return standing;
  }

  const lookback::event_counts& counts() { return core().rank.counts; }
  lookback::detail::engine<model>& core() { return engine_of(sim_); }

 private:
  simulation sim_;
  std::uint64_t serial_ = 0;
};

void trace(const std::function<void(rig&)>& steps) {
  on_ranks(1, [&](const lookback::communicator& world) {
    rig bench{world};
    steps(bench);
  });
}

TEST_CASE("events run in order of look-back time, not of time", "[rules]") {
  trace([](rig& rank) {
    rank.arrive(5);
    rank.arrive(9, 7);
    rank.arrive(7, lookback::forever<>);
    rank.arrive(3);
    rank.run();
    CHECK(rank.calls == values{7, 9, 3, 5});
    CHECK(rank.counts().events_undone == 0);
  });
}

TEST_CASE("an event at or past the end waits, however early its look-back time", "[rules]") {
  trace([](rig& rank) {
    rank.arrive(10, lookback::forever<>);
    rank.arrive(3);
    rank.run(10);
    CHECK(rank.calls == values{3});
    rank.run(11);
    CHECK(rank.calls == values{3, 10});
  });
}

TEST_CASE("a straggler inside a window is absorbed", "[rules]") {
  trace([](rig& rank) {
    rank.arrive(10, 4);
    rank.run();
    rank.arrive(7);
    rank.run();
    CHECK(rank.calls == values{10, 7});
    CHECK(rank.counts().stragglers == 1);
    CHECK(rank.counts().stragglers_absorbed == 1);
    CHECK(rank.counts().events_undone == 0);
  });
}

TEST_CASE("a straggler undoes the event that it violates and spares a later one", "[rules]") {
  trace([](rig& rank) {
    rank.arrive(10);
    rank.run();
    rank.arrive(12, 8);
    rank.run();
    rank.arrive(7);
    rank.run();
    CHECK(rank.calls == values{10, 12, /* replayed */ 12, 7, 10});
    CHECK(rank.seen_by(0) == values{7, 10, 12});
    CHECK(rank.counts().events_undone == 1);
    CHECK(rank.counts().events_replayed == 1);
    CHECK(rank.counts().anti_messages == 1);
    CHECK(rank.output() == "12 7 10 ");
    CHECK(rank.echoes() == values{7, 10, 12});
  });
}

TEST_CASE("a straggler exactly at a look-back time violates", "[rules]") {
  trace([](rig& rank) {
    rank.arrive(10, 4);
    rank.run();
    rank.arrive(std::nextafter(6.0, 7.0), 1, 7);
    rank.run();
    CHECK(rank.counts().events_undone == 0);
    rank.arrive(6);
    rank.run();
    CHECK(rank.counts().events_undone == 1);
    CHECK(rank.calls == values{10, 7, /* replayed */ 7, 6, 10});
  });
}

TEST_CASE("cancelling a handled event undoes it and what depends on it", "[rules]") {
  trace([](rig& rank) {
    const event doomed = rank.arrive(5);
    rank.run();
    rank.arrive(8, 6);
    rank.arrive(9, 4);
    rank.run();
    rank.cancel(doomed);
    rank.run();
    CHECK(rank.calls == values{5, 8, 9, /* replayed */ 8, 9});
    CHECK(rank.seen_by(0) == values{8, 9});
    CHECK(rank.counts().events_undone == 2);
    CHECK(rank.echoes() == values{8, 9});
  });
}

TEST_CASE("of three identical tied events, the middle one is cancelled at each stage", "[rules]") {
  enum class stage { before_handling, during_handling, after_handling, after_being_undone };
  const auto when = GENERATE(stage::before_handling, stage::during_handling, stage::after_handling,
                             stage::after_being_undone);
  trace([&](rig& rank) {
    // A re-executed sender repeats time, depth, priority and id: only the serials tell these apart.
    rank.arrive(5, 0, 1);
    const event middle = rank.arrive(5, 0, 2);
    rank.arrive(5, 0, 3);
    if (when == stage::during_handling) {
      rank.also = [&](actor&, const signal& got, context&) {
        if (got.value == 2) rank.cancel(middle);
      };
    }
    if (when != stage::before_handling) rank.run();
    if (when == stage::after_being_undone) {
      rank.arrive(4, 0, 0);
      rank.run(5);
    }
    if (when != stage::during_handling) rank.cancel(middle);
    rank.run();
    CHECK(rank.seen_by(0) == (when == stage::after_being_undone ? values{0, 1, 3} : values{1, 3}));
    CHECK(rank.echoes() == rank.seen_by(0));
    CHECK((rank.counts().events_undone == 0) == (when == stage::before_handling));
    if (when == stage::after_handling) CHECK(std::ranges::count(rank.calls, 3) == 2);
    if (when == stage::after_handling) CHECK(rank.counts().events_replayed == 0);
  });
}

TEST_CASE("a cancelled timer comes back when its cancellation is undone", "[rules]") {
  trace([](rig& rank) {
    rank.also = [](actor& self, const signal& got, context&) {
      self.timer = got.value == 1 ? std::optional{20.0} : std::nullopt;
    };
    rank.lines.wake = [](actor& self, context&) {
      self.timer.reset();
      self.seen.push_back(20);
    };
    rank.arrive(1);
    const event stop = rank.arrive(5);
    rank.run();
    CHECK(rank.seen_by(0) == values{1, 5});
    rank.cancel(stop);
    rank.run();
    CHECK(rank.seen_by(0) == values{1, 20});
    CHECK(rank.counts().events_undone == 1);
  });
}

TEST_CASE("a wake-up never survives the one that set it", "[rules]") {
  trace([](rig& rank) {
    rank.also = [](actor& self, const signal& got, context&) {
      self.timer = got.value == 1 ? std::optional{10.0} : std::nullopt;
      self.as_of = 6;
    };
    rank.lines.wake = [](actor& self, context& ctx) {
      self.seen.push_back(static_cast<std::int64_t>(ctx.now()));
      self.timer = ctx.now() == 10 ? std::optional{12.0} : std::nullopt;
      self.as_of = 2;
    };
    rank.arrive(1);
    rank.run();
    CHECK(rank.seen_by(0) == values{1, 10, 12});
    rank.arrive(4);
    rank.run();
    CHECK(rank.seen_by(0) == values{1, 4});
    CHECK(rank.counts().events_undone == 2);
  });
}

TEST_CASE("only a prefix of the history is freed", "[rules]") {
  trace([](rig& rank) {
    rank.arrive(1);
    rank.arrive(20, 18);
    rank.arrive(3);
    rank.run();
    auto& past = rank.core().loop.speculation().past();
    CHECK(past.collect_fossils(key::before(10)) == 1);
    CHECK(past.entries() == 2);
    CHECK(past.collect_fossils(key::before(21)) == 2);
  });
}

TEST_CASE("speculation is bounded by count as well as by time", "[rules]") {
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
  on_ranks(3, [&](const lookback::communicator& world) {
    auto sim = make(world, 3, slowed, {.protocol = lookback::protocol::optimistic, .horizon = 10});
    sim.run_until(5);
    const lookback::statistics totals = sim.statistics();
    CHECK(totals.events_undone > 0);
    CHECK(totals.events_undone < 20'000);
  });
}

TEST_CASE("a send with an early look-back time goes before what is queued", "[rules]") {
  const script lines{.on_signal = [](actor& self, const signal& got, context& ctx) {
    self.seen.push_back(got.value);
    if (got.value == 1) ctx.send_at(ctx.self(), 7, signal{.value = 7, .window = 4});
  }};
  on_ranks(1, [&](const lookback::communicator& world) {
    auto sim = make(world, 1, lines, {.protocol = lookback::protocol::optimistic});
    for (const int time : {0, 1, 5}) sim.inject(id(0), time, signal{time, time == 0 ? 1.0 : 0.0});
    sim.run_until(10);
    CHECK(all_seen(sim) == std::vector<std::int64_t>{0, 1, 7, 5});
  });
}

}  // namespace
}  // namespace test::scripted
