#pragma once

#include <algorithm>
#include <lookback/simulation.hpp>
#include <optional>
#include <vector>

/// A closed network of first-come-first-served stations, with exponential service of mean 1, uniform routing
/// and no transit time. Its lookahead is zero; its windows alone let it run in parallel.
namespace queueing {

struct arrival {};

class station {
 public:
  static constexpr bool speculative = true;

  explicit station(std::size_t first_jobs) : first_jobs_{first_jobs} {}

  void start(auto& ctx) {
    for (std::size_t sent = 0; sent < first_jobs_; ++sent) ctx.send(ctx.self(), 0, arrival{});
  }

  /// An arrival only takes its place in line, so it depends on nothing that came before.
  static double window(const arrival& /*job*/) { return lookback::forever<>; }

  void handle(const arrival& /*job*/, auto& ctx) {
    const job joining{ctx.now(), ctx.random().exponential()};
    line_.emplace_back();  // it goes in from the back, past any later arrivals that were handled first
    auto place = line_.end() - 1;
    for (; place != line_.begin() && joining < place[-1]; --place) *place = place[-1];
    *place = joining;
  }

  /// The first job's departure depends on nothing after that job's arrival.
  std::optional<lookback::wakeup<>> next_wakeup() const {
    if (line_.empty()) return std::nullopt;
    return lookback::wakeup<>{.time = departure(), .as_of = line_.front().arrived};
  }

  void wake(auto& ctx) {
    busy_time_ += line_.front().service;
    total_stay_ += ctx.now() - line_.front().arrived;
    ++served_;
    free_since_ = ctx.now();
    line_.erase(line_.begin());
    ctx.send(ctx.processes()[ctx.random().below(ctx.processes().size())], 0, arrival{});
  }

  /// The time spent serving, up to `end`.
  double busy_time(double end) const { return busy_time_ + (line_.empty() ? 0 : end - service_start()); }
  double total_stay() const { return total_stay_; }
  std::uint64_t served() const { return served_; }

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& line_& free_since_& busy_time_& total_stay_& served_;
  }

 private:
  struct job {
    double arrived;
    double service;

    auto operator<=>(const job&) const = default;

    template <class Archive>
    void serialize(Archive& archive, unsigned /*version*/) {
      archive& arrived& service;
    }
  };

  double service_start() const { return std::max(free_since_, line_.front().arrived); }

  double departure() const { return service_start() + line_.front().service; }

  std::size_t first_jobs_;
  std::vector<job> line_;  // in order of arrival
  double free_since_ = 0;
  double busy_time_ = 0;
  double total_stay_ = 0;
  std::uint64_t served_ = 0;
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
  const double busy = sim.reduce(0.0, [&](const station& each) { return each.busy_time(end); });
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
