#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <string>
#include <vector>

#include "lookback/detail/control/stopwatch.hpp"
#include "lookback/detail/net/collectives.hpp"
#include "lookback/diagnosis.hpp"

namespace lookback::detail {

/// Collective.
[[gnu::cold]] inline std::vector<rank_time> time_by_rank(endpoint& network, const stopwatch::totals& spent,
                                                         duration saving) {
  const auto seconds = [](duration span) { return std::chrono::duration<double>{span}.count(); };
  saving = std::min(saving, spent[activity::handling]);
  const rank_time own{seconds(spent[activity::handling] - saving),
                      seconds(saving),
                      seconds(spent[activity::rollback]),
                      seconds(spent[activity::communication]),
                      seconds(spent[activity::waiting]),
                      seconds(spent[activity::output]),
                      seconds(spent[activity::idle])};
  return all_reduce(network, std::vector{own},
                    [](std::vector<rank_time> low, const std::vector<rank_time>& high) {
                      low.insert(low.end(), high.begin(), high.end());
                      return low;
                    });
}

/// Names the largest loss. `balanced` says whether processes were free to move.
[[gnu::cold]] inline std::string name_limit(const diagnosis& of, bool balanced) {
  const auto ranks = static_cast<double>(of.ranks.size());
  const auto mean = [&](double rank_time::* part) {
    double sum = 0;
    for (const rank_time& each : of.ranks) sum += each.*part;
    return sum / ranks;
  };
  const double handling = mean(&rank_time::handling), output = mean(&rank_time::output),
               idle = mean(&rank_time::idle);
  const double speculation = mean(&rank_time::saving) + mean(&rank_time::rollback);
  const double rounds = mean(&rank_time::communication) + mean(&rank_time::waiting);
  const double all = handling + output + idle + speculation + rounds;
  if (!(all > 0)) return "Nothing has run yet.";
  const auto share = [&](double part) { return concat(std::lround(100 * part / all), "% of the time"); };
  const auto busiest = std::ranges::max_element(of.ranks, {}, &rank_time::handling);
  const double uneven = std::min(rounds, busiest->handling - handling);

  const double worst = std::max({output, idle, speculation, uneven, rounds - uneven});
  if (worst < handling / 3)
    return concat("Events take ", share(handling), ": make the handlers cheaper, or try more ranks.");
  if (worst == output) return concat("Output takes ", share(output), ": emit less, or write it per rank.");
  if (worst == idle)
    return concat("Too few events can run at once, so ", of.ranks_in_use, " of ", of.ranks.size(),
                  " ranks were fastest: try a larger model, a lookahead or windows, or use the others for "
                  "replications.");
  if (worst == speculation)
    return concat("Saving and undoing take ", share(speculation),
                  ": keep large states in state_map, state_vector or state_queue, or give a lookahead.");
  if (worst == uneven)
    return concat("Rank ", busiest - of.ranks.begin(), " has ",
                  std::lround(100 * (busiest->handling / handling - 1)), "% more work than the mean: ",
                  balanced && of.staying_put.empty()
                      ? "split its busiest processes."
                      : "let the processes move, or choose another partition.");
  return concat("Messages and waiting take ", share(rounds),
                ": try a lookahead, windows, groups, or fewer ranks.");
}

}  // namespace lookback::detail
