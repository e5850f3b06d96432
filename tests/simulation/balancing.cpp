// Processes that move by themselves, and groups.

#include <lookback/lookback.hpp>
#include <set>

#include "support/forced_moves.hpp"
#include "support/harness.hpp"

namespace test::balancing {
namespace {

using lookback::communicator;
using lookback::protocol;

struct traffic {
  double hot_share = 0;     ///< of the processes, which get three times the events; the others get a third
  double serial_until = 0;  ///< before this time there is one event, which hops about
  double near_delay = 1;    ///< of the sends within a run of four processes
};

struct token {
  bool hops;
};

struct worker {
  static constexpr bool speculative = true;

  lookback::constant<traffic> load;
  std::uint64_t hash = 0;

  void start(auto& ctx) const {
    const auto place = static_cast<double>(ctx.self()) / static_cast<double>(ctx.processes().size());
    const int tokens = load->hot_share == 0 ? 3 : place < load->hot_share ? 9 : 1;
    for (int sent = 0; sent < tokens; ++sent)
      ctx.send(ctx.self(), load->serial_until + ctx.random().uniform(), token{false});
    if (ctx.self() == lookback::process_id{}) ctx.send(ctx.self(), 0, token{true});
  }

  void handle(const token& got, auto& ctx) {
    hash = lookback::mix(hash, ctx.random()());
    if (got.hops && ctx.now() >= load->serial_until) return;
    const auto self = static_cast<std::size_t>(ctx.self());
    const std::size_t to = got.hops ? hash % ctx.processes().size() : self ^ (hash % 4);
    ctx.send(ctx.processes()[to], (got.hops ? 1 : load->near_delay) + ctx.random().uniform(), got);
  }
};

struct workshop {
  workshop(const communicator& world, std::size_t workers, traffic load, const lookback::options<>& options)
      : sim{world, options} {
    const auto shared = sim.share(load);
    sim.add(workers, [&](std::size_t) { return worker{shared}; });
  }

  std::pair<std::uint64_t, std::uint64_t> result() const {
    return {sim.statistics().digest, sim.reduce(std::uint64_t{}, &worker::hash)};
  }

  lookback::simulation<worker, token, double, int> sim;
};

/// The most time that a rank has spent handling since an earlier diagnosis, over the mean.
double imbalance(const lookback::diagnosis& now, const lookback::diagnosis& then) {
  double most = 0, sum = 0;
  for (std::size_t rank = 0; rank < now.ranks.size(); ++rank) {
    most = std::max(most, now.ranks[rank].handling - then.ranks[rank].handling);
    sum += now.ranks[rank].handling - then.ranks[rank].handling;
  }
  return most * static_cast<double>(now.ranks.size()) / sum;
}

TEST_CASE("uneven load evens itself out over 64 ranks", "[balancing]") {
  lookback::simulate_network(
      {.ranks = 64, .event_cost = std::chrono::microseconds{10}}, [](const communicator& world) {
        workshop run{world, 4096, {.hot_share = 0.25}, {.protocol = protocol::conservative, .lookahead = 1}};
        const lookback::diagnosis fresh = run.sim.diagnosis();
        run.sim.run_until(1);
        const double at_first = imbalance(run.sim.diagnosis(), fresh);
        run.sim.run_until(30);
        const lookback::diagnosis settled = run.sim.diagnosis();
        run.sim.run_until(45);
        const lookback::diagnosis last = run.sim.diagnosis();
        if (world.rank() > 0) return;
        CHECK(at_first > 2);
        CHECK(imbalance(last, settled) < 1.3);
        CHECK(last.ranks_in_use == 64);
      });
}

TEST_CASE("a serial model goes to one rank, and spreads out again when it becomes parallel", "[balancing]") {
  std::set<std::pair<std::uint64_t, std::uint64_t>> results;
  on_ranks(4, [&](const communicator& world) {
    for (const bool balancing : {true, false}) {
      workshop run{world, 512, {.serial_until = 150'000}, {.lookahead = 1, .balancing = balancing}};
      run.sim.run_until(149'000);
      const lookback::diagnosis serial = run.sim.diagnosis();
      run.sim.run_until(150'400);
      const lookback::diagnosis parallel = run.sim.diagnosis();
      results.insert(run.result());
      CHECK(serial.ranks_in_use == (balancing ? 1 : 4));
      CHECK((serial.ranks[3].idle > 0) == balancing);
      CHECK(parallel.ranks_in_use == 4);
      CHECK((parallel.moves > 1) == balancing);
    }
  });
  CHECK(results.size() == 1);
}

TEST_CASE("processes stay where the user has put them, and where memory is short", "[balancing]") {
  on_ranks(2, [](const communicator& world) {
    const auto diagnose = [&](const lookback::options<>& options, bool per_rank = false) {
      workshop run{world, 512, {.serial_until = 5000}, options};
      if (per_rank) run.sim.on_output([](int) {}, lookback::output_scope::per_rank);
      run.sim.run_until(4000);
      return run.sim.diagnosis();
    };
    CHECK(diagnose({}).moves > 0);
    CHECK(diagnose({}, true).moves == 0);
    CHECK(diagnose({.balancing = true}, true).moves > 0);
    CHECK(diagnose({.partition = lookback::partition::block(), .balancing = true}).moves > 0);
    CHECK(diagnose({.memory_limit = 250'000}).ranks_in_use == 2);
    const lookback::diagnosis placed = diagnose({.partition = lookback::partition::block()});
    CHECK(placed.moves == 0);
    CHECK(placed.staying_put.ends_with("worker, since it has been given a partition"));
    CHECK(placed.limit.starts_with("Messages and waiting take"));
  });
}

TEST_CASE("the lookahead binds only sends between groups, however those are placed", "[ranks]") {
  std::set<std::pair<std::uint64_t, std::uint64_t>> results;
  std::set<std::string> errors;
  on_every_world([&](const communicator& world) {
    for (const protocol chosen : all_protocols) {
      for (const auto& rule : {lookback::partition::automatic(), lookback::partition::cyclic()}) {
        workshop run{
            world,
            28,
            {.serial_until = 5, .near_delay = 0},
            {.protocol = chosen, .lookahead = 1, .partition = rule, .balancing = false, .groups = 7}};
        if (chosen != protocol::sequential) force_moves(run.sim, 1);
        run.sim.run_until(20);
        results.insert(run.result());
      }
      workshop split{world, 28, {.near_delay = 0}, {.protocol = chosen, .lookahead = 1, .groups = 14}};
      errors.insert(error_of([&] { split.sim.run_until(20); }));
    }
  });
  CHECK(results.size() == 1);
  CHECK(errors.size() == 1);
  CHECK(errors.begin()->contains("below the lookahead 1"));
}

struct with_pointer {
  const int* constant;
};
struct with_table {
  std::shared_ptr<const std::vector<int>> table;
};
class with_serialize {
  friend class boost::serialization::access;
  void serialize(auto& archive, unsigned /*version*/) { archive & name_; }
  std::string name_;
};
struct vouched_for {
  static constexpr bool movable = true;
  with_serialize inside;
};

template <class Process>
constexpr bool moves = lookback::detail::model<Process, token, double, lookback::no_output>::any_movable;
static_assert(moves<worker> && moves<vouched_for> && !moves<with_pointer> && !moves<with_table> &&
              !moves<with_serialize>);

}  // namespace
}  // namespace test::balancing
