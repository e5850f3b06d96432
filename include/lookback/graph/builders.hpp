#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <vector>

#include "lookback/graph/graph.hpp"

// Each builder is collective. It adds the nodes 0 to count - 1 in blocks, with the values `make(index)`,
// links them both ways in layer 0, and synchronizes. No node is its own neighbour, or another's twice. A
// rank builds only its own share.
namespace lookback {

enum class neighbourhood { von_neumann, moore };

/// The node at (x, y) has the id y * width + x.
struct grid_shape {
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  lookback::neighbourhood neighbourhood = neighbourhood::von_neumann;
  bool wraps = true;
};

namespace detail {

inline constexpr std::uint64_t most_built_nodes = std::uint64_t{1} << 40;

template <class Graph>
void build(Graph& into, std::uint64_t count, auto&& make, auto&& link_from) {
  auto& part = graph_access::part(into);
  const auto for_each_own = [&](auto&& use) {
    partition::block().for_each_item(into.rank(), count, into.ranks(), use);
  };
  part.meet("a builder");
  require_same(part.mail.network, "the number of nodes", concat(count));
  if (count > most_built_nodes) fail("a graph of ", count, " nodes passes the limit of ", most_built_nodes);
  run_and_share_errors(part.mail.network, [&] {
    if (count / static_cast<std::uint64_t>(into.ranks()) * 100 > part.mail.network.memory_share())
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

}  // namespace detail

/// A grid with up to 4 or 8 neighbours for each cell.
template <class Graph, std::invocable<std::uint64_t> Factory>
void build_grid(Graph& into, const grid_shape& shape, Factory&& make) {
  std::vector<std::uint64_t> neighbours;
  detail::build(into, std::uint64_t{shape.width} * shape.height, make, [&](std::uint64_t cell) {
    detail::list_neighbours(shape, cell, neighbours);
    for (const std::uint64_t other : neighbours) into.queue_link(node_id{cell}, node_id{other});
  });
}

/// A small world (Watts and Strogatz, 1998): a ring in which each node is linked to the next `links`, except
/// that each link goes to a random other node with the probability `rewiring`. The mean degree is 2 *
/// `links`, which must be less than `count`.
template <class Graph, std::invocable<std::uint64_t> Factory>
void build_small_world(Graph& into, std::uint64_t count, std::uint32_t links, double rewiring,
                       Factory&& make) {
  if (!(rewiring >= 0 && rewiring <= 1))
    detail::fail("the rewiring probability ", rewiring, " is not between 0 and 1");
  if (const std::uint64_t degree = 2 * std::uint64_t{links}; count > 0 && degree >= count) {
    detail::fail(count, " nodes are too few for ", links, " links from each, which give a mean degree of ",
                 degree, ": use more than ", degree, " nodes, or fewer links");
  }
  const detail::small_world world{into.seed(), count, links, rewiring};
  detail::build(into, count, make, [&](std::uint64_t self) {
    for (const std::uint64_t other : world.chosen_by(self)) {
      into.queue_link(node_id{self}, node_id{other});
      into.queue_link(node_id{other}, node_id{self});
    }
  });
}

/// Links each node with `links` random others, so the mean degree is twice that.
template <class Graph, std::invocable<std::uint64_t> Factory>
void build_random(Graph& into, std::uint64_t count, std::uint32_t links, Factory&& make) {
  build_small_world(into, count, links, 1, make);
}

}  // namespace lookback
