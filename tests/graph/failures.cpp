#include <lookback/io/graph_checkpoint.hpp>

#include "support/graphs.hpp"

namespace test::graphs {
namespace {

/// A value that cannot travel while it is negative.
struct fragile {
  int value = 1;
  std::string text{};

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& value& text;
    if (value < 0) lookback::detail::fail("a negative value");
  }
};

template <sync_mode Mode>
using fragiles = lookback::graph<fragile, Mode>;

void build_ring(auto& graph) {
  build_grid(graph, {.width = 4 * static_cast<std::uint32_t>(graph.ranks()), .height = 1},
             [](std::uint64_t) { return fragile{}; });
}

TEST_CASE("a graph that has failed to move its values refuses to go on or be saved", "[ranks]") {
  const bool migrating = GENERATE(false, true);
  const scratch_folder folder;
  on_every_world([&](const communicator& world) {
    if (world.size() == 1) return;
    fragiles<sync_mode::ghost> graph{world};
    build_ring(graph);
    CHECK_ERROR(graph.distribute([](node) { return -1; }), "unknown rank -1");  // this does no harm
    const node_id broken{migrating ? 1U : 0U};                                  // only the second has a copy
    if (world.rank() == 0) acquire_guard(graph, graph.at(broken))->value = -1;
    CHECK_ERROR(graph.distribute([&](node each) { return graph.id(each) == broken ? 1 : world.rank(); }),
                "a negative value");
    const std::string refusal = "the graph cannot be used since values were lost: a negative value";
    CHECK_ERROR(graph.find(broken), refusal);
    CHECK_ERROR(graph.visit([](node) {}), refusal);
    CHECK_ERROR(graph.reduce(0, &fragile::value), refusal);
    CHECK_ERROR(save_checkpoint(graph, lookback::checkpoint_folder{folder / "saved"}), refusal);
  });
}

TEST_CASE("a failed write-back is raised by the next collective call of any kind", "[ranks]") {
  on_every_world([](const communicator& world) {
    if (world.size() == 1) return;
    fragiles<sync_mode::hard_sync> graph{world};
    build_ring(graph);
    if (world.rank() == 0) acquire_guard(graph, graph.at(node_id{4}))->value = -1;
    CHECK_ERROR(graph.reduce(0, &fragile::value), "a negative value");
    CHECK(graph.reduce(0, &fragile::value) == 4 * world.size());
  });
}

}  // namespace
}  // namespace test::graphs
