#include <lookback/io/graph_checkpoint.hpp>

#include "support/graphs.hpp"

namespace test::graphs {

/// A value that cannot travel while it is negative, nor be merged if it is 13.
struct fragile {
  int value = 1;
  std::string text{};

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & value;
    if (value < 0 && Archive::is_saving::value) lookback::detail::fail("a negative value");
    archive & text;
  }
};

}  // namespace test::graphs

template <>
struct lookback::data_update<test::graphs::fragile> {
  static void apply(test::graphs::fragile& held, test::graphs::fragile&& incoming) {
    if (incoming.value == 13) detail::fail("an unlucky value");
    held = std::move(incoming);
  }
};

namespace test::graphs {
namespace {

struct increment {
  bool fails;

  void operator()(fragile& target) const {
    ++target.value;
    if (fails) lookback::detail::fail("a bad update");
  }
};

template <sync_mode Mode>
using fragiles = lookback::graph<fragile, Mode, increment>;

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

TEST_CASE("a graph that has failed to publish a write refuses to go on", "[ranks]") {
  on_every_world([](const communicator& world) {
    fragiles<sync_mode::global_ghost> graph{world};
    build_ring(graph);
    if (world.rank() == 0) acquire_guard(graph, graph.at(node_id{1}))->value = 13;
    CHECK_ERROR(graph.synchronize(), "an unlucky value");
    CHECK_ERROR(graph.visit([](node) {}), "values were lost: an unlucky value");
  });
}

TEST_CASE("a graph names a call that only some ranks make", "[ranks]") {
  const scratch_folder folder;
  on_every_world([&](const communicator& world) {
    if (world.size() == 1) return;
    fragiles<sync_mode::ghost> graph{world};
    build_ring(graph);
    const std::vector<std::pair<std::string, std::function<void()>>> calls{
        {"synchronize(nodes)", [&] { graph.synchronize({}); }},
        {"step", [&] { graph.step([](node) {}); }},
        {"reduce", [&] { graph.reduce(0, &fragile::value); }},
        {"distribute", [&] { graph.distribute(lookback::partition::cyclic()); }},
        {"balance", [&] { graph.balance(); }},
        {"as_partition", [&] { graph.as_partition(1); }},
        {"save_checkpoint", [&] { save_checkpoint(graph, lookback::checkpoint_folder{folder / "saved"}); }}};
    for (const auto& call : calls) {
      CHECK_ERROR(world.rank() == 1 ? call.second() : void(graph.synchronize()),
                  "rank 0 is in synchronize but rank 1 is in " + call.first + ":");
    }
    CHECK(graph.synchronize() == 0);
    CHECK_ERROR(world.rank() == 1 ? graph.reduce_ranks(1.0) : graph.reduce_ranks(1),
                "in another reduce_ranks");
    CHECK_ERROR(graph.reduce(0, [&](const fragile&) { return graph.reduce_ranks(1); }),
                "reduce_ranks is collective, and cannot be called within reduce");
    CHECK(graph.reduce(0, &fragile::value) == 4 * world.size());
    if (world.rank() != 0) return;
    CHECK_ERROR(graph.reduce(0, &fragile::value), "rank 0 is in reduce but rank 1 is in the destructor");
  });
}

TEST_CASE("an update that throws holds up no other", "[ranks]") {
  on_every_world([](const communicator& world) {
    fragiles<sync_mode::ghost> graph{world};
    build_ring(graph);
    graph.visit([&](node each) { graph.post(each, {graph.id(each) == node_id{0}}); });
    CHECK_ERROR(graph.synchronize(), "a bad update");
    graph.visit([&](node each) {
      for (const node other : graph.successors(each)) CHECK(read_guard(graph, other)->value == 2);
    });
  });
}

TEST_CASE("what the function given to distribute changes is kept", "[ranks]") {
  in_modes<sync_mode::global_ghost, sync_mode::hard_sync>([]<sync_mode Mode>(const communicator& world) {
    const auto change_and_move = [&](bool at_once) {
      numbers<Mode> graph{world};
      build_grid(graph, {.width = 20, .height = 1}, [](std::uint64_t) { return std::int64_t{}; });
      const auto index = [&](node each) { return static_cast<int>(graph.id(each)); };
      const auto change = [&](node each) {
        *acquire_guard(graph, each) = index(each);
        graph.set_weight(each, static_cast<float>(index(each)));
        graph.queue_link(each, static_cast<node_id>((index(each) + 7) % 20));
        if (index(each) == 3) graph.add(node_id{99}, 99);
      };
      if (!at_once) graph.visit(change);
      graph.distribute([&](node each) {
        if (at_once) change(each);
        return index(each) % world.size();
      });
      graph.visit(
          [&](node each) { CHECK((index(each) == 99 || index(each) % world.size() == world.rank())); });
      return fingerprint(graph);
    };
    CHECK(change_and_move(true) == change_and_move(false));
  });
}

TEST_CASE("a value that cannot be lent is named by its own error", "[ranks]") {
  on_every_world([](const communicator& world) {
    if (world.size() == 1) return;
    fragiles<sync_mode::hard_sync> graph{world};
    build_ring(graph);
    if (world.rank() == 1) acquire_guard(graph, graph.at(node_id{4}))->value = -1;
    graph.reduce_ranks(0);
    if (world.rank() == 0) const read_guard fetched{graph, graph.at(node_id{4})};
    CHECK_ERROR(graph.synchronize(), "a negative value");
  });
}

TEST_CASE("a graph that has failed to write back says so at the next call, and refuses to go on", "[ranks]") {
  on_every_world([](const communicator& world) {
    if (world.size() == 1) return;
    fragiles<sync_mode::hard_sync> graph{world};
    build_ring(graph);
    if (world.rank() == 0) acquire_guard(graph, graph.at(node_id{4}))->value = -1;
    CHECK_ERROR(graph.reduce(0, &fragile::value), "a negative value");
    CHECK_ERROR(graph.synchronize(), "values were lost: a negative value");
  });
}

}  // namespace
}  // namespace test::graphs
