#include <lookback/partition/metis.hpp>

#include "support/graphs.hpp"

namespace test::graphs {
namespace {

using hard = numbers<sync_mode::hard_sync>;

// Values that mark a node.
constexpr std::int64_t closed = -1;
constexpr std::int64_t prey = -1;
constexpr std::int64_t eaten = -2;

/// Lets this rank serve others for a while.
void linger(auto& graph, int calls = 3000) {
  const node own = graph.at(node_id{100 + static_cast<std::uint64_t>(graph.rank())});
  for (int call = 0; call < calls; ++call) const lookback::shared_lock_guard busy{graph, own};
}

void build_clique_with_spares(auto& graph) {
  graph.add(node_id{100 + static_cast<std::uint64_t>(graph.rank())}, 0);
  build_clique(graph);
}

TEST_CASE("within a step, a release travels with the next request", "[graph]") {
  static constexpr std::uint64_t reads = 1000;
  lookback::simulate_network({.stall_probability = 0}, [](const communicator& world) {
    hard graph{world};
    build_clique(graph);
    const auto& sent = lookback::detail::graph_access::network(graph).sent();
    const std::uint64_t before = sent.messages;
    graph.step([&](node) {
      for (std::uint64_t read = 0; world.rank() == 0 && read < reads; ++read) CHECK(value_of(graph, 1) == 11);
    });
    CHECK(sent.messages - before < reads * 5 / 4);
    *acquire_guard(graph, of_rank(graph, 1)) += 1;  // the last release has arrived too
    CHECK(total(graph) == 23);
  });
}

TEST_CASE("a release goes out while its rank guards only the nodes of another graph", "[ranks]") {
  on_every_world([](const communicator& world) {
    if (world.size() == 1) return;
    hard first{world};
    hard second{world};
    build_clique_with_spares(first);
    build_clique(second);
    const auto await_zero = [&](hard& graph) {
      while (value_of(graph, world.rank()) != 0) {
      }
    };
    first.step([&](node self) {
      if (self != of_rank(first, world.rank()) || world.rank() > 1) return;
      linger(first);
      if (world.rank() == 1) await_zero(first);
      hard& next = world.rank() == 0 ? first : second;
      *acquire_guard(next, of_rank(next, 1 - world.rank())) = 0;
      if (world.rank() == 0) await_zero(second);
    });
    CHECK(value_of(second, 0) == 0);
  });
}

TEST_CASE("waiters are admitted first come, first served, and only when exclusion allows", "[graph]") {
  lookback::detail::lock_table table;
  table.resize(1);
  REQUIRE((table.try_lock(0, false) && table.try_lock(0, false)));
  CHECK_FALSE(table.try_lock(0, true));
  table.enqueue({0, 1, 0, true, true});
  CHECK_FALSE(table.try_lock(0, false));  // a new reader does not pass the writer
  table.enqueue({0, 2, 0, false, true});
  table.enqueue({0, 3, 0, false, true});
  CHECK((table.unlock(0, false) && table.admit(0).empty()));
  CHECK((table.unlock(0, false) && table.admit(0).at(0).rank == 1));
  CHECK((table.unlock(0, true) && table.admit(0).size() == 2));
}

TEST_CASE("each guard excludes what its kind of lock should", "[graph]") {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    int readers = 0;
    int writers = 0;
    int most_readers = 0;
    bool excluded = true;
    on_ranks(
        4,
        [&](const communicator& world) {
          hard graph{world};
          build_clique_with_spares(graph);
          const auto inside = [&](int& own) {
            ++own;
            linger(graph, 100);
            excluded = excluded && (writers == 0 || (writers == 1 && readers == 0));
            most_readers = std::max(most_readers, readers);
            --own;
          };
          lookback::random_stream random{seed + 99 * static_cast<std::uint64_t>(world.rank())};
          for (int turn = 0; turn < 40; ++turn) {
            const node shared = of_rank(graph, 0);
            const int kind = random.below(4);
            if (kind == 0) read_guard(graph, shared), inside(readers);
            if (kind == 1) lookback::shared_lock_guard(graph, shared), inside(readers);
            if (kind == 2) acquire_guard(graph, shared), inside(writers);
            if (kind == 3) lookback::lock_guard(graph, shared), inside(writers);
          }
        },
        seed);
    CHECK(excluded);
    CHECK(most_readers > 1);
  }
}

TEST_CASE("lock guards move no data, and nested reads fetch once they need to", "[ranks]") {
  in_hard_modes([]<sync_mode Mode>(const communicator& world) {
    numbers<Mode> graph{world};
    build_clique(graph);
    *acquire_guard(graph, of_rank(graph, world.rank())) = 5;
    meet(graph);
    const node next = of_rank(graph, world.rank() + 1);
    const auto copy = [&] { return lookback::detail::graph_access::value(graph, next); };
    {
      const lookback::lock_guard locked{graph, next};
    }
    const lookback::shared_lock_guard shared{graph, next};
    CHECK((copy() == 5) == (world.size() == 1));
    CHECK(*read_guard(graph, next) == 5);
  });
}

TEST_CASE("reading and then acquiring one node is an immediate error", "[ranks]") {
  in_hard_modes([]<sync_mode Mode>(const communicator& world) {
    numbers<Mode> graph{world};
    build_clique(graph);
    const read_guard held{graph, of_rank(graph, 0)};
    CHECK_ERROR(acquire_guard(graph, of_rank(graph, 0)), "node 0 is already guarded");
  });
}

TEST_CASE("a cycle of waits is reported, and one guard over both nodes avoids it", "[ranks]") {
  in_hard_modes([]<sync_mode Mode>(const communicator& world) {
    if (world.size() == 1) return;
    numbers<Mode> graph{world};
    build_clique(graph);
    lookback::detail::endpoint side{world};
    CHECK_ERROR(graph.step([&](node self) {
      const acquire_guard own{graph, self};
      on_any_rank(side, true);  // all hold their own before any asks
      const read_guard other{graph, of_rank(graph, world.rank() + 1)};
    }),
                "deadlock: rank");

    const std::int64_t before = total(graph);
    for (int step = 0; step < 20; ++step) {
      graph.step([&](node self) {
        const node other = of_rank(graph, world.rank() + 1);
        const lookback::multi_guard both{graph, {self}, {other, self}};
        both[self] += both.read(other) > 0 ? 1 : 0;
      });
    }
    CHECK(total(graph) == before + std::int64_t{20} * world.size());
  });
}

TEST_CASE("one guard takes all of a hub's neighbours", "[ranks]") {
  in_hard_modes([]<sync_mode Mode>(const communicator& world) {
    numbers<Mode> graph{world};
    build_small_world(graph, 21, 10, 0, [](std::uint64_t) { return 0; });
    graph.step([&](node self) {
      const auto others = graph.successors(self);
      const lookback::multi_guard all{graph, {others.begin(), others.end()}};
      for (const node other : others) ++all[other];
    });
    CHECK(total(graph) == 420);
  });
}

TEST_CASE("a rank serves requests from within its local guard calls", "[ranks]") {
  in_hard_modes([]<sync_mode Mode>(const communicator& world) {
    numbers<Mode> graph{world};
    build_clique(graph);
    if (world.rank() > 0) ++*acquire_guard(graph, of_rank(graph, 0));
    // Rank 0 never blocks, so this ends only if its own reads serve the others.
    while (world.rank() == 0 && value_of(graph, 0) < 10 + world.size() - 1) {
    }
    meet(graph);
    CHECK(value_of(graph, 0) == 10 + world.size() - 1);
  });
}

TEST_CASE("transfers conserve the total amid links, removals and migrations", "[ranks]") {
  in_hard_modes([]<sync_mode Mode>(const communicator& world) {
    numbers<Mode> graph{world};
    build_random(graph, 60, 3, [](std::uint64_t) { return 100; });
    for (std::uint64_t step = 0; step < 15; ++step) {
      graph.step([&](node self, lookback::random_stream& random) {
        const auto others = graph.successors(self);
        if (others.empty()) return;
        const node other = others[random.below(others.size())];
        const node third = others[random.below(others.size())];
        if (random.bernoulli(0.5)) graph.link(other, third);
        if (random.bernoulli(0.2)) graph.unlink(self, third);
        if (random.bernoulli(0.1)) graph.link(graph.spawn(0), other);
        if (random.bernoulli(0.1)) graph.link(other, graph.spawn(0));
        const lookback::multi_guard accounts{graph, {self, other}};
        if (other == self || accounts[self] == closed || accounts[other] == closed) return;
        const bool closes = random.bernoulli(0.08);
        const std::int64_t amount = closes ? accounts[other] : random.below(accounts[other] + 1);
        accounts[self] += amount;
        accounts[other] = closes ? closed : accounts[other] - amount;
        if (closes) graph.remove(other);
      });
      if (step % 3 == 0)
        graph.distribute([&](node each) {
          return static_cast<int>(lookback::mix(step, static_cast<std::uint64_t>(graph.id(each))) % 997) %
                 world.size();
        });
      if (step % 5 == 1) graph.balance(lookback::metis_parts);
      CHECK(total(graph) == 6000);
      fingerprint(graph);
    }
    CHECK(graph.reduce(0, [](node_id id, std::int64_t) { return id < node_id{60} ? 1 : 0; }) < 60);
  });
}

TEST_CASE("a step of one graph may guard the distant nodes of another", "[ranks]") {
  in_hard_modes([]<sync_mode Mode>(const communicator& world) {
    numbers<Mode> fields{world};
    numbers<Mode> farmers{world};
    numbers<sync_mode::ghost> visitors{world};
    build_clique(fields);
    build_clique(farmers);
    build_clique(visitors);
    const std::int64_t before = total(fields);
    const auto work = [&](node) {  // only the last rank does, so the others are soon done with the step
      for (int turn = 0; turn < (world.rank() + 1 == world.size() ? 50 : 0); ++turn) {
        const acquire_guard farmer{farmers, of_rank(farmers, turn)};
        ++*acquire_guard(fields, of_rank(fields, turn + 1));
        --*farmer;
      }
    };
    farmers.step(work);
    visitors.step(work);
    CHECK(total(fields) == before + 100);
    CHECK(total(farmers) == before - 100);
  });
}

TEST_CASE("a reduction may read distant nodes", "[ranks]") {
  in_hard_modes([]<sync_mode Mode>(const communicator& world) {
    numbers<Mode> graph{world};
    build_clique(graph);
    const auto reads = [&](node_id id, std::int64_t) {  // only one rank does, so the others are soon done
      std::int64_t sum = 0;
      for (int turn = 0; turn < (id == node_id{0} ? 20 * world.size() : 0); ++turn)
        sum += value_of(graph, turn);
      return sum;
    };
    const std::int64_t found = graph.reduce(std::int64_t{}, reads);
    CHECK(found == 20 * total(graph));
  });
}

TEST_CASE("prey is never eaten twice", "[ranks]") {
  in_hard_modes([]<sync_mode Mode>(const communicator& world) {
    numbers<Mode> graph{world};
    build_random(graph, 200, 8, [](std::uint64_t index) { return index % 4 == 0 ? prey : 0; });
    graph.step([&](node self) {
      if (*read_guard(graph, self) < 0) return;
      std::int64_t meals = 0;
      for (const node other : graph.successors(self)) {
        const acquire_guard victim{graph, other};
        if (*victim != prey) continue;
        *victim = eaten;
        graph.remove(other);
        ++meals;
      }
      *acquire_guard(graph, self) += meals;
    });
    CHECK(total(graph) == 50);
    CHECK(graph.reduce(0, [](std::int64_t) { return 1; }) == 150);
  });
}

}  // namespace
}  // namespace test::graphs
