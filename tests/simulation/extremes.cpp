#include "support/harness.hpp"
#include "support/scripted.hpp"

namespace test::scripted {
namespace {

using lookback::communicator;
using lookback::protocol;

lookback::statistics run_on(int ranks, std::size_t actors, const script& lines,
                            const lookback::options<>& options, double end) {
  lookback::statistics totals;
  on_ranks(ranks, [&](const communicator& world) {
    auto sim = make(world, actors, lines, options);
    sim.run_until(end);
    totals = sim.statistics();
  });
  return totals;
}

TEST_CASE("a zero-delay chain of 100,000 crosses ranks", "[extremes]") {
  const script lines{
      .start = [](actor&, context& ctx) { ctx.self() == id(0) ? ctx.send(id(1), 1, signal{1}) : void(); },
      .on_signal =
          [](actor&, const signal& got, context& ctx) {
            if (got.value < 100'000) ctx.send(id(1 - index(ctx.self())), 0, signal{got.value + 1});
          }};
  CHECK(run_on(2, 2, lines, {.protocol = GENERATE(protocol::conservative, protocol::optimistic)}, 2)
            .events_committed == 100'000);
}

TEST_CASE("the unit of time does not matter", "[extremes]") {
  const auto run = [](int ranks, protocol chosen, double unit) {
    const auto pass_on = [=](actor& self, const signal& got, context& ctx) {
      lookback::random_stream choice{
          static_cast<std::uint64_t>(self.count = (31 * self.count + got.value) % 1'000'003) +
          977 * index(ctx.self())};
      ctx.send(id(choice.below(30U)), unit * choice.exponential(), signal{self.count + 1});
    };
    const script lines{.start = [&](actor& self, context& ctx) { pass_on(self, {1}, ctx); },
                       .on_signal = pass_on};
    std::pair<std::int64_t, std::uint64_t> found;
    on_ranks(ranks, [&](const communicator& world) {
      auto sim = make(world, 30, lines, {.protocol = chosen});
      sim.run_until(100 * unit);
      found = {total_count(sim), sim.statistics().rounds};
    });
    return found;
  };
  const auto plain = run(3, protocol::optimistic, 1);
  CHECK(plain.first == run(1, protocol::sequential, 1).first);
  for (const double unit : {0x1p30, 0x1p-30}) CHECK(run(3, protocol::optimistic, unit) == plain);
}

TEST_CASE("a 1 MB event goes through 4 KB batches", "[extremes]") {
  std::string content(1 << 20, ' ');
  std::ranges::generate(
      content, [random = lookback::random_stream{1}]() mutable { return static_cast<char>(random()); });
  const script lines{
      .start = [&](actor&, context& ctx) { ctx.send(id(1 - index(ctx.self())), 1, parcel{content}); },
      .on_parcel = [&](actor& self, const parcel& got,
                       context&) { self.count += got.content == content ? 1 : 0; }};
  lookback::simulate_network({.message_limit = 4096}, [&](const communicator& world) {
    auto sim = make(world, 2, lines, {.protocol = protocol::optimistic});
    sim.run_until(2);
    CHECK(total_count(sim) == 2);
    CHECK(sim.statistics().messages > 512);
  });
}

TEST_CASE("a million re-arms of one timer keep the queue bounded", "[extremes]") {
  const auto rearm = [](actor& self, const signal&, context& ctx) {
    self.timer = 1e9 + ctx.now();
    ctx.send(ctx.self(), 1, signal{});
  };
  const script lines{.start = [&](actor& self, context& ctx) { rearm(self, {}, ctx); }, .on_signal = rearm};
  const lookback::statistics totals =
      run_on(2, 1, lines, {.protocol = GENERATE(protocol::sequential, protocol::optimistic)}, 1e6 + 1);
  CHECK(totals.events_committed == 1'000'000);
  CHECK(totals.peak_memory < 2'000'000);
}

TEST_CASE("memory is flat over a run ten times as long", "[extremes]") {
  const script lines = gossip();
  const lookback::options<> options{.protocol = protocol::optimistic};
  CHECK(run_on(2, 100, lines, options, 3000).peak_memory <
        3 * run_on(2, 100, lines, options, 300).peak_memory / 2);
}

/// Actor 0 sends 20 events per tick to actor 1, which needs 200 steps of its own per tick. Actor 2 holds a
/// standing population of events, as any real model does.
script producer_and_consumer(double producer_window) {
  return {.start =
              [=](actor&, context& ctx) {
                for (int made = 0; made < (ctx.self() == id(2) ? 40'000 : 0); ++made)
                  ctx.send(id(2), 1e6, signal{});
                if (ctx.self() != id(2))
                  ctx.send(ctx.self(), 0, signal{1, ctx.self() == id(0) ? producer_window : 0});
              },
          .on_signal =
              [](actor&, const signal& got, context& ctx) {
                if (got.value == 0) return;
                ctx.send(ctx.self(), ctx.self() == id(0) ? 1 : 1.0 / 200, got);
                for (int made = 0; made < (ctx.self() == id(0) ? 100 : 0); ++made)
                  ctx.send(id(1), 1, signal{});
              }};
}

TEST_CASE("a fast producer and a stalled consumer stay within twice the sequential memory", "[extremes]") {
  const double window = GENERATE(0.0, lookback::forever<>);
  const script lines = producer_and_consumer(window);
  const lookback::statistics sequential = run_on(1, 3, lines, {.lookahead = 1}, 1500);
  for (const protocol chosen : parallel_protocols) {
    CAPTURE(window, chosen);
    const lookback::statistics parallel = run_on(3, 3, lines, {.protocol = chosen, .lookahead = 1}, 1500);
    CHECK(parallel.digest == sequential.digest);
    CHECK(parallel.peak_memory < 2 * sequential.peak_memory);
  }
}

TEST_CASE("near the memory limit the engine holds back and loses nothing", "[extremes]") {
  const script lines = gossip();
  const lookback::options<> eager{.protocol = protocol::optimistic, .horizon = 1000};
  const lookback::statistics free = run_on(2, 200, lines, eager, 100);
  lookback::options<> tight = eager;
  tight.memory_limit = 24'000;
  const lookback::statistics limited = run_on(2, 200, lines, tight, 100);
  CHECK(limited.digest == free.digest);
  CHECK(free.peak_memory > 4 * *tight.memory_limit);
  CHECK(limited.peak_memory < 2 * *tight.memory_limit * 5 / 4);
}

TEST_CASE("ties with differing windows finish even if their history does not fit", "[extremes]") {
  const script lines{.start =
                         [](actor&, context& ctx) {
                           for (int sent = 0; sent < 400; ++sent)
                             ctx.send(ctx.self(), 1, signal{0, ctx.random().uniform()});
                         },
                     .on_signal = [](actor& self, const signal&, context&) { ++self.count; }};
  const lookback::statistics totals =
      run_on(2, 20, lines, {.protocol = protocol::optimistic, .memory_limit = 400'000}, 2);
  CHECK(totals.events_committed == 8000);
  CHECK(totals.events_undone > 0);
}

TEST_CASE("a model that cannot fit is an error on every rank", "[ranks]") {
  const script lines{.start = [](actor&, context& ctx) { ctx.send(ctx.self(), 1, signal{}); },
                     .on_signal =
                         [](actor&, const signal& got, context& ctx) {
                           for (int made = 0; made < 2; ++made)
                             ctx.send(id(0), 1 + ctx.random().uniform(), got);
                         }};
  on_every_world([&](const communicator& world) {
    for (const protocol chosen : all_protocols) {
      CHECK_ERROR(make(world, 4, lines, {.protocol = chosen, .memory_limit = 30'000}).run_until(100),
                  "but the memory limit is 30000 bytes per rank");
    }
  });
}

}  // namespace
}  // namespace test::scripted
