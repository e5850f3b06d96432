#include <unistd.h>

#include <csignal>
#include <lookback/io/checkpoint.hpp>

#include "support/harness.hpp"
#include "support/scripted.hpp"

namespace test::scripted {
namespace {

volatile std::sig_atomic_t passed_on = 0;

/// Stands for the default action, which would end the tests.
struct host_handler {
  explicit host_handler(int caught)
      : number{caught}, previous{std::signal(caught, [](int) { passed_on = passed_on + 1; })} {
    passed_on = 0;
  }
  ~host_handler() { std::signal(number, previous); }

  int number;
  void (*previous)(int);
};

TEST_CASE("a signal to end that no run answers takes its usual course", "[checkpoints]") {
  const host_handler host{GENERATE(SIGTERM, SIGINT)};
  const scratch_folder folder;
  const script lines = gossip();
  on_ranks(1, [&](const lookback::communicator& world) {
    auto sim = make(world, 6, lines);
    keep_checkpoints(sim, lookback::checkpoint_folder{folder / "saved"});
    sim.run_until(1);
    std::raise(host.number);
  });
  CHECK(int{passed_on} == 1);
}

TEST_CASE("SIGTERM after a run does not wait for the simulation's end", "[checkpoints]") {
  const host_handler host{SIGTERM};
  const scratch_folder folder;
  const script lines{.start = [](actor&, context&) { throw std::runtime_error{"no start"}; }};
  on_ranks(1, [&](const lookback::communicator& world) {
    auto sim = make(world, 1, lines);
    keep_checkpoints(sim, lookback::checkpoint_folder{folder / "saved"});
    CHECK_ERROR(sim.run_until(1), "no start");
    std::raise(SIGTERM);
    for (int waited = 0; waited < 30 && passed_on == 0; ++waited) sleep(1);
    CHECK(int{passed_on} == 1);
  });
  CHECK(int{passed_on} == 1);
}

TEST_CASE("a run answers a signal with a checkpoint, and reports its time", "[checkpoints]") {
  const host_handler host{GENERATE(SIGTERM, SIGINT, SIGCONT)};
  const scratch_folder folder;
  const script lines = gossip();
  on_ranks(2, [&](const lookback::communicator& world) {
    auto sim = make(world, 6, lines);
    const lookback::checkpoint_folder saved{folder / "saved"};
    std::vector<double> times;
    keep_checkpoints(sim, saved, {.on_saved = [&](double at) { times.push_back(at); }});
    sim.run_until(1);
    if (world.rank() == 0) std::raise(host.number);
    CHECK(contains(error_of([&] { sim.run_until(2); }), "terminated by a signal") ==
          (host.number != SIGCONT));
    auto resumed = make(world, 6, lines);
    resume(resumed, saved);
    CHECK(times == std::vector{resumed.now()});
  });
  CHECK(int{passed_on} == 0);
}

}  // namespace
}  // namespace test::scripted
