#pragma once

#include <lookback/graph.hpp>
#include <vector>

#include "support/harness.hpp"

/// Graphs of integers in all four modes.
namespace test::graphs {

using lookback::acquire_guard;
using lookback::communicator;
using lookback::node;
using lookback::node_id;
using lookback::read_guard;
using lookback::sync_mode;

/// Appends a decimal digit, so the order of updates shows.
struct append_digit {
  std::int64_t digit;

  void operator()(std::int64_t& value) const { value = (10 * value + digit) % 1'000'000'007; }
};

template <sync_mode Mode>
using numbers = lookback::graph<std::int64_t, Mode, append_digit>;

using ids = std::vector<std::uint64_t>;

/// Calls `use.operator()<Mode>(world)` for each mode on every world.
template <sync_mode... Modes>
void in_modes(auto&& use) {
  on_every_world([&](const communicator& world) { (use.template operator()<Modes>(world), ...); });
}

void in_all_modes(auto&& use) {
  in_modes<sync_mode::ghost, sync_mode::global_ghost, sync_mode::hard_sync, sync_mode::hard_sync_ghost_link>(
      use);
}
void in_hard_modes(auto&& use) { in_modes<sync_mode::hard_sync, sync_mode::hard_sync_ghost_link>(use); }

/// Node r lives on rank r, has the value 10 + r, and has an edge to every other node.
void build_clique(auto& graph) {
  const node own = graph.add(static_cast<node_id>(graph.rank()), 10 + graph.rank());
  for (int other = 0; other < graph.ranks(); ++other) {
    if (other != graph.rank()) graph.queue_link(own, static_cast<node_id>(other));
  }
  graph.synchronize();
}

node of_rank(auto& graph, int rank) { return graph.at(static_cast<node_id>(rank % graph.ranks())); }
std::int64_t value_of(auto& graph, int rank) { return *read_guard(graph, of_rank(graph, rank)); }
std::int64_t total(auto& graph) { return graph.reduce(std::int64_t{}, std::identity{}); }

/// Waits for all ranks and for all that is in flight, without synchronizing.
void meet(auto& graph) { total(graph); }

ids ids_of(auto& graph, const lookback::edge_view<node>& nodes) {
  ids found;
  for (const node each : nodes) found.push_back(static_cast<std::uint64_t>(graph.id(each)));
  return found;
}

/// A hash of all values, weights and edges in order. It checks that every edge is known at both its ends.
std::uint64_t fingerprint(auto& graph) {
  std::unordered_map<node_id, std::array<std::uint64_t, 2>> hashes;
  graph.visit([&](node each) {
    const auto self = static_cast<std::uint64_t>(graph.id(each));
    auto& [ordered, balance] =
        hashes[graph.id(each)] = {lookback::mix(self, static_cast<std::uint64_t>(8 * graph.weight(each))), 0};
    const auto hash = [](std::uint64_t from, std::uint64_t to, const lookback::edge& link) {
      return lookback::mix(
          lookback::mix(lookback::mix(from), to),
          static_cast<std::uint64_t>(link.layer) + static_cast<std::uint64_t>(64 * link.weight));
    };
    for (const lookback::edge link : graph.out_edges(each)) {
      balance += hash(self, static_cast<std::uint64_t>(graph.id(link.other)), link);
      ordered = lookback::mix(ordered, balance);
    }
    for (const lookback::edge link : graph.in_edges(each))
      balance -= hash(static_cast<std::uint64_t>(graph.id(link.other)), self, link);
  });
  CHECK(graph.reduce(std::uint64_t{}, [&](node_id id, std::int64_t) { return hashes[id][1]; }) == 0);
  return graph.reduce(std::uint64_t{}, [&](node_id id, std::int64_t value) {
    return lookback::mix(hashes[id][0], static_cast<std::uint64_t>(value));
  });
}

}  // namespace test::graphs
