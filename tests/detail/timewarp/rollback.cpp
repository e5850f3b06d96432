// Each rule of look-back, traced by hand on one rank whose arrivals the test controls.

#include <cmath>
#include <lookback/detail/timewarp/speculator.hpp>

#include "support/actor.hpp"
#include "support/catch.hpp"

namespace test::scripted {
namespace {

using values = std::vector<std::int64_t>;
using event = lookback::detail::event<model>;
using key = lookback::detail::key<double>;

/// Actor 0 gets the test's events and echoes each to actor 1, far in the future.
class rig : lookback::detail::batch_carrier, lookback::detail::wall_clock {
 public:
  rig() {
    lookback::detail::large_vector<lookback::detail::process_slot<model, actor>> slots;
    const auto make = [&](std::size_t) { return actor{&lines}; };
    for (std::size_t index = 0; index < 2; ++index) slots.emplace_back(make, index);
    local_.add(2, {lookback::partition::block(), 2, 0, 1}, std::move(slots));
    lines.on_signal = [this](actor& self, const signal& got, context& ctx) {
      self.seen.insert(std::ranges::upper_bound(self.seen, got.value), got.value);
      if (ctx.self() == id(1)) return;
      calls.push_back(got.value);
      ctx.send_at(id(1), 1000 + ctx.now(), signal{got.value});
      ctx.emit(std::to_string(got.value));
      also(self, got, ctx);
    };
  }

  script lines;
  std::function<void(actor&, const signal&, context&)> also = [](actor&, const signal&, context&) {};
  values calls;  ///< of actor 0's handler, replays included

  /// The value is the time, unless it is given.
  event arrive(double time, double window = 0, std::optional<std::int64_t> value = {}) {
    event made{};
    made.time = made.lookback = time;
    made.status = lookback::detail::event_status::ordinary;
    made.tie = {0, 0};
    made.order = made.id = 7;
    made.serial = 1'000'000 + ++serial_;
    local_.out().values.put(made, signal{value.value_or(static_cast<std::int64_t>(time)), window});
    local_.routes().route(made);
    return made;
  }

  void cancel(event sent) {
    sent.status = lookback::detail::event_status::anti_message;
    local_.routes().route(sent);
  }

  void run(double before = 1000) {
    local_.pending().set_limits({key::none(), lookback::forever<>, key::before(before)});
    speculator_.run(1'000'000);
  }

  values seen_by(std::size_t slot) { return local_.processes().of<actor>().slots[slot].state.seen; }

  /// The echoes that were not cancelled.
  values echoes() {
    run(2000);
    return seen_by(1);
  }

  std::string output() {
    std::string standing;
    for (const auto& held : local_.out().records.all()) standing += held.cancelled ? "" : held.record + " ";
    return standing;
  }

  const lookback::event_counts& counts() { return local_.counts(); }
  lookback::detail::speculator<model>& speculator() { return speculator_; }

 private:
  // Both actors are on this rank, and no time passes.
  lookback::detail::bytes& begin_batch() override { throw std::logic_error{"there is no other rank"}; }
  void send_batch(int /*rank*/) override {}
  lookback::detail::duration now() const override { return {}; }

  lookback::detail::stopwatch clock_{*this};
  lookback::detail::executor<model> local_{{}, *this};
  lookback::detail::speculator<model> speculator_{local_, clock_};
  std::uint64_t serial_ = 0;
};

TEST_CASE("events run in order of look-back time, not of time", "[timewarp]") {
  rig rank;
  rank.arrive(5);
  rank.arrive(9, 7);
  rank.arrive(7, lookback::forever<>);
  rank.arrive(3);
  rank.run();
  CHECK(rank.calls == values{7, 9, 3, 5});
  CHECK(rank.counts().events_undone == 0);
}

TEST_CASE("an event at or past the end waits, however early its look-back time", "[timewarp]") {
  rig rank;
  rank.arrive(10, lookback::forever<>);
  rank.arrive(3);
  rank.run(10);
  CHECK(rank.calls == values{3});
  rank.run(11);
  CHECK(rank.calls == values{3, 10});
}

TEST_CASE("a straggler inside a window is absorbed", "[timewarp]") {
  rig rank;
  rank.arrive(10, 4);
  rank.run();
  rank.arrive(7);
  rank.run();
  CHECK(rank.calls == values{10, 7});
  CHECK(rank.counts().stragglers == 1);
  CHECK(rank.counts().stragglers_absorbed == 1);
  CHECK(rank.counts().events_undone == 0);
}

TEST_CASE("a straggler undoes the event that it violates and spares a later one", "[timewarp]") {
  rig rank;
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
}

TEST_CASE("a straggler exactly at a look-back time violates", "[timewarp]") {
  rig rank;
  rank.arrive(10, 4);
  rank.run();
  rank.arrive(std::nextafter(6.0, 7.0), 1, 7);
  rank.run();
  CHECK(rank.counts().events_undone == 0);
  rank.arrive(6);
  rank.run();
  CHECK(rank.counts().events_undone == 1);
  CHECK(rank.calls == values{10, 7, /* replayed */ 7, 6, 10});
}

TEST_CASE("cancelling a handled event undoes it and what depends on it", "[timewarp]") {
  rig rank;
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
}

TEST_CASE("of three identical tied events, the middle one is cancelled at each stage", "[timewarp]") {
  enum class stage { before_handling, during_handling, after_handling, after_being_undone };
  const auto when = GENERATE(stage::before_handling, stage::during_handling, stage::after_handling,
                             stage::after_being_undone);
  rig rank;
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
}

TEST_CASE("a cancelled timer comes back when its cancellation is undone", "[timewarp]") {
  rig rank;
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
}

TEST_CASE("a wake-up never survives the one that set it", "[timewarp]") {
  rig rank;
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
}

TEST_CASE("only a prefix of the history is freed", "[timewarp]") {
  rig rank;
  rank.arrive(1);
  rank.arrive(20, 18);
  rank.arrive(3);
  rank.run();
  auto& speculation = rank.speculator();
  CHECK(speculation.collect_fossils(key::before(10)) == 1);
  CHECK(speculation.past().size() == 2);
  CHECK(speculation.collect_fossils(key::before(21)) == 2);
}

}  // namespace
}  // namespace test::scripted
