#include "support/forced_moves.hpp"
#include "support/harness.hpp"
#include "support/random_model.hpp"

namespace test::random_model {
namespace {

using lookback::protocol;

/// Runs one model under options and weather drawn from its seed, and compares with the oracle.
template <class Time>
lookback::statistics try_model(const shape& model, int ranks, protocol chosen, const result& expected,
                               std::uint64_t* moved = nullptr) {
  CAPTURE(model.seed, ranks, chosen);
  lookback::random_stream choice{~model.seed};
  lookback::options<Time> options{.protocol = chosen, .ignore_windows = choice.bernoulli(0.05)};
  if (choice.bernoulli(0.4)) options.partition = lookback::partition::cyclic();
  if (choice.bernoulli(0.2))
    options.partition = lookback::partition::from(
        [=](std::uint64_t item) { return static_cast<int>(mix(item) % static_cast<unsigned>(ranks)); });
  if (choice.bernoulli(0.4)) options.horizon = time_of<Time>(choice.below(30));
  // Slow ranks make `automatic` switch within a short run.
  const std::chrono::nanoseconds cost{chosen == protocol::automatic ? 30'000 : 100};
  const lookback::network_options weather{.ranks = ranks,
                                          .seed = model.seed,
                                          .latency = cost * (1 + choice.below(50)),
                                          .event_cost = cost,
                                          .stall_probability = choice.uniform(0, 0.1),
                                          .stall = cost * 200,
                                          .message_limit = choice.bernoulli(0.1) ? 100U : 1U << 20};
  const ticks stop = choice.below(2 * model.end);

  const bool moves = moved != nullptr && choice.bernoulli(0.6);
  if (moves) options.balancing = false;

  lookback::statistics totals;
  lookback::simulate_network(of_some_kind(weather), [&](const lookback::communicator& world) {
    basic_instance<Time> run{world, model, options};
    if (moves) force_moves(run.sim, model.seed);
    if (stop < model.end) run.sim.run_until(time_of<Time>(stop));
    run.sim.run_until(time_of<Time>(model.end));
    const result found = run.outcome();
    totals = run.sim.statistics();
    const std::uint64_t sent = run.sim.diagnosis().processes_moved;
    if (moves && world.rank() == 0) *moved += sent;
    if (world.rank() == 0) CHECK(found == expected);
  });
  return totals;
}

TEST_CASE("random models give the oracle's result on 1 to 16 ranks", "[random]") {
  const std::uint64_t first = setting("LOOKBACK_FIRST_SEED", 0);
  const std::uint64_t models = setting("LOOKBACK_MODELS", 1200);
  lookback::event_counts all;
  std::uint64_t switches = 0;
  std::uint64_t moved = 0;
  std::uint64_t link_ties = 0;
  std::uint64_t instant_timers = 0;
  for (std::uint64_t seed = first; seed < first + models; ++seed) {
    const auto chosen = std::array{protocol::optimistic, protocol::conservative, protocol::optimistic,
                                   protocol::automatic, protocol::optimistic}[seed % 5];
    const shape model{seed};
    const bool floating = seed % 3 == 0;
    const expectation expected = floating ? interpret<double>(model) : interpret(model);
    const lookback::statistics totals =
        (floating ? try_model<double> : try_model<ticks>)(model, static_cast<int>(1 + seed % 16), chosen,
                                                          expected.outcome, &moved);
    link_ties += expected.link_ties;
    instant_timers += expected.instant_timers;
    if (chosen == protocol::conservative) CHECK(totals.events_undone == 0);
    all = all + totals;
    switches += totals.protocol_switches;
  }
  if (models < 100) return;
  for (const std::uint64_t count : {all.events_undone, all.events_replayed, all.stragglers_absorbed,
                                    all.anti_messages, switches, link_ties, instant_timers, moved})
    CHECK(count > models / 2);
}

TEST_CASE("random models whose handlers throw give the oracle's error on every rank", "[random]") {
  const std::uint64_t first = setting("LOOKBACK_FIRST_SEED", 0);
  const std::uint64_t models = setting("LOOKBACK_MODELS", 1200) / 4;
  std::uint64_t failed = 0;
  for (std::uint64_t seed = first; seed < first + models; ++seed) {
    CAPTURE(seed);
    shape model{seed};
    model.events_per_fault = 100;
    model.has_sink = seed % 5 == 0;  // merging output makes ranks wait for one another
    const std::string expected = interpret(model).error;
    const protocol chosen = seed % 7 == 0 ? protocol::conservative : protocol::optimistic;
    const auto program = [&](const lookback::communicator& world) {
      const std::string message = error_of([&] {
        instance run{world, model, {.protocol = chosen, .balancing = false}};
        if (seed % 3 == 0) force_moves(run.sim, seed);
        run.sim.run_until(model.end);
      });
      CHECK(message.substr(0, message.find(" [")) == expected);
    };
    on_ranks(static_cast<int>(2 + seed % 4), program, seed);
    failed += expected.empty() ? 0U : 1U;
  }
  CHECK(failed >= models / 2);
}

TEST_CASE("a random model gives the oracle's result on 256 ranks", "[random]") {
  shape model{7};
  model.scribes = model.counters = 300;
  model.first_events = 1;
  model.end = 8;
  CHECK(try_model<ticks>(model, 256, protocol::optimistic, reference(model)).events_undone > 0);
}

TEST_CASE("random models give the oracle's result under every protocol", "[ranks]") {
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    shape model{seed};
    if (seed == 0) model.scribes = model.counters = 1;  // fewer processes than ranks
    const result expected = reference(model);
    on_every_world([&](const lookback::communicator& world) {
      for (const protocol chosen : all_protocols) {
        instance run{
            world,
            model,
            {.protocol = chosen,
             .partition = seed % 2 == 0 ? lookback::partition::automatic() : lookback::partition::cyclic(),
             .balancing = false}};
        if (seed % 4 == 0 && chosen != protocol::sequential) force_moves(run.sim, seed);
        run.sim.run_until(model.end);
        CHECK(run.outcome() == expected);
      }
    });
  }
}

}  // namespace
}  // namespace test::random_model
