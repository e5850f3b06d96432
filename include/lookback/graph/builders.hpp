#pragma once

#include <concepts>
#include <cstdint>
#include <vector>

#include "lookback/detail/graph/generators.hpp"
#include "lookback/graph/graph.hpp"
#include "lookback/graph/grid_shape.hpp"

// Each builder is collective. It adds the nodes 0 to count - 1 in blocks, with the values `make(index)`,
// links them both ways in layer 0, and synchronizes. No node is its own neighbour, or another's twice. A
// rank builds only its own share.
namespace lookback {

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
