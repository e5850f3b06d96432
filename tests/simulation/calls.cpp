// Collective calls that only some ranks make.

#include <lookback/io/checkpoint.hpp>

#include "support/harness.hpp"
#include "support/scripted.hpp"

namespace test::scripted {
namespace {

/// Runs a test on a simulation that has events, on every world of several ranks.
void with_company(const std::function<void(simulation&, int rank, int last)>& test) {
  const script lines = gossip();
  on_every_world([&](const lookback::communicator& world) {
    if (world.size() == 1) return;
    auto sim = make(world, 10, lines);
    test(sim, world.rank(), world.size() - 1);
  });
}

TEST_CASE("a simulation names a call that only some ranks make, and can go on", "[ranks]") {
  const scratch_folder folder;
  with_company([&](simulation& sim, int rank, int last) {
    const lookback::checkpoint_folder saved{folder / "saved"};
    const std::vector<std::pair<std::string, std::function<void()>>> calls{
        {"reduce", [&] { total_count(sim); }},
        {"statistics", [&] { sim.statistics(); }},
        {"save_checkpoint", [&] { save_checkpoint(sim, saved); }},
        {"keep_checkpoints", [&] { keep_checkpoints(sim, saved); }},
        {"resume", [&] { resume(sim, saved); }}};
    for (const auto& call : calls) {
      CHECK_ERROR(rank == last ? call.second() : void(sim.run_until(5)),
                  "rank 0 is in run_until but rank " + std::to_string(last) + " is in " + call.first + ":");
    }
    sim.run_until(5);
    CHECK(sim.statistics().events_committed > 0);
  });
}

TEST_CASE("a reduction on one rank is not combined with the next of the others", "[ranks]") {
  with_company([](simulation& sim, int rank, int /*last*/) {
    CHECK_ERROR(rank == 0 ? total_count(sim) : sim.reduce(std::int64_t{}, [](const actor&) { return 1; }),
                "rank 0 is in reduce but rank 1 is in another reduce");
  });
  using pair = std::pair<int, int>;
  CHECK(lookback::detail::variant_of(0, &pair::first) != lookback::detail::variant_of(0, &pair::second));
}

TEST_CASE("a running simulation takes no more sinks or stop conditions", "[ranks]") {
  with_company([](simulation& sim, int /*rank*/, int /*last*/) {
    sim.stop_when(1, [&] {
      CHECK_ERROR(sim.stop_when(1, [] { return false; }), "is running");
      CHECK_ERROR(sim.on_output([](const std::string&) {}), "is running");
      return true;
    });
    CHECK_FALSE(sim.run_until(5));
  });
}

TEST_CASE("a last call on one rank does not wait for those that have finished", "[ranks]") {
  with_company([](simulation& sim, int rank, int /*last*/) {
    sim.run_until(5);
    if (rank != 0) return;
    CHECK_ERROR(total_count(sim), "rank 0 is in reduce but rank 1 is in the destructor");
    CHECK_ERROR(sim.statistics(), "another rank has left");
  });
}

TEST_CASE("an exception that destroys one rank's simulation ends the run on all", "[ranks]") {
  const script lines = gossip();
  on_every_world([&](const lookback::communicator& world) {
    const auto run = [&] {
      auto sim = make(world, 10, lines);
      if (world.rank() == 0) throw std::runtime_error{"bad host"};
      sim.run_until(5);
    };
    CHECK_ERROR(run(), world.rank() == 0 ? "bad host" : "another rank has left");
  });
}

TEST_CASE("a stop condition may fail or reduce on some ranks only", "[ranks]") {
  const bool throws = GENERATE(false, true);
  with_company([&](simulation& sim, int rank, int last) {
    sim.stop_when(1, [&] {
      if (rank == last && throws) throw std::runtime_error{"bad condition"};
      return rank == last || total_count(sim) > 0;
    });
    CHECK_ERROR(sim.run_until(5), throws ? "bad condition" : "rank 0 is in reduce but rank");
  });
}

TEST_CASE("a sink may make no collective call", "[ranks]") {
  with_company([](simulation& sim, int /*rank*/, int /*last*/) {
    sim.on_output([&](const std::string&) { sim.statistics(); });
    CHECK_ERROR(sim.run_until(5), "statistics is collective, and cannot be called within run_until");
  });
}

}  // namespace
}  // namespace test::scripted
