// Faults that would otherwise show only as another result on several ranks.

#include <boost/serialization/library_version_type.hpp>  // which the next needs, in Boost 1.74
#include <boost/serialization/unordered_map.hpp>
#include <lookback/simulation.hpp>
#include <unordered_map>

#include "support/harness.hpp"

namespace test::audit {
namespace {

using lookback::communicator;
using lookback::protocol;

enum class fault { none, wide_window, global_counter, omitted_member, hash_order };

std::uint64_t names_made = 0;

struct job {
  std::string name;
  int weight = 0;
  std::unordered_map<int, int> tags;

  void serialize(auto& archive, unsigned /*version*/) { archive & name & tags; }
};

struct server {
  fault flaw;
  double from_time;
  std::vector<double> arrivals{};

  void start(auto& ctx) {
    for (int sent = 0; sent < 4; ++sent) pass_on(ctx);
  }

  static double window(const job& /*got*/) { return 5; }

  void handle(const job& /*got*/, auto& ctx) {
    arrivals.push_back(ctx.now());
    if (!shows(fault::wide_window, ctx)) std::ranges::sort(arrivals);
    if (arrivals.size() > 3) arrivals.erase(std::ranges::min_element(arrivals));
    pass_on(ctx);
  }

  bool shows(fault which, const auto& ctx) const { return flaw == which && ctx.now() >= from_time; }

  void pass_on(auto& ctx) const {
    job next{"job", shows(fault::omitted_member, ctx) ? 2 : 0, {}};
    if (shows(fault::hash_order, ctx)) next.tags = {{1, 1}, {2, 2}, {3, 3}};
    if (shows(fault::global_counter, ctx)) next.name += std::to_string(++names_made);
    ctx.send(ctx.processes()[ctx.random().below(ctx.processes().size())], ctx.random().exponential(), next);
  }
};

/// The error of a run, which must be the same on every rank. The fault shows from the given time on.
std::string verdict(fault flaw, protocol chosen, int ranks = 2, double from_time = 0) {
  std::vector<std::string> errors;
  on_ranks(ranks, [&](const communicator& world) {
    lookback::simulation<server, job> sim{world, {.protocol = chosen, .balancing = false}};
    sim.add(16, [&](std::size_t) { return server{flaw, from_time}; });
    errors.push_back(error_of([&] { sim.run_until(10 * from_time + 50); }));
  });
  CHECK(std::ranges::count(errors, errors[0]) == ranks);
  return errors[0];
}

TEST_CASE("the audit passes a sound model, and leaves a sequential run alone", "[audit]") {
  for (const protocol chosen : all_protocols) CHECK(verdict(fault::none, chosen, 3).empty());
  CHECK(verdict(fault::wide_window, protocol::sequential).empty());
  CHECK(verdict(fault::global_counter, protocol::sequential, 1).empty());
}

TEST_CASE("the audit names the member that a window too wide or a serialize gets wrong", "[audit]") {
  // By the later time, the first cases are long past.
  const double from_time = GENERATE(0, 700);
  for (const protocol chosen : {protocol::conservative, protocol::optimistic}) {
    const std::string wide = verdict(fault::wide_window, chosen, 2, from_time);
    CAPTURE(from_time, chosen, wide);
    CHECK((contains(wide, "server.arrivals[") && contains(wide, "the first one's window is too wide")));
    CHECK(contains(verdict(fault::omitted_member, chosen, 2, from_time),
                   "job.weight: a serialize omits a member"));
    CHECK(
        contains(verdict(fault::hash_order, chosen, 2, from_time), "job.tags is iterated in another order"));
  }
  CHECK(contains(verdict(fault::global_counter, protocol::optimistic, 2, from_time), "job.name"));
}

}  // namespace
}  // namespace test::audit
