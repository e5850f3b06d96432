#pragma once

#include <concepts>
#include <cstdint>

#include "lookback/graph/graph.hpp"

// Each builder is collective. It adds the nodes 0 to count - 1 in blocks, with the values `make(index)`,
// links them both ways in layer 0, and synchronizes. A rank builds only its own share.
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
  together(part.mail.network, [&] {
    if (count / static_cast<std::uint64_t>(into.ranks()) * 100 > part.mail.network.memory_share())
      fail(count, " nodes do not fit in the memory of ", into.ranks(), " ranks");
    for_each_own([&](std::uint64_t index) { into.add(node_id{index}, make(index)); });
    for_each_own(link_from);
  });
  into.synchronize();
}

void link_both_ways(auto& within, std::uint64_t one, std::uint64_t other) {
  within.queue_link(node_id{one}, node_id{other});
  within.queue_link(node_id{other}, node_id{one});
}

/// Any node but `self`.
inline std::uint64_t another(random_stream& random, std::uint64_t self, std::uint64_t count) {
  return (self + 1 + random.below(count - 1)) % count;
}

}  // namespace detail

/// A grid with 4 or 8 neighbours for each cell.
template <class Graph, std::invocable<std::uint64_t> Factory>
void build_grid(Graph& into, const grid_shape& shape, Factory&& make) {
  const std::int64_t width = shape.width;
  const std::int64_t height = shape.height;
  detail::build(into, std::uint64_t{shape.width} * shape.height, make, [&](std::uint64_t index) {
    for (const std::int64_t down : {-1, 0, 1}) {
      for (const std::int64_t right : {-1, 0, 1}) {
        if ((down == 0 && right == 0) ||
            (down != 0 && right != 0 && shape.neighbourhood == neighbourhood::von_neumann))
          continue;
        const std::int64_t x = static_cast<std::int64_t>(index) % width + right;
        const std::int64_t y = static_cast<std::int64_t>(index) / width + down;
        if (!shape.wraps && (x < 0 || x == width || y < 0 || y == height)) continue;
        into.queue_link(node_id{index},
                        static_cast<node_id>((y + height) % height * width + (x + width) % width));
      }
    }
  });
}

/// A small world (Watts and Strogatz, 1998): a ring in which each node is linked to the next `links`, except
/// that each link goes to a random other node with the probability `rewiring`. Two nodes may be linked twice.
template <class Graph, std::invocable<std::uint64_t> Factory>
void build_small_world(Graph& into, std::uint64_t count, std::uint32_t links, double rewiring,
                       Factory&& make) {
  if (!(rewiring >= 0 && rewiring <= 1))
    detail::fail("the rewiring probability ", rewiring, " is not between 0 and 1");
  if (count > 0 && links >= count) detail::fail(count, " nodes are too few for ", links, " links from each");
  detail::build(into, count, make, [&](std::uint64_t index) {
    random_stream random{mix(mix(into.seed(), count), index)};
    for (std::uint32_t ahead = 1; ahead <= links; ++ahead) {
      detail::link_both_ways(
          into, index,
          random.bernoulli(rewiring) ? detail::another(random, index, count) : (index + ahead) % count);
    }
  });
}

/// Links each node with `links` random others, so the mean degree is twice that.
template <class Graph, std::invocable<std::uint64_t> Factory>
void build_random(Graph& into, std::uint64_t count, std::uint32_t links, Factory&& make) {
  build_small_world(into, count, links, 1, make);
}

}  // namespace lookback
