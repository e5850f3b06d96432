#include <lookback/partition/metis.hpp>

#include "support/graphs.hpp"
#include "support/scripted.hpp"

namespace test::graphs {
namespace {

using lookback::agent_order;
using global = numbers<sync_mode::global_ghost>;

/// A ring with shortcuts, some of them repeated. This and `live` made the checkpoint in the fixture graph-1.
void found_colony(global& graph) {
  constexpr std::uint64_t count = 80;
  build_random(graph, count, 0, [](std::uint64_t index) { return static_cast<std::int64_t>(index); });
  graph.visit([&](node self) {
    const auto index = static_cast<std::uint64_t>(graph.id(self));
    lookback::random_stream random{lookback::mix(lookback::mix(graph.seed(), count), index)};
    for (const std::uint64_t ahead : {1U, 2U}) {
      const node_id other{(index + (random.bernoulli(0.3) ? 1 + random.below(count - 1) : ahead)) % count};
      graph.link(self, other);
      graph.link(other, self);
    }
  });
  graph.synchronize();
}

/// Reads in order, writes, posts, links, unlinks, gives birth and kills.
void live(global& graph, agent_order order) {
  graph.step(
      [&](node self, lookback::random_stream& random) {
        std::int64_t hash = *read_guard(graph, self);
        for (const node other : graph.successors(self))
          hash = (31 * hash + *read_guard(graph, other) + static_cast<std::int64_t>(graph.weight(other))) %
                 1'000'003;
        *acquire_guard(graph, self) = hash;
        const auto others = graph.predecessors(self);
        const node other = others.empty() ? self : others[random.below(others.size())];
        if (hash % 2 == 0) graph.post(other, {hash % 10});
        if (hash % 5 == 0) graph.unlink(self, other);
        if (hash % 3 == 0)
          graph.link(self, other, {static_cast<lookback::layer>(hash % 2), static_cast<float>(hash % 4)});
        if (hash % 4 == 0) graph.set_weight(self, static_cast<float>(hash % 7));
        if (hash % 7 == 0) graph.link(other, graph.spawn(hash));
        if (hash % 11 == 0) graph.remove(other);
      },
      order);
}

std::uint64_t colony_after(int steps) {
  std::uint64_t found = 0;
  on_ranks(1, [&](const communicator& world) {
    global graph{world};
    found_colony(graph);
    for (int step = 0; step < steps; ++step) live(graph, agent_order::ascending);
    found = fingerprint(graph);
  });
  return found;
}

TEST_CASE("global ghost gives one result for any rank count, partition and order", "[ranks]") {
  const std::uint64_t expected = colony_after(12);
  on_every_world([&](const communicator& world) {
    global graph{world};
    found_colony(graph);
    for (int step = 0; step < 12; ++step) {
      live(graph, step % 2 == 0 ? agent_order::shuffled : agent_order::ascending);
      if (step == 2) graph.distribute(lookback::partition::cyclic());
      if (step == 4) graph.balance(lookback::metis_parts);
      if (step == 6) graph.distribute([](node) { return 0; });
      if (step == 8) graph.balance();
      if (step == 10) graph.distribute(lookback::partition::block());
    }
    CHECK(fingerprint(graph) == expected);
  });
}

TEST_CASE("a graph resumes on any rank count", "[checkpoints]") {
  const scratch_folder folder;
  on_ranks(3, [&](const communicator& world) {
    global graph{world};
    found_colony(graph);
    for (int step = 0; step < 4; ++step) live(graph, agent_order::shuffled);
    save_checkpoint(graph, lookback::checkpoint_folder{folder / "saved"});
  });
  const std::uint64_t expected = colony_after(8);
  // Never regenerate a fixture: every later version must open it as it is.
  const std::filesystem::path fixtures{LOOKBACK_FIXTURES};
  for (const auto& saved : {folder / "saved", fixtures / "graph-1", fixtures / "graph-2"}) {
    on_every_world([&](const communicator& world) {
      global other_seed{world, 2};
      CHECK_ERROR(resume(other_seed, lookback::checkpoint_folder{saved}), "another model or seed");
      global graph{world};
      resume(graph, lookback::checkpoint_folder{saved});
      while (graph.steps_done() < 8) live(graph, agent_order::shuffled);
      CHECK(fingerprint(graph) == expected);
    });
  }
}

TEST_CASE("balancing evens out weight, and a partitioner keeps neighbours together", "[ranks]") {
  on_every_world([](const communicator& world) {
    global graph{world};
    build_grid(graph, {30, 30}, [](std::uint64_t) { return 0; });
    graph.visit([&](node each) { graph.set_weight(each, graph.id(each) < node_id{100} ? 11 : 2); });
    for (const bool by_metis : {false, true}) {
      graph.distribute(lookback::partition::cyclic());
      by_metis ? graph.balance(lookback::metis_parts) : graph.balance();
      double load = 0;
      int cut = 0;
      graph.visit([&](node each) {
        load += graph.weight(each);
        for (const node other : graph.successors(each)) cut += graph.is_local(other) ? 0 : 1;
      });
      CHECK(std::abs(load * world.size() / 2700 - 1) < 0.06);
      if (by_metis) CHECK(cut < 110);
    }
  });
}

TEST_CASE("the engine places its processes by a graph's partition", "[ranks]") {
  const scripted::script lines = scripted::gossip();
  std::int64_t expected = 0;
  on_ranks(1, [&](const communicator& world) {
    auto sim = scripted::make(world, 64, lines);
    sim.run_until(10);
    expected = total_count(sim);
  });
  on_every_world([&](const communicator& world) {
    global graph{world};
    build_grid(graph, {8, 8}, [](std::uint64_t) { return 0; });
    graph.balance(lookback::metis_parts);
    auto sim = scripted::make(world, 64, lines, {.partition = graph.as_partition(64)});
    for (const int end : {5, 10}) {
      sim.run_until(end);
      sim.visit([&](lookback::process_id id, const scripted::actor& each) {
        *acquire_guard(graph, graph.at(static_cast<node_id>(id))) = each.count;
      });
      CHECK(graph.synchronize() == 0);
    }
    CHECK(total(graph) == expected);
  });
}

}  // namespace
}  // namespace test::graphs
