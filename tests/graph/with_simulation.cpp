// A graph beside a simulation.

#include "support/graphs.hpp"
#include "support/scripted.hpp"

namespace test::graphs {
namespace {

TEST_CASE("a partition needs a node for every process", "[ranks]") {
  on_every_world([](const communicator& world) {
    numbers<sync_mode::ghost> graph{world};
    for (const int id : {0, 1, 2, 4, 1'000'000}) {
      if (id % world.size() == world.rank()) graph.add(static_cast<node_id>(id));
    }
    for (const std::size_t count : {4UL, 5UL, 1'000'001UL, 1UL << 60})
      CHECK_ERROR(graph.as_partition(count), "the graph has no node 3:");
    const lookback::partition placed = graph.as_partition(3);
    for (const int id : {0, 1, 2})
      CHECK(placed.owner(static_cast<std::uint64_t>(id), 3, world.size()) == id % world.size());
    graph.remove(node_id{0});
    CHECK_ERROR(graph.as_partition(3), "the graph has no node 0:");
  });
}

TEST_CASE("a handler may look at a graph's edges, but not reach its values or change it", "[ranks]") {
  in_modes<sync_mode::global_ghost, sync_mode::hard_sync>([]<sync_mode Mode>(const communicator& world) {
    numbers<Mode> graph{world};
    build_clique(graph);
    const std::uint64_t before = fingerprint(graph);
    const node own = of_rank(graph, world.rank());
    const auto run = [&](const std::function<void()>& use, bool at_start) {
      scripted::script lines;
      lines.start = [&](scripted::actor&, scripted::context&) { at_start ? use() : void(); };
      lines.on_signal = [&](scripted::actor&, const scripted::signal&, scripted::context&) { use(); };
      auto sim = scripted::make(world, 1, lines);
      sim.inject(scripted::id(0), 1, scripted::signal{});
      sim.run_until(2);
    };
    const std::vector<std::pair<std::string, std::function<void()>>> calls{
        {"a guard", [&] { const read_guard held{graph, own}; }},
        {"a guard", [&] { const acquire_guard held{graph, own}; }},
        {"a guard", [&] { const lookback::lock_guard held{graph, own}; }},
        {"a guard", [&] { const lookback::multi_guard held{graph, {own}}; }},
        {"add", [&] { graph.add(node_id{99}); }},
        {"spawn", [&] { graph.spawn(); }},
        {"remove", [&] { graph.remove(own); }},
        {"link", [&] { graph.link(own, own); }},
        {"queue_link", [&] { graph.queue_link(own, own); }},
        {"unlink", [&] { graph.unlink(own, own); }},
        {"post", [&] { graph.post(own, {1}); }},
        {"set_weight", [&] { graph.set_weight(own, 2); }},
        {"reduce", [&] { total(graph); }},
        {"synchronize", [&] { graph.synchronize(); }}};
    for (const bool at_start : {false, true}) {
      for (const auto& call : calls)
        CHECK_ERROR(run(call.second, at_start),
                    call.first + " cannot be used on a graph within a simulation's handler");
      run([&] { CHECK(std::ssize(graph.successors(graph.at(graph.id(own)))) == world.size() - 1); },
          at_start);
    }
    graph.synchronize();
    CHECK(fingerprint(graph) == before);
  });
}

}  // namespace
}  // namespace test::graphs
