#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "lookback/diagnosis.hpp"
#include "lookback/io/program.hpp"
#include "lookback/options.hpp"
#include "lookback/statistics.hpp"

namespace lookback {

/// A program with flags for the end and for all `options`, which runs its simulations itself.
template <time_type Time = double>
class engine_program : public program {
 public:
  /// `more_partitions` are names that `--partition` accepts and that the model then applies itself.
  engine_program(const std::string& description, Time default_end,
                 const std::vector<std::string>& more_partitions = {})
      : program{description}, end_{default_end} {
    std::vector<std::pair<std::string, std::string>> partitions{
        {"auto", "auto"}, {"block", "block"}, {"cyclic", "cyclic"}};
    for (const std::string& name : more_partitions) partitions.emplace_back(name, name);
    make_standard(
        {choice("--protocol", options_.protocol,
                {{"auto", protocol::automatic},
                 {"sequential", protocol::sequential},
                 {"conservative", protocol::conservative},
                 {"optimistic", protocol::optimistic}},
                "How ranks keep causality"),
         option("--end", end_, "Handle the events before this time"),
         option("--seed", options_.seed, "Seed of all random numbers"),
         choice("--partition", partition_, partitions, "How processes are spread over ranks"),
         flag("--no-balancing", no_balancing_, "Leave every process on the rank where it begins"),
         flag("--ignore-windows", options_.ignore_windows, "Schedule as if every window were zero"),
         flag("--quiet", options_.quiet,
              "Say nothing if a model that does not speculate gets no parallelism"),
         option("--horizon", options_.horizon, "Fixed optimism: how far past GVT to run (default: adaptive)"),
         option("--memory-limit", options_.memory_limit, "Per rank, such as 64MiB (default: half its share)")
             ->transform(CLI::AsSizeValue{true})
             ->transform(detail::without_leading_zeros)});
  }

  /// The options that the flags ask for, with the model's lookahead.
  lookback::options<Time> options(Time lookahead = {}) const {
    lookback::options<Time> given = options_;
    given.lookahead = lookahead;
    if (partition_ != "auto")
      given.partition = partition_ == "cyclic" ? partition::cyclic() : partition::block();
    if (no_balancing_) given.balancing = false;
    if (sequential_) given.protocol = protocol::sequential;
    return given;
  }

  Time end() const { return end_; }

  /// The partition with which a run begins.
  const std::string& partition_name() const { return partition_ == "auto" ? first_partition_ : partition_; }

  void add_to_report(const statistics& totals) {
    nlohmann::ordered_json causes = nlohmann::ordered_json::object();
    for (const rollback_cause& cause : totals.rollback_causes)
      causes[detail::concat(cause.process)] = cause.rollbacks;
    for (const detail::counter& each : detail::counters) report()[each.name] = totals.*each.member;
    const double rate = static_cast<double>(totals.events_committed) / std::max(totals.run_seconds, 1e-9);
    report().update({{"digest", hex_digits(totals.digest)},
                     {"rollbacks_by_cause", causes},
                     {"rounds", totals.rounds},
                     {"protocol_switches", totals.protocol_switches},
                     {"run_seconds", totals.run_seconds},
                     {"events_per_second", static_cast<std::uint64_t>(rate)}});
  }

  void add_to_report(const diagnosis& found) {
    nlohmann::ordered_json by_rank = nlohmann::ordered_json::array();
    const auto rounded = [](double seconds) { return std::round(1e3 * seconds) / 1e3; };
    for (const rank_time& each : found.ranks) {
      by_rank.push_back({{"handling", rounded(each.handling)},
                         {"saving", rounded(each.saving)},
                         {"rollback", rounded(each.rollback)},
                         {"communication", rounded(each.communication)},
                         {"waiting", rounded(each.waiting)},
                         {"output", rounded(each.output)},
                         {"idle", rounded(each.idle)}});
    }
    report().update({{"seconds_by_rank", by_rank},
                     {"ranks_in_use", found.ranks_in_use},
                     {"moves", found.moves},
                     {"processes_moved", found.processes_moved}});
    if (found.ranks.size() > 1 && !found.staying_put.empty()) report()["staying_put"] = found.staying_put;
    report()["limit"] = found.limit;
  }

 protected:
  /// Set by a flag that overrides `--protocol`.
  bool& forces_sequential() { return sequential_; }

 private:
  lookback::options<Time> options_;
  Time end_;
  std::string partition_;
  std::string first_partition_ = "block";
  bool no_balancing_ = false;
  bool sequential_ = false;
};

}  // namespace lookback
