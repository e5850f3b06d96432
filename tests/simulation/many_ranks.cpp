// What must not grow with the number of ranks.

#include <lookback/lookback.hpp>
#include <set>

#include "support/harness.hpp"

namespace test::many_ranks {
namespace {

using lookback::communicator;
using lookback::protocol;

/// Sends its own value on, with many ties, to anyone until time 40 and then only to the next process.
struct gossip {
  static constexpr bool speculative = true;

  std::uint64_t hash = 0;

  static void start(auto& ctx) {
    for (int sent = 0; sent < 12; ++sent) ctx.send(ctx.self(), 0, std::string{});
  }

  void handle(const std::string& heard, auto& ctx) {
    hash = lookback::mix(hash, std::hash<std::string>{}(heard));
    if (ctx.now() >= 40 && hash % 2 == 0 && static_cast<int>(ctx.now()) < 44) return;
    const std::uint64_t to = ctx.now() < 40 ? hash : static_cast<std::uint64_t>(ctx.self()) + 1;
    ctx.send(ctx.processes()[to % ctx.processes().size()], 1 + ctx.random().below(3), std::to_string(hash));
  }
};

TEST_CASE("events for very many ranks are relayed in few messages, with the same result", "[extremes]") {
  std::set<std::uint64_t> results;
  for (const auto& [ranks, chosen] : {std::pair{1, protocol::sequential},
                                      {64, protocol::optimistic},
                                      {43, protocol::optimistic},
                                      {43, protocol::conservative}}) {
    CAPTURE(ranks, chosen);
    on_ranks(ranks, [&](const communicator& world) {
      const double lookahead = chosen == protocol::conservative ? 1 : 0;
      lookback::simulation<gossip, std::string> sim{
          world, {.protocol = chosen, .lookahead = lookahead, .balancing = false}};
      sim.add(512, [](std::size_t) { return gossip{}; });
      sim.run_until(10);
      const lookback::statistics before = sim.statistics();
      sim.run_until(40);
      const lookback::statistics after = sim.statistics();
      sim.run_until(chosen == protocol::sequential ? 100 : 60);
      sim.run_until(100);
      results.insert(sim.reduce(sim.statistics().digest, &gossip::hash));
      if (world.rank() > 0) return;
      CHECK(after.messages - before.messages <= (after.events_committed - before.events_committed) / 2);
      CHECK((after.events_undone > before.events_undone) == (chosen == protocol::optimistic));
    });
  }
  CHECK(results.size() == 1);
}

TEST_CASE("few ranks whose messages are slow send one to each other in a round", "[engine]") {
  const lookback::network_options slow{.message_cost = std::chrono::microseconds{10}};
  lookback::simulate_network(slow, [](const communicator& world) {
    lookback::simulation<gossip, std::string> sim{world,
                                                  {.protocol = protocol::optimistic, .balancing = false}};
    sim.add(512, [](std::size_t) { return gossip{}; });
    sim.run_until(10);
    const lookback::statistics before = sim.statistics();
    sim.run_until(40);
    const lookback::statistics after = sim.statistics();
    CHECK(after.messages - before.messages < 2 * (after.rounds - before.rounds) + 100);
  });
}

TEST_CASE("no event is lost when a conservative run begins to relay", "[engine]") {
  std::set<std::uint64_t> digests;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    const lookback::network_options slow{
        .ranks = seed == 0 ? 1 : 3, .seed = seed, .message_cost = std::chrono::microseconds{3}};
    lookback::simulate_network(slow, [&](const communicator& world) {
      lookback::simulation<gossip, std::string> sim{
          world, {.protocol = protocol::conservative, .lookahead = 1, .balancing = false}};
      sim.add(512, [](std::size_t) { return gossip{}; });
      sim.run_until(6);
      digests.insert(sim.statistics().digest);
    });
  }
  CHECK(digests.size() == 1);
}

TEST_CASE("a rank asks a custom partition for about its own share of the processes", "[engine]") {
  on_ranks(8, [](const communicator& world) {
    constexpr std::uint64_t count = 800'000;
    std::uint64_t asked = 0;
    const auto rule = lookback::partition::from(
        [&](std::uint64_t item) { return ++asked, static_cast<int>(item / 3 % 8); });
    lookback::simulation<gossip, std::string> sim{world, {.partition = rule}};
    std::uint64_t misplaced = 0;
    sim.add(count, [&](std::size_t index) {
      misplaced += std::cmp_equal(index / 3 % 8, world.rank()) ? 0U : 1U;
      return gossip{1};
    });
    CHECK(asked < count / 2);
    CHECK(misplaced == 0);
    CHECK(sim.reduce(std::uint64_t{}, &gossip::hash) == count);
  });
}

}  // namespace
}  // namespace test::many_ranks
