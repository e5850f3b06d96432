#pragma once

#include <metis.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "lookback/detail/support/fail.hpp"
#include "lookback/detail/system/child_process.hpp"
#include "lookback/partition/topology.hpp"

namespace lookback {
namespace detail {

/// A topology as METIS wants it: symmetric rows without loops or repeats, and integer weights that sum
/// safely.
class metis_input {
 public:
  metis_input(const topology& shape, int parts) : starts(shape.weights.size() + 1) {
    if (shape.weights.size() > most || 2 * shape.links.size() > most)
      fail("METIS takes at most ", most, " items and half as many links");
    for (const topology::link& each : shape.links) {
      if (std::max(each.from, each.to) >= shape.weights.size())
        fail("a link names item ", std::max(each.from, each.to), ", but there are ", shape.weights.size());
    }
    item_weights = as_integers(capped(validated(shape.weights), static_cast<std::size_t>(parts)));
    link_weights = as_integers(validated(fill_rows(shape)));
  }

  std::vector<idx_t> starts;
  std::vector<idx_t> neighbours;
  std::vector<idx_t> item_weights;
  std::vector<idx_t> link_weights;

 private:
  static constexpr std::size_t most = std::size_t{1} << 29;

  std::vector<double> fill_rows(const topology& shape) {
    std::vector<std::size_t> ends(shape.weights.size() + 1);
    const auto both_ways = [&](auto&& use) {
      for (const auto& [from, to, weight] : shape.links) {
        if (from == to) continue;
        use(from, to, weight);
        use(to, from, weight);
      }
    };
    both_ways([&](std::uint32_t from, std::uint32_t, double) { ++ends[from + 1]; });
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    std::vector<std::pair<idx_t, double>> entries(ends.back());
    both_ways([&](std::uint32_t from, std::uint32_t to, double weight) {
      entries[ends[from]++] = {static_cast<idx_t>(to), weight};
    });

    std::vector<double> weights;
    for (std::size_t item = 0, at = 0; item < shape.weights.size();
         starts[++item] = static_cast<idx_t>(neighbours.size())) {
      std::sort(entries.data() + at, entries.data() + ends[item]);
      for (const std::size_t first = at; at < ends[item]; ++at) {
        if (at == first || entries[at].first != neighbours.back()) {
          neighbours.push_back(entries[at].first);
          weights.push_back(0);
        }
        weights.back() += entries[at].second;
      }
    }
    return weights;
  }

  /// The weights, none of which is then zero.
  static std::vector<double> validated(std::vector<double> weights) {
    double total = 0;
    for (double& weight : weights) {
      if (!(weight >= 0) || !std::isfinite(total += weight))
        fail("the weight ", weight, " is negative or not finite");
      weight = std::max(weight, std::numeric_limits<double>::min());
    }
    return weights;
  }

  /// An item that outweighs a part gets one to itself. Left as it is, METIS would leave other parts empty.
  static std::vector<double> capped(std::vector<double> weights, std::size_t parts) {
    if (weights.size() <= parts) return weights;
    std::vector<double> sorted = weights;
    auto heavy = sorted.begin() + static_cast<std::ptrdiff_t>(parts) - 1;
    std::partial_sort(sorted.begin(), heavy, sorted.end(), std::greater<>{});
    double shared = std::accumulate(heavy, sorted.end(), 0.0);
    double sharing_parts = 1;
    for (; heavy != sorted.begin() && heavy[-1] <= shared / sharing_parts; ++sharing_parts)
      shared += *--heavy;
    for (double& weight : weights) weight = std::min(weight, shared / sharing_parts);
    return weights;
  }

  static std::vector<idx_t> as_integers(const std::vector<double>& weights) {
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    const auto wanted_total = static_cast<double>(std::min(most, 1000 * weights.size()));
    std::vector<idx_t> scaled(weights.size());
    std::ranges::transform(weights, scaled.begin(), [&](double weight) {
      return std::max<idx_t>(1, static_cast<idx_t>(weight / total * wanted_total));
    });
    return scaled;
  }
};

/// METIS reports its errors to itself by SIGABRT and SIGTERM, and installs handlers for them. These would
/// take a real SIGTERM for an error, and crash if it came to another thread.
inline std::vector<int> call_metis(metis_input& input, idx_t parts) {
  auto items = static_cast<idx_t>(input.item_weights.size());
  // The k-way method is the faster one, but leaves parts of a small graph empty.
  const auto method = items < 100 * parts ? METIS_PartGraphRecursive : METIS_PartGraphKway;
  const shared_pages<idx_t> found{input.item_weights.size()};
  const shared_pages<int> outcome{1};
  int& status = outcome.values().front();
  run_with_own_signal_handlers("METIS", [&] {
    idx_t constraints = 1;
    idx_t cut = 0;
    status = method(&items, &constraints, input.starts.data(), input.neighbours.data(),
                    input.item_weights.data(), nullptr, input.link_weights.data(), &parts, nullptr, nullptr,
                    nullptr, &cut, found.values().data());
  });
  if (status != METIS_OK)
    fail("METIS failed with status ", status, status == METIS_ERROR_MEMORY ? ": out of memory" : "");
  return {found.values().begin(), found.values().end()};
}

}  // namespace detail

/// Splits a topology into parts of equal weight with a light cut, using METIS (Karypis and Kumar, 1998), and
/// returns each item's part. One topology always gives one answer. METIS reseeds `rand()` and draws from it.
/// Link `lookback::metis`.
inline std::vector<int> metis_parts(const topology& shape, int parts) {
  if (parts < 1) detail::fail("a partition needs at least one part, not ", parts);
  detail::metis_input input{shape, parts};
  if (parts > 1 && std::ssize(shape.weights) > parts) return detail::call_metis(input, parts);
  std::vector<int> found(shape.weights.size());
  if (parts > 1) std::iota(found.begin(), found.end(), 0);
  return found;
}

}  // namespace lookback
