// What reads, writes and changes of structure mean in each mode.

#include "support/graphs.hpp"

namespace test::graphs {
namespace {

using lookback::distant_writes;
using lookback::detail::is_hard;

TEST_CASE("a write to a local node is seen as the mode says", "[ranks]") {
  in_all_modes([]<sync_mode Mode>(const communicator& world) {
    numbers<Mode> graph{world};
    build_clique(graph);
    const int own = world.rank();
    const int next = (own + 1) % world.size();
    *acquire_guard(graph, of_rank(graph, own)) += 50;
    *acquire_guard(graph, of_rank(graph, own)) += 50;
    meet(graph);
    CHECK(value_of(graph, own) == (Mode == sync_mode::global_ghost ? 10 : 110) + own);
    if (next != own) CHECK(value_of(graph, next) == (is_hard(Mode) ? 110 : 10) + next);
    CHECK(graph.synchronize() == 0);
    CHECK(value_of(graph, own) == 110 + own);
    CHECK(value_of(graph, next) == 110 + next);
  });
}

TEST_CASE("a write to a distant node is kept or dropped as the mode says", "[ranks]") {
  in_all_modes([]<sync_mode Mode>(const communicator& world) {
    if (world.size() == 1) return;
    numbers<Mode> graph{world, 1, distant_writes::drop};
    build_clique(graph);
    const int own = world.rank();
    const int next = (own + 1) % world.size();
    *acquire_guard(graph, of_rank(graph, next)) += 100;
    meet(graph);
    CHECK(value_of(graph, next) == (Mode == sync_mode::global_ghost ? 10 : 110) + next);
    CHECK(value_of(graph, own) == (is_hard(Mode) ? 110 : 10) + own);
    CHECK(graph.synchronize() == (is_hard(Mode) ? 0 : static_cast<std::uint64_t>(world.size())));
    CHECK(value_of(graph, next) == (is_hard(Mode) ? 110 : 10) + next);
    CHECK(*acquire_guard(graph, of_rank(graph, next)) == (is_hard(Mode) ? 110 : 10) + next);
  });
}

TEST_CASE("a write that would be dropped is an error, unless the model asks for dropping", "[ranks]") {
  in_modes<sync_mode::ghost, sync_mode::global_ghost>([]<sync_mode Mode>(const communicator& world) {
    numbers<Mode> graph{world};
    build_clique(graph);
    const std::int64_t before = total(graph);
    const auto next = [&] { return of_rank(graph, world.rank() + 1); };
    const auto add_to_next = [&](node) { ++*acquire_guard(graph, next()); };
    if (world.size() == 1) {
      graph.step(add_to_next);
      CHECK(total(graph) == before + 1);
      return;
    }
    CHECK_ERROR(graph.step(add_to_next), "node 0 in step 0: node 1 is distant");
    CHECK_ERROR(graph.step([&](node self) { lookback::multi_guard(graph, {self, next()}); }), "use post(");
    CHECK_ERROR(acquire_guard(graph, next()), "use post(");
    CHECK_ERROR(lookback::multi_guard(graph, {next()}), "use post(");
    graph.step([&](node self) { ++lookback::multi_guard(graph, {self}, {next()})[self]; });
    CHECK(total(graph) == before + world.size());
  });
}

TEST_CASE("links, unlinks and removals reach other ranks as the mode says", "[ranks]") {
  in_all_modes([]<sync_mode Mode>(const communicator& world) {
    numbers<Mode> graph{world};
    const int last = world.size() - 1;
    if (world.rank() == 0) graph.add(node_id{1});
    if (world.rank() == last) graph.add(node_id{2});
    graph.synchronize();
    const bool at_once = Mode == sync_mode::hard_sync || (last == 0 && Mode != sync_mode::global_ghost);
    const auto expect_change = [&](const std::function<void()>& change, const ids& before, const ids& after) {
      const auto sources = [&] { return ids_of(graph, graph.predecessors(graph.at(node_id{2}))); };
      if (world.rank() == 0) change();
      meet(graph);
      if (world.rank() == last) CHECK(sources() == (at_once ? after : before));
      graph.synchronize();
      if (world.rank() == last) CHECK(sources() == after);
      fingerprint(graph);
    };
    expect_change([&] { graph.link(node_id{1}, node_id{2}); }, {}, {1});
    expect_change([&] { graph.link(node_id{1}, node_id{2}, {lookback::layer{3}, 0.5}); }, {1}, {1, 1});
    expect_change([&] { graph.unlink(node_id{1}, node_id{2}); }, {1, 1}, {1});
    if (world.rank() == last)
      CHECK(graph.in_edges(graph.at(node_id{2})).in(lookback::layer{3})[0].weight == 0.5);
    expect_change([&] { graph.remove(node_id{1}); }, {1}, {});
    CHECK_FALSE(graph.find(node_id{1}));
  });
}

TEST_CASE("a partial synchronize refreshes only the nodes that it is given", "[ranks]") {
  in_modes<sync_mode::ghost, sync_mode::global_ghost>([]<sync_mode Mode>(const communicator& world) {
    if (world.size() < 3) return;
    numbers<Mode> graph{world, 1, distant_writes::drop};
    build_clique(graph);
    const int own = world.rank();
    *acquire_guard(graph, of_rank(graph, own)) = 7;
    *acquire_guard(graph, of_rank(graph, own + 1)) = 8;
    CHECK(graph.synchronize({of_rank(graph, own + 1)}) == static_cast<std::uint64_t>(world.size()));
    CHECK(value_of(graph, own + 1) == 7);
    CHECK(value_of(graph, own + 2) == 10 + (own + 2) % world.size());
    graph.synchronize();
    CHECK(value_of(graph, own + 2) == 7);
  });
}

TEST_CASE("nested read guards do not lose a pending write", "[ranks]") {
  in_modes<sync_mode::global_ghost>([]<sync_mode Mode>(const communicator& world) {
    numbers<Mode> graph{world};
    build_clique(graph);
    const node own = of_rank(graph, world.rank());
    *acquire_guard(graph, own) = 1;
    {
      const read_guard outer{graph, own};
      const read_guard inner{graph, own};
      CHECK(*outer == *inner);
    }
    graph.synchronize();
    CHECK(total(graph) == world.size());
  });
}

TEST_CASE("posted updates are applied in one order in every mode and on any rank count", "[ranks]") {
  const auto run = []<sync_mode Mode>(const communicator& world) {
    numbers<Mode> graph{world};
    build_random(graph, 20, 2, [](std::uint64_t) { return 0; });
    graph.post(node_id{19}, {0});
    graph.step([&](node self, lookback::random_stream& random) {
      for (const node other : graph.successors(self)) graph.post(other, {random.below(10)});
      graph.post(node_id{0}, {random.below(10)});
    });
    return graph.reduce(std::int64_t{},
                        [](node_id id, std::int64_t value) { return id == node_id{19} ? 0 : value; });
  };
  std::int64_t expected = 0;
  on_ranks(1, [&](const communicator& world) { expected = run.operator()<sync_mode::ghost>(world); });
  CHECK(expected > 0);
  in_all_modes([&]<sync_mode Mode>(const communicator& world) {
    CHECK(run.template operator()<Mode>(world) == expected);
  });
}

TEST_CASE("post_if_present passes over a node that has been removed", "[ranks]") {
  in_all_modes([]<sync_mode Mode>(const communicator& world) {
    numbers<Mode> graph{world};
    build_random(graph, 5, 1, [](std::uint64_t) { return 0; });
    graph.step([&](node) { graph.remove(node_id{4}); });
    graph.step([&](node) {
      graph.post_if_present(node_id{4}, {2});
      graph.post_if_present(node_id{0}, {1});
    });
    CHECK(total(graph) == 1111);
    CHECK_ERROR(graph.step([&](node) { graph.post(node_id{4}, {2}); }), "post_if_present allows for that");
  });
}

TEST_CASE("a link or post that every rank makes outside a step is applied once for each", "[ranks]") {
  in_all_modes([]<sync_mode Mode>(const communicator& world) {
    numbers<Mode> graph{world};
    build_random(graph, 2, 0, [](std::uint64_t) { return 0; });
    graph.link(node_id{0}, node_id{1});
    graph.post(node_id{1}, {1});
    graph.synchronize();
    const auto ranks = static_cast<std::size_t>(world.size());
    CHECK(std::to_string(total(graph)) == std::string(ranks, '1'));
    graph.visit([&](node each) {
      CHECK(ids_of(graph, graph.successors(each)) == ids(graph.id(each) == node_id{0} ? ranks : 0, 1));
    });
  });
}

TEST_CASE("a node with 400 edges across ranks is removed by all ranks at once", "[ranks]") {
  in_all_modes([]<sync_mode Mode>(const communicator& world) {
    numbers<Mode> graph{world};
    build_small_world(graph, 401, 0, 0, [](std::uint64_t) { return 1; });
    graph.visit([&](node each) {
      graph.id(each) < node_id{200} ? graph.queue_link(each, node_id{400})
                                    : graph.queue_link(node_id{400}, each);
    });
    graph.synchronize();
    graph.remove(graph.at(node_id{400}));
    graph.synchronize();
    CHECK(total(graph) == 400);
    std::size_t edges = 0;
    graph.visit([&](node each) { edges += graph.successors(each).size() + graph.predecessors(each).size(); });
    CHECK(edges == 0);
  });
}

TEST_CASE("a node that is added between steps acts in the next", "[ranks]") {
  in_all_modes([]<sync_mode Mode>(const communicator& world) {
    numbers<Mode> graph{world};
    build_clique(graph);
    if (world.rank() == 0) graph.add(node_id{77});
    graph.step([&](node self) { *acquire_guard(graph, self) = 1; });
    CHECK(graph.reduce(0, [](std::int64_t value) { return value == 1 ? 1 : 0; }) == world.size() + 1);
  });
}

TEST_CASE("a view of a hub outlives changes to it", "[graph]") {
  on_ranks(1, [](const communicator& world) {
    numbers<sync_mode::ghost> graph{world};
    const node hub = graph.add(node_id{0});
    graph.link(hub, graph.add(node_id{500}));
    const auto early = graph.successors(hub);
    for (std::uint64_t id = 100; id > 0; --id) {
      graph.link(hub, graph.add(node_id{id}));
      CHECK(graph.id(graph.successors(hub)[0]) == node_id{id});
    }
    CHECK(ids_of(graph, early) == ids{500});
  });
}

TEST_CASE("only changed values travel, and guards in the ghost modes send nothing", "[graph]") {
  on_ranks(2, [](const communicator& world) {
    numbers<sync_mode::ghost> graph{world};
    build_random(graph, 2000, 4, [](std::uint64_t) { return 1; });
    const auto& sent = lookback::detail::graph_access::network(graph).sent();
    const auto bytes_for = [&](const std::function<void(node)>& act) {
      const std::uint64_t before = sent.bytes;
      graph.step(act);
      return sent.bytes - before;
    };
    const std::uint64_t idle = bytes_for([](node) {});
    CHECK(idle < 250);
    CHECK(idle == bytes_for([&](node self) {
            const node other = graph.successors(self)[0];
            const lookback::lock_guard locked{graph, other};
            const lookback::shared_lock_guard shared{graph, other};
            const read_guard read{graph, other};
          }));
    CHECK(bytes_for([&](node self) { ++*acquire_guard(graph, self); }) > 10'000);
  });
}

TEST_CASE("memory follows the live nodes", "[graph]") {
  on_ranks(2, [](const communicator& world) {
    numbers<sync_mode::ghost> graph{world};
    build_random(graph, 50, 1, [](std::uint64_t) { return 1; });
    for (int step = 0; step < 200; ++step) {
      graph.step([&](node self) {
        graph.spawn(1);
        graph.remove(self);
      });
    }
    CHECK(total(graph) == 50);
    CHECK(lookback::detail::graph_access::nodes(graph).size() == 25);

    // Had the directory kept the removed nodes, it would refuse their ids as added twice.
    for (std::uint64_t id = 0; world.rank() == 0 && id < 50; ++id) graph.add(node_id{id}, 1);
    graph.synchronize();
    CHECK(total(graph) == 100);
  });
}

TEST_CASE("misuse of a graph gets a clear error", "[ranks]") {
  in_all_modes([]<sync_mode Mode>(const communicator& world) {
    numbers<Mode> graph{world};
    build_clique(graph);
    const node own = of_rank(graph, world.rank());
    CHECK_ERROR(graph.at(node_id{99}), "node 99 is unknown");
    CHECK_ERROR(graph.add(graph.id(own)), "is added twice");
    CHECK_ERROR(graph.spawn(), "outside a step");
    CHECK_ERROR(graph.set_weight(own, -1), "the weight -1");
    if (world.size() > 1) CHECK_ERROR(graph.successors(of_rank(graph, world.rank() + 1)), "is distant");
    {
      const read_guard held{graph, own};
      CHECK_ERROR(graph.synchronize(), "synchronize is called while a guard is held");
    }
    CHECK_ERROR((graph.link(own, node_id{99}), graph.synchronize()), "node 99 is unknown");
    graph.synchronize();
    CHECK_ERROR(graph.step([&](node) { total(graph); }),
                "reduce is collective, and cannot be called within a step");
    CHECK(graph.reduce_ranks(1) == world.size());
    CHECK_ERROR(*read_guard(graph, own), "used after a synchronize");
    graph.remove(node_id{0});
    graph.synchronize();
    CHECK_ERROR((graph.post(node_id{0}, {1}), graph.synchronize()), "node 0 is unknown: it has been removed");
    if (world.size() > 1)
      CHECK_ERROR((graph.add(node_id{50}), graph.synchronize()), "node 50 is added twice");
  });
}

TEST_CASE("an exception on one rank ends the run on all", "[ranks]") {
  in_all_modes([]<sync_mode Mode>(const communicator& world) {
    const auto fail_while_holding = [&](numbers<Mode>& graph) {
      const acquire_guard held{graph, of_rank(graph, 0)};
      if (world.rank() == world.size() - 1) throw std::runtime_error{"bad agent"};
    };
    const auto run = [&](bool within_step) {
      numbers<Mode> graph{world, 1, distant_writes::drop};
      build_clique(graph);
      if (!within_step) fail_while_holding(graph);
      graph.step([&](node) { fail_while_holding(graph); });
    };
    CHECK_ERROR(run(true), "node " + std::to_string(world.size() - 1) + " in step 0: bad agent");
    CHECK_ERROR(run(false), (world.rank() == world.size() - 1 ? "bad agent" : "another rank has left"));
  });
}

TEST_CASE("an exception among two graphs ends both, and spares those that follow", "[ranks]") {
  on_every_world([](const communicator& world) {
    // It waits for a deadline, which a simulated rank would sleep through.
    if (!under_mpirun() || world.size() != 3) return;
    const auto run = [&](bool fails) {
      numbers<sync_mode::hard_sync> first{world};
      numbers<sync_mode::ghost> second{world};
      build_clique(first);
      build_clique(second);
      if (fails && world.rank() == 0) throw std::runtime_error{"bad host"};
      return error_of([&] { first.synchronize(); });  // `second` then ends without an exception
    };
    std::string caught;
    const std::string escaped = error_of([&] { caught = run(true); });
    CHECK(contains(world.rank() == 0 ? escaped : caught,
                   world.rank() == 0 ? "bad host" : "another rank has left"));
    CHECK(run(false).empty());
  });
}

TEST_CASE("the simulated network reports ranks that wait in different graphs", "[graph]") {
  const auto mismatch = [](const communicator& world) {
    numbers<sync_mode::ghost> first{world};
    numbers<sync_mode::ghost> second{world};
    (world.rank() % 2 == 0 ? first : second).synchronize();
  };
  for (std::uint64_t seed = 0; seed < 20; ++seed)
    CHECK_ERROR(on_ranks(5, mismatch, seed), "the simulated network hangs");
}

TEST_CASE("a graph's reduction that throws on some ranks throws on all", "[ranks]") {
  in_modes<sync_mode::ghost>([]<sync_mode Mode>(const communicator& world) {
    numbers<Mode> graph{world};
    build_clique(graph);
    const auto one = [](std::int64_t) { return 1; };
    for (int limit = 2; limit <= world.size(); ++limit) {
      CHECK_ERROR(graph.reduce(0, one, sum_below{limit}), "too large");
      CHECK_ERROR(graph.reduce_ranks(1, sum_below{limit}), "too large");
    }
    CHECK(graph.reduce_ranks(1) == world.size());
  });
}

}  // namespace
}  // namespace test::graphs
