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

namespace lookback::detail {

/// A topology as METIS wants it: symmetric rows without loops or repeats, and integer weights that sum
/// safely.
class metis_input {
 public:
  metis_input(const topology& shape, int parts) : starts_(shape.weights.size() + 1) {
    if (shape.weights.size() > most || 2 * shape.links.size() > most)
      fail("METIS takes at most ", most, " items and half as many links");
    for (const topology::link& each : shape.links) {
      if (std::max(each.from, each.to) >= shape.weights.size())
        fail("a link names item ", std::max(each.from, each.to), ", but there are ", shape.weights.size());
    }
    item_weights_ = as_integers(capped(validated(shape.weights), static_cast<std::size_t>(parts)));
    link_weights_ = as_integers(validated(fill_rows(shape)));
  }

  /// Calls METIS, and returns each item's part.
  ///
  /// METIS reports its errors to itself by SIGABRT and SIGTERM, and installs handlers for them. These would
  /// take a real SIGTERM for an error, and crash if it came to another thread, so they are kept from the
  /// host.
  std::vector<int> split(idx_t parts) {
    auto items = static_cast<idx_t>(item_weights_.size());
    // The k-way method is the faster one, but leaves parts of a small graph empty.
    const auto method = items < 100 * parts ? METIS_PartGraphRecursive : METIS_PartGraphKway;
    const shared_pages<idx_t> found{item_weights_.size()};
    const shared_pages<int> outcome{1};
    int& status = outcome.values().front();
    run_with_own_signal_handlers("METIS", [&] {
      idx_t constraints = 1;
      idx_t cut = 0;
      status = method(&items, &constraints, starts_.data(), neighbours_.data(), item_weights_.data(), nullptr,
                      link_weights_.data(), &parts, nullptr, nullptr, nullptr, &cut, found.values().data());
    });
    if (status != METIS_OK)
      fail("METIS failed with status ", status, status == METIS_ERROR_MEMORY ? ": out of memory" : "");
    return {found.values().begin(), found.values().end()};
  }

 private:
  /// Counts and sums of weights up to this leave headroom in an `idx_t` of 32 bits.
  static constexpr std::size_t most = std::size_t{1} << 29;

  /// Fills the rows, merging repeated links, and returns the weight of each entry.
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
         starts_[++item] = static_cast<idx_t>(neighbours_.size())) {
      std::sort(entries.data() + at, entries.data() + ends[item]);
      for (const std::size_t first = at; at < ends[item]; ++at) {
        if (at == first || entries[at].first != neighbours_.back()) {
          neighbours_.push_back(entries[at].first);
          weights.push_back(0);
        }
        weights.back() += entries[at].second;
      }
    }
    return weights;
  }

  /// Refuses bad weights, and raises zeros to the least positive number, so that no sum is zero.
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

  /// Scales the weights to a mean of 1000, which keeps about three digits, unless their sum would pass
  /// `most`.
  static std::vector<idx_t> as_integers(const std::vector<double>& weights) {
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    const auto wanted_total = static_cast<double>(std::min(most, 1000 * weights.size()));
    std::vector<idx_t> scaled(weights.size());
    std::ranges::transform(weights, scaled.begin(), [&](double weight) {
      return std::max<idx_t>(1, static_cast<idx_t>(weight / total * wanted_total));
    });
    return scaled;
  }

  std::vector<idx_t> starts_;  // of each item's row in `neighbours`
  std::vector<idx_t> neighbours_;
  std::vector<idx_t> item_weights_;
  std::vector<idx_t> link_weights_;
};

}  // namespace lookback::detail
