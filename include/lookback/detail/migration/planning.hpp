#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "lookback/detail/migration/movable_processes.hpp"
#include "lookback/detail/net/collectives.hpp"

// Where to cut the line. Each rank knows only its own load in detail, and finds the cuts that fall in its
// stretch.
namespace lookback::detail {

/// Collective: the division that gives the first `width` ranks equal loads. `busy` is this rank's recent time
/// in handlers, by which its events are weighed.
[[gnu::cold]] inline division plan_division(endpoint& network, const division& present, int width,
                                            const load_profile& own, double busy) {
  const auto ranks = static_cast<std::size_t>(network.size()),
             rank = static_cast<std::size_t>(network.rank());
  double events = 0;
  for (const load_profile::step& each : own.movable) events += static_cast<double>(each.events);
  const double weight = busy / std::max(1.0, events + static_cast<double>(own.fixed));

  std::vector<double> loads(2 * ranks);
  loads[rank] = weight * events;
  loads[ranks + rank] = weight * static_cast<double>(own.fixed);
  loads = sum_of_all(network, loads);
  const std::span<const double> movable{loads.data(), ranks},
      fixed{loads.data() + ranks, static_cast<std::size_t>(width)};
  const auto sum = [](std::span<const double> some) {
    return std::accumulate(some.begin(), some.end(), 0.0);
  };
  if (!(sum(movable) > 0))
    return width == present.ranks_in_use() ? present : division::even(present.line, width, network.size());

  // A rank takes what its fixed load leaves room for.
  std::vector<double> room;
  const double mean = (sum(movable) + sum(fixed)) / width;
  for (const double each : fixed) room.push_back(std::max(0.0, mean - each));
  const double scale = sum(movable) / sum(room);

  std::vector<std::uint32_t> cuts(ranks + 1);
  double target = 0, passed = sum(movable.first(rank));
  const double own_begin = passed, own_end = sum(movable.first(rank + 1));
  std::uint32_t at = present.cuts[rank];
  auto next = own.movable.begin();
  for (std::size_t cut = 1; cut < room.size(); ++cut) {
    target += scale * room[cut - 1];
    if (target < own_begin || target >= own_end) continue;
    for (; next != own.movable.end() && passed + weight * static_cast<double>(next->events) / 2 <= target;
         ++next) {
      passed += weight * static_cast<double>(next->events);
      at = next->end;
    }
    cuts[cut] = at;
  }
  cuts = sum_of_all(network, cuts);
  std::fill(cuts.begin() + width, cuts.end(), present.line.units);
  std::inclusive_scan(cuts.begin(), cuts.end(), cuts.begin(),
                      std::ranges::max);  // for a target at the very end
  return {present.line, std::move(cuts)};
}

/// Collective: whether every rank that would grow has room for that.
[[gnu::cold]] inline bool fits_in_memory(endpoint& network, const division& present, const division& next,
                                         movable_bytes own, std::uint64_t memory_limit) {
  const auto ranks = static_cast<std::size_t>(network.size()),
             rank = static_cast<std::size_t>(network.rank());
  std::vector<double> sizes(2 * ranks);
  const double stretch = std::max(1U, present.cuts[rank + 1] - present.cuts[rank]);
  for (std::size_t to = 0; to < ranks; ++to) {
    const double from = std::max(present.cuts[rank], next.cuts[to]),
                 until = std::min(present.cuts[rank + 1], next.cuts[to + 1]);
    const double share = std::max(0.0, until - from) / stretch;
    sizes[to] = share * static_cast<double>(own.states);
    sizes[ranks + to] = share * static_cast<double>(own.events);
  }
  sizes = sum_of_all(network, sizes);
  // A move holds the states in messages and in two arrays at once, and events need room to multiply.
  const auto too_much = [](double size, std::uint64_t now, std::uint64_t room) {
    return size > static_cast<double>(std::max(now, room / 4));
  };
  return !on_any_rank(network, too_much(sizes[rank], own.states, network.memory_share()) ||
                                   too_much(sizes[ranks + rank], own.events, memory_limit));
}

}  // namespace lookback::detail
