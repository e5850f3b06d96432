#pragma once

#include <algorithm>
#include <lookback/simulation.hpp>
#include <optional>
#include <vector>

/// A closed network of first-come-first-served stations, with exponential service of mean 1, uniform routing
/// and no transit time. Its lookahead is zero; its windows alone let it run in parallel.
namespace queueing {

struct arrival {};

struct job {
  double arrived;
  double service;

  auto operator<=>(const job&) const = default;
};

struct station {
  static constexpr bool speculative = true;

  std::size_t first_jobs;
  std::vector<job> line{};  ///< in order of arrival
  double free_since = 0;
  double busy_time = 0;  ///< spent on the jobs that have left
  double total_stay = 0;
  std::uint64_t served = 0;

  void start(auto& ctx) {
    for (std::size_t sent = 0; sent < first_jobs; ++sent) ctx.send(ctx.self(), 0, arrival{});
  }

  /// An arrival only takes its place in line, so it depends on nothing that came before.
  static double window(const arrival& /*got*/) { return lookback::forever<>; }

  void handle(const arrival& /*got*/, auto& ctx) {
    const job joining{ctx.now(), ctx.random().exponential()};
    line.emplace_back();  // it goes in from the back, past any later arrivals that were handled first
    auto place = line.end() - 1;
    for (; place != line.begin() && joining < place[-1]; --place) *place = place[-1];
    *place = joining;
  }

  /// The first job's departure depends on nothing after that job's arrival.
  std::optional<lookback::wakeup<>> next_wakeup() const {
    if (line.empty()) return std::nullopt;
    return lookback::wakeup<>{.time = departure(), .as_of = line.front().arrived};
  }

  void wake(auto& ctx) {
    busy_time += line.front().service;
    total_stay += ctx.now() - line.front().arrived;
    ++served;
    free_since = ctx.now();
    line.erase(line.begin());
    ctx.send(ctx.processes()[ctx.random().below(ctx.processes().size())], 0, arrival{});
  }

  /// The time spent serving, up to `end`.
  double busy_until(double end) const { return busy_time + (line.empty() ? 0 : end - service_start()); }

  double service_start() const { return std::max(free_since, line.front().arrived); }
  double departure() const { return service_start() + line.front().service; }
};

using simulation = lookback::simulation<station, arrival>;

struct measures {
  double utilization;
  double throughput;  ///< of the whole network
  double mean_stay;   ///< at one station
};

inline measures measure(const simulation& sim) {
  const double end = sim.now();
  const auto served = static_cast<double>(sim.reduce(std::uint64_t{0}, &station::served));
  const double busy = sim.reduce(0.0, [&](const station& each) { return each.busy_until(end); });
  return {busy / end / static_cast<double>(sim.processes().size()), served / end,
          sim.reduce(0.0, &station::total_stay) / served};
}

/// The steady state (Gordon and Newell, 1967), and the mean stay by Little's law.
inline measures exact(std::size_t stations, std::size_t jobs_each) {
  const auto count = static_cast<double>(stations);
  const double jobs = count * static_cast<double>(jobs_each);
  const double utilization = jobs / (jobs + count - 1);
  return {utilization, count * utilization, jobs / (count * utilization)};
}

}  // namespace queueing
