#pragma once

#include <cstdint>
#include <lookback/simulation.hpp>
#include <lookback/state/server.hpp>

/// A closed network of first-come-first-served stations, with exponential service of mean 1, uniform routing
/// and no transit time. Its lookahead is zero; its windows alone let it run in parallel.
namespace queueing {

struct arrival {};

struct station_rules {
  static constexpr bool speculative = true;

  std::size_t first_jobs;
  double busy_time = 0;  ///< spent on the jobs that have left
  double total_stay = 0;
  std::uint64_t served = 0;

  void start(auto& ctx) const {
    for (std::size_t sent = 0; sent < first_jobs; ++sent) ctx.send(ctx.self(), 0, arrival{});
  }

  static double service_time(const arrival& /*job*/, auto& ctx) { return ctx.random().exponential(); }

  void depart(arrival job, const lookback::stay<>& times, auto& ctx) {
    busy_time += times.service;
    total_stay += ctx.now() - times.arrived;
    ++served;
    ctx.send(ctx.processes()[ctx.random().below(ctx.processes().size())], 0, job);
  }
};

/// An alias would do for a new model. This keeps the name by which older checkpoints know the type.
struct station : lookback::server<arrival, station_rules> {
  using server::admit, server::restore;  // for format_1.hpp
  using server::server;
};

using simulation = lookback::simulation<station, arrival>;

struct measures {
  double utilization;
  double throughput;  ///< of the whole network
  double mean_stay;   ///< at one station
};

inline measures measure(const simulation& sim) {
  const double end = sim.now();
  const auto total = [&](auto member) {
    return sim.reduce(0.0, [&](const station& each) { return static_cast<double>(each.rules().*member); });
  };
  const double busy = total(&station_rules::busy_time) +
                      sim.reduce(0.0, [&](const station& each) { return each.unfinished_service(end); });
  const double served = total(&station_rules::served);
  return {busy / end / static_cast<double>(sim.processes().size()), served / end,
          total(&station_rules::total_stay) / served};
}

/// The steady state (Gordon and Newell, 1967), and the mean stay by Little's law.
inline measures exact(std::size_t stations, std::size_t jobs_each) {
  const auto count = static_cast<double>(stations);
  const double jobs = count * static_cast<double>(jobs_each);
  const double utilization = jobs / (jobs + count - 1);
  return {utilization, count * utilization, jobs / (count * utilization)};
}

}  // namespace queueing
