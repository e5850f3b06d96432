#include <set>

#include "support/graphs.hpp"

namespace test::graphs {
namespace {

using built = numbers<sync_mode::global_ghost>;

std::int64_t zero(std::uint64_t /*id*/) { return 0; }

/// Checks that edges go both ways, with no loops and no repeats, and returns their number.
std::uint64_t count_simple_edges(built& graph) {
  std::uint64_t edges = 0;
  graph.visit([&](node each) {
    const ids others = ids_of(graph, graph.successors(each));
    std::set<std::uint64_t> different{others.begin(), others.end()};
    different.erase(static_cast<std::uint64_t>(graph.id(each)));
    CHECK(different.size() == others.size());
    CHECK(ids_of(graph, graph.predecessors(each)) == others);
    edges += others.size();
  });
  return graph.reduce_ranks(edges);
}

/// The cells that are one move from a cell, found by measuring the distance to every other.
ids cells_beside(std::uint32_t cell, const lookback::grid_shape& shape) {
  const auto apart = [&](std::uint32_t one, std::uint32_t other, std::uint32_t size) {
    const std::uint32_t direct = std::max(one, other) - std::min(one, other);
    return shape.wraps ? std::min(direct, size - direct) : direct;
  };
  ids found;
  for (std::uint32_t other = 0; other < shape.width * shape.height; ++other) {
    const std::uint32_t x = apart(cell % shape.width, other % shape.width, shape.width);
    const std::uint32_t y = apart(cell / shape.width, other / shape.width, shape.height);
    if ((shape.neighbourhood == lookback::neighbourhood::moore ? std::max(x, y) : x + y) == 1)
      found.push_back(other);
  }
  return found;
}

TEST_CASE("a cell of any grid has each cell beside it as a neighbour once", "[graph]") {
  const lookback::grid_shape shape{
      GENERATE(1U, 2U, 3U, 5U), GENERATE(1U, 2U, 3U),
      GENERATE(lookback::neighbourhood::von_neumann, lookback::neighbourhood::moore), GENERATE(false, true)};
  on_ranks(2, [&](const communicator& world) {
    built graph{world};
    build_grid(graph, shape, zero);
    graph.visit([&](node each) {
      CHECK(ids_of(graph, graph.successors(each)) ==
            cells_beside(static_cast<std::uint32_t>(graph.id(each)), shape));
    });
  });
}

TEST_CASE("a small world has all its edges, none twice, on any rank count", "[graph]") {
  const std::uint64_t count = GENERATE(3U, 4U, 5U, 6U, 9U, 24U);
  const double rewiring = GENERATE(0.0, 0.4, 1.0);
  for (const auto links : {1U, static_cast<std::uint32_t>(count - 1) / 2}) {
    CAPTURE(count, links, rewiring);
    std::set<std::uint64_t> fingerprints;
    for (const int ranks : {1, 3}) {
      on_ranks(ranks, [&](const communicator& world) {
        built graph{world};
        build_small_world(graph, count, links, rewiring, zero);
        CHECK(count_simple_edges(graph) == 2 * count * links);
        fingerprints.insert(fingerprint(graph));
      });
    }
    CHECK(fingerprints.size() == 1);
  }
}

TEST_CASE("a small world rewires its share of the ring, to any distance", "[graph]") {
  on_ranks(1, [](const communicator& world) {
    built graph{world};
    build_small_world(graph, 1000, 2, 0.3, zero);
    int shortcuts = 0;
    int distances = 0;
    graph.visit([&](node each) {
      for (const node other : graph.successors(each)) {
        const int ahead =
            (static_cast<int>(graph.id(other)) - static_cast<int>(graph.id(each)) + 1000) % 1000;
        if (ahead <= 2 || ahead > 500) continue;
        ++shortcuts;
        distances += ahead;
      }
    });
    CHECK(std::abs(shortcuts - 600) < 70);
    CHECK(std::abs(distances / shortcuts - 250) < 25);
  });
}

TEST_CASE("more links than there are pairs of nodes are refused", "[ranks]") {
  on_every_world([](const communicator& world) {
    built graph{world};
    CHECK_ERROR(build_random(graph, 4, 2, zero), "4 nodes are too few for 2 links from each");
    CHECK_ERROR(build_small_world(graph, 2, 1, 0, zero), "use more than 2 nodes, or fewer links");
    build_random(graph, 5, 2, zero);
    CHECK(count_simple_edges(graph) == 20);
  });
}

}  // namespace
}  // namespace test::graphs
