#include <lookback/lookback.hpp>

#include "support/harness.hpp"

namespace test::timed {
namespace {

using lookback::communicator;
using lookback::priority;
using lookback::protocol;

enum class verb { set, set_late, cancel, gossip, set_early, set_anew, clear };

struct order {
  verb does;
  int key = 0;
  std::int64_t at = 0;
};

struct alarm_clock {
  static constexpr bool speculative = true;

  lookback::timers<int, std::int64_t> timers{};
  std::uint64_t hash = 0;

  static std::int64_t window(const order& got) { return got.does == verb::set_early ? 1 : 0; }

  void handle(const order& got, auto& ctx) {
    if (got.does == verb::gossip) return gossip(got.key, ctx);
    ctx.emit(lookback::detail::concat(ctx.now(), ":event "));
    if (got.does == verb::clear) return timers.clear();
    if (got.does == verb::set_anew) timers = {};
    if (got.does == verb::cancel) return void(timers.cancel(got.key));
    got.does == verb::set_late ? timers.set(got.key, got.at, priority{1}) : timers.set(got.key, got.at);
  }

  void wake(int key, auto& ctx) {
    ctx.emit(lookback::detail::concat(ctx.now(), ":", key, " "));
    if (key >= 100) hash = lookback::mix(hash, static_cast<std::uint64_t>(key) + ctx.random()());
  }

  /// Sets, moves and cancels timers at random, with many ties, and passes the event on.
  void gossip(int key, auto& ctx) {
    hash = lookback::mix(hash, timers.size());
    const std::int64_t at = ctx.now() + ctx.random().below(4);
    if (hash % 4 == 0) timers.cancel(key);
    if (hash % 4 == 1) timers.set(key, at, priority{ctx.random().below(3) - 1});
    if (hash % 4 > 1) timers.set(key, at);
    ctx.send(ctx.processes()[hash % 6], ctx.random().below(3),
             order{verb::gossip, 100 + ctx.random().below(8)});
  }
};

struct clocks {
  clocks(const communicator& world, protocol chosen) : sim{world, {.protocol = chosen}} {
    sim.add(6, [](std::size_t) { return alarm_clock{}; });
    sim.on_output([&](const std::string& line) { said += line; });
  }

  void begin_gossip() {
    for (std::size_t token = 0; token < 30; ++token)
      sim.inject(sim.processes()[token % 6], 0, order{verb::gossip, 100});
  }

  std::pair<std::uint64_t, std::uint64_t> result() const {
    return {sim.statistics().digest, sim.reduce(std::uint64_t{}, &alarm_clock::hash)};
  }

  std::string said;
  lookback::simulation<alarm_clock, order, std::int64_t, std::string> sim;
};

std::string trace_of(const std::vector<std::pair<int, order>>& orders) {
  std::string said;
  on_ranks(1, [&](const communicator& world) {
    clocks run{world, protocol::automatic};
    for (const auto& [at, given] : orders) run.sim.inject(run.sim.processes()[0], at, given);
    run.sim.run_until(100);
    said = run.said;
  });
  return said;
}

TEST_CASE("timers can be cleared or assigned, and still know the time", "[engine]") {
  CHECK(trace_of({{0, {verb::set, 1, 9}}, {5, {verb::clear}}}) == "0:event 5:event ");
  CHECK(trace_of({{0, {verb::set, 1, 9}}, {5, {verb::set_anew, 2, 5}}}) == "0:event 5:event 5:2 ");
  CHECK_ERROR(trace_of({{5, {verb::set_anew, 2, 4}}}), "a timer is set for the past time 4");
}

TEST_CASE("timers of one time fire in the order of setting, before that time's events", "[engine]") {
  CHECK(trace_of({{0, {verb::set, 7, 5}},
                  {0, {verb::set, 3, 5}},
                  {0, {verb::set, 9, 5}},
                  {1, {verb::set, 7, 5}},
                  {5, {verb::cancel, 7}}}) == "0:event 0:event 0:event 1:event 5:3 5:9 5:7 5:event ");
}

TEST_CASE("an event can cancel a timer of its own time that has a priority", "[engine]") {
  CHECK(trace_of({{0, {verb::set_late, 1, 5}},
                  {0, {verb::set_late, 2, 5}},
                  {5, {verb::set, 3, 5}},
                  {5, {verb::cancel, 1}}}) == "0:event 0:event 5:event 5:event 5:2 5:3 ");
}

TEST_CASE("a timer cannot be set for the past, or by an event with a window", "[engine]") {
  CHECK_ERROR(trace_of({{4, {verb::set, 1, 3}}}), "a timer is set for the past time 3");
  CHECK_ERROR(trace_of({{4, {verb::set_early, 1, 9}}}), "an event with a window changes a timer");
}

TEST_CASE("timers are rolled back, checked and saved with their process", "[engine]") {
  std::string said;
  std::pair<std::uint64_t, std::uint64_t> expected;
  on_ranks(1, [&](const communicator& world) {
    clocks run{world, protocol::sequential};
    run.begin_gossip();
    check(run.sim, 200);
    said = run.said;
    expected = run.result();
  });
  const scratch_folder scratch;
  const lookback::checkpoint_folder folder{scratch / "saved"};
  on_ranks(3, [&](const communicator& world) {
    clocks run{world, protocol::optimistic};
    run.begin_gossip();
    run.sim.run_until(90);
    save_checkpoint(run.sim, folder);
    run.sim.run_until(200);
    CHECK(run.result() == expected);
    CHECK(run.sim.statistics().events_undone > 0);
    if (world.rank() == 0) CHECK(run.said == said);
  });
  on_ranks(2, [&](const communicator& world) {
    clocks run{world, protocol::conservative};
    resume(run.sim, folder);
    run.sim.run_until(200);
    CHECK(run.result() == expected);
  });
}

}  // namespace
}  // namespace test::timed
