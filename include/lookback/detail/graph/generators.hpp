#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "lookback/detail/graph/graph_access.hpp"
#include "lookback/detail/net/collectives.hpp"
#include "lookback/graph/grid_shape.hpp"
#include "lookback/model/random.hpp"
#include "lookback/partition/partition.hpp"

// What the builders in graph/builders.hpp are made of.
namespace lookback::detail {

/// More than any machine holds, and small enough that the arithmetic of a block partition cannot overflow.
inline constexpr std::uint64_t most_built_nodes = std::uint64_t{1} << 40;

/// A rough size of a node with a few edges. It serves only to refuse a count that is far too great.
inline constexpr std::uint64_t least_bytes_per_node = 100;

/// Collective: adds this rank's block of the nodes, calls `link_from(index)` for each, and synchronizes.
template <class Graph>
void build(Graph& into, std::uint64_t count, auto&& make, auto&& link_from) {
  const auto for_each_own = [&](auto&& use) {
    partition::block().for_each_item(into.rank(), count, into.ranks(), use);
  };
  endpoint& network = graph_access::enter(into, "a builder");
  require_same(network, "the number of nodes", concat(count));
  if (count > most_built_nodes) fail("a graph of ", count, " nodes passes the limit of ", most_built_nodes);
  run_and_share_errors(network, [&] {
    if (count / static_cast<std::uint64_t>(into.ranks()) * least_bytes_per_node > network.memory_share())
      fail(count, " nodes do not fit in the memory of ", into.ranks(), " ranks");
    for_each_own([&](std::uint64_t index) { into.add(node_id{index}, make(index)); });
    for_each_own(link_from);
  });
  into.synchronize();
}

/// Lists the cells beside one. On a narrow grid that wraps, several directions lead to the same cell.
inline void list_neighbours(const grid_shape& shape, std::uint64_t cell, std::vector<std::uint64_t>& found) {
  const std::int64_t width = shape.width;
  const std::int64_t height = shape.height;
  found.clear();
  for (const std::int64_t down : {-1, 0, 1}) {
    for (const std::int64_t right : {-1, 0, 1}) {
      if (down != 0 && right != 0 && shape.neighbourhood == neighbourhood::von_neumann) continue;
      const std::int64_t x = static_cast<std::int64_t>(cell) % width + right;
      const std::int64_t y = static_cast<std::int64_t>(cell) / width + down;
      if (!shape.wraps && (x < 0 || x == width || y < 0 || y == height)) continue;
      const auto other = static_cast<std::uint64_t>((y + height) % height * width + (x + width) % width);
      if (other != cell && std::ranges::find(found, other) == found.end()) found.push_back(other);
    }
  }
}

/// Chooses the links of a small world, node by node.
///
/// Of any two nodes only one may choose the other, so no pair is linked twice, and no node need know what
/// others have chosen. For that, each distance around the ring has one direction in which all nodes look.
struct small_world {
  std::uint64_t seed;
  std::uint64_t count;
  std::uint32_t links;
  double rewiring;

  /// The `links` different nodes that one node chooses.
  std::vector<std::uint64_t> chosen_by(std::uint64_t self) const {
    random_stream random{mix(mix(seed, count), self)};
    // Opposite nodes see each other in both directions, so only the lower may choose.
    const std::uint64_t farthest = self < count / 2 ? count / 2 : (count - 1) / 2;
    std::vector<std::uint64_t> chosen;
    index_map taken;
    const auto take = [&](std::uint64_t distance) {
      if (taken.find(distance) != index_map::absent) return;
      taken.assign(distance, 0);
      const bool forward = distance <= links || mix(mix(seed), distance) % 2 == 0;
      chosen.push_back((forward ? self + distance : self + count - distance) % count);
    };
    for (std::uint64_t distance = 1; distance <= links; ++distance) {
      if (!random.bernoulli(rewiring)) take(distance);
    }
    while (chosen.size() < links) take(1 + random.below(farthest));
    return chosen;
  }
};

}  // namespace lookback::detail
