#include <lookback/io/checkpoint.hpp>

#include "support/harness.hpp"
#include "support/scripted.hpp"

namespace test::scripted {
namespace {

TEST_CASE("no checkpoint hides a handler's error", "[checkpoints]") {
  // With this much that is safe, the handler often throws after its rank has voted for a pause.
  const script lines{
      .start =
          [](actor&, context& ctx) {
            for (int sent = 0; sent < 100; ++sent) ctx.send(ctx.self(), ctx.random().uniform(), signal{});
            if (ctx.self() == id(0)) ctx.send(id(0), ctx.random().uniform(0.5, 1), parcel{});
          },
      .on_parcel = [](actor&, const parcel&, context&) { throw std::runtime_error{"bad parcel"}; }};
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    const scratch_folder folder;
    for (const bool resumes : {false, true}) {
      CAPTURE(seed, resumes);
      lookback::simulate_network({.seed = seed}, [&](const lookback::communicator& world) {
        auto sim =
            make(world, 2, lines, {.protocol = parallel_protocols[seed % 3], .seed = seed, .lookahead = 1});
        const lookback::checkpoint_folder saved{folder / "saved"};
        resumes ? resume(sim, saved) : keep_checkpoints(sim, saved, {.wall = std::chrono::microseconds{1}});
        CHECK_ERROR(sim.run_until(1), "bad parcel");
      });
    }
  }
}

TEST_CASE("checkpoints and switches do not take the same work back again and again", "[checkpoints]") {
  constexpr int jobs = 1000;
  int calls = 0;
  // All the jobs come before the event at GVT, and take longer than the time between checkpoints.
  const script lines{.start =
                         [](actor&, context& ctx) {
                           ctx.send(ctx.self(), 1, signal{});
                           for (int job = 0; job < jobs; ++job)
                             ctx.send(ctx.self(), 2 + job, signal{0, lookback::forever<>});
                         },
                     .on_signal =
                         [&](actor&, const signal&, context&) {
                           if (++calls > 10 * jobs) lookback::detail::fail("the run does not advance");
                         }};
  const auto chosen = GENERATE(lookback::protocol::optimistic, lookback::protocol::automatic);
  const scratch_folder folder;
  const lookback::network_options slow{.event_cost = std::chrono::milliseconds{1}};
  lookback::simulate_network(slow, [&](const lookback::communicator& world) {
    auto sim = make(world, 2, lines, {.protocol = chosen, .horizon = lookback::forever<>});
    if (chosen == lookback::protocol::optimistic)
      keep_checkpoints(sim, lookback::checkpoint_folder{folder / "saved"}, {.wall = 300 * slow.event_cost});
    sim.run_until(2 + jobs);
    const lookback::statistics totals = sim.statistics();
    CHECK(totals.events_committed == std::uint64_t{2} * (jobs + 1));
    CHECK(totals.events_undone > 0);
    CHECK(totals.events_undone < jobs);
  });
}

}  // namespace
}  // namespace test::scripted
