#include <lookback/lookback.hpp>
#include <map>

#include "support/harness.hpp"

namespace test::served {
namespace {

using lookback::communicator;
using lookback::protocol;
using ticks = std::int64_t;

struct parcel {
  ticks length;  ///< of its next service
  int number;
};

struct visit {
  std::uint32_t station;
  int number;
  ticks arrived, service, left;

  bool operator==(const visit&) const = default;
};

/// Short whole times, zero included, so that much ties.
struct forwarding {
  static constexpr bool speculative = true;

  bool forwards = true;

  static ticks service_time(const parcel& job, auto& /*ctx*/) { return job.length; }

  void depart(parcel job, const lookback::stay<ticks>& times, auto& ctx) const {
    ctx.emit(
        visit{static_cast<std::uint32_t>(ctx.self()), job.number, times.arrived, times.service, ctx.now()});
    if (forwards)
      ctx.send(ctx.processes()[ctx.random().below(5)], ctx.random().below(2),
               parcel{ctx.random().below(9), job.number});
  }
};

using station = lookback::server<parcel, forwarding, ticks>;

struct network {
  network(const communicator& world, const lookback::options<ticks>& options, bool forwards)
      : sim{world, options} {
    sim.add(5,
            [&](std::size_t index) { return station{{forwards}, static_cast<int>(1 + index % 3 * index)}; });
    sim.on_output([&](const visit& made) { visits.push_back(made); });
  }

  void fill() {
    for (int number = 0; number < 25; ++number)
      sim.inject(sim.processes()[number % 5], number / 10, parcel{number % 4, number});
  }

  std::vector<visit> visits;
  lookback::simulation<station, parcel, ticks, visit> sim;
};

TEST_CASE("a server gives each job the first free place, in the order of arrival", "[engine]") {
  for (const std::uint32_t index : {0U, 1U, 2U}) {  // with 1, 2 and 5 places
    on_ranks(2, [&](const communicator& world) {
      network run{world, {}, false};
      lookback::random_stream random{index};
      std::vector<ticks> free_at(1 + index * index);
      std::map<int, visit> expected;
      ticks now = 0;
      for (int number = 0; number < 500; ++number) {
        const parcel job{random.below(2 * std::ssize(free_at) + 1), number};
        run.sim.inject(run.sim.processes()[index], now += random.below(3), job);
        ticks& place = *std::ranges::min_element(free_at);
        place = std::max(place, now) + job.length;
        expected[number] = {index, number, now, job.length, place};
      }
      run.sim.run_until(now / 2);
      ticks begun = 0;
      for (const auto& [number, each] : expected)
        begun += each.left >= now / 2 ? std::max<ticks>(0, now / 2 - (each.left - each.service)) : 0;
      CHECK(run.sim.reduce(ticks{}, [&](const station& each) { return each.unfinished_service(now / 2); }) ==
            begun);
      run.sim.run_until(lookback::forever<ticks>);
      CHECK(run.sim.reduce(std::size_t{}, &station::jobs) == 0);
      CHECK(run.visits.size() == (world.rank() == 0 ? 500 : 0));
      CHECK(std::ranges::all_of(run.visits,
                                [&](const visit& made) { return made == expected.at(made.number); }));
    });
  }
  CHECK_ERROR((station{{}, 0}), "a server needs at least one place");
}

struct counting {
  ticks last_arrival = -1;
  int in_order = 0;

  static ticks service_time(ticks length, auto& /*ctx*/) { return length; }
  void depart(ticks /*job*/, const lookback::stay<ticks>& times, auto& /*ctx*/) {
    if (std::exchange(last_arrival, times.arrived) < times.arrived) ++in_order;
  }
};

/// Sends all jobs at once, and a server handles them in that order.
struct timetable {
  static constexpr int jobs = 200'000;
  bool shuffled;

  void start(auto& ctx) const {
    for (ticks job = 0; job < jobs; ++job)
      ctx.send(lookback::process_id{0}, shuffled ? job * 7919 % jobs : job, ticks{jobs});
  }
};

TEST_CASE("a server takes many jobs in any order, and may have many places", "[engine]") {
  using counter = lookback::server<ticks, counting, ticks>;
  for (const auto& [places, shuffled] : {std::pair{1, true}, {3, true}, {timetable::jobs, false}}) {
    on_ranks(1, [&](const communicator& world) {
      lookback::simulation<lookback::one_of<counter, timetable>, ticks, ticks> sim{world};
      sim.add(1, [&](auto) { return counter{{}, places}; });
      sim.add(1, [&](auto) { return timetable{shuffled}; });
      sim.run_until(lookback::forever<ticks>);
      CHECK(sim.reduce<counter>(0, [](const counter& each) { return each.rules().in_order; }) ==
            timetable::jobs);
    });
  }
}

TEST_CASE("a network of servers gives one result under every protocol, and across a checkpoint", "[engine]") {
  std::uint64_t undone = 0;
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    CAPTURE(seed);
    std::vector<visit> expected;
    std::uint64_t digest = 0;
    on_ranks(1, [&](const communicator& world) {
      network run{world, {.protocol = protocol::sequential, .seed = seed}, true};
      run.fill();
      check(run.sim, 150);
      expected = run.visits;
      digest = run.sim.statistics().digest;
    });
    for (const protocol chosen : parallel_protocols) {
      const scratch_folder scratch;
      const auto program = [&](const communicator& world) {
        network run{world, {.protocol = chosen, .seed = seed}, true};
        run.fill();
        run.sim.run_until(60);
        save_checkpoint(run.sim, lookback::checkpoint_folder{scratch / "saved"});
        run.sim.run_until(150);
        if (world.rank() == 0) CHECK(run.visits == expected);
        undone += run.sim.statistics().events_undone;

        network resumed{world, {.seed = seed}, true};
        resume(resumed.sim, lookback::checkpoint_folder{scratch / "saved"});
        resumed.sim.run_until(150);
        CHECK(resumed.sim.statistics().digest == digest);
      };
      on_ranks(static_cast<int>(1 + seed % 4), program, seed);
    }
  }
  CHECK(undone > 0);
}

}  // namespace
}  // namespace test::served
