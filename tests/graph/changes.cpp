// The order in which links, unlinks and removals take effect.

#include <set>

#include "support/graphs.hpp"

namespace test::graphs {
namespace {

using lookback::layer;

struct change {
  enum class call { link, queue_link, unlink, remove, add };

  call kind;
  node_id from, to;
  layer within;
  float weight;

  void make(auto& graph) const {
    if (kind == call::link) graph.link(from, to, {within, weight});
    if (kind == call::queue_link) graph.queue_link(from, to, {within, weight});
    if (kind == call::unlink) graph.unlink(from, to, within);
    if (kind == call::remove) graph.remove(from);
    if (kind == call::add) graph.add(from);
  }
};

/// The nodes that make changes have the lowest ids, and are never removed.
constexpr std::uint64_t authors = 4;
using changes_by_author = std::array<std::vector<change>, authors>;

/// A whole graph in plain containers.
struct plain_graph {
  using edge_set = std::multiset<std::tuple<node_id, node_id, layer, float>>;

  std::set<node_id> nodes;
  edge_set edges;

  /// Each author goes through its changes in order, and does not see the links of the others.
  void apply(const changes_by_author& round) {
    edge_set linked;
    for (const std::vector<change>& changes : round) {
      edge_set own;
      for (const change& each : changes) apply(each, own);
      linked.merge(own);
    }
    edges.merge(linked);
    std::erase_if(edges, [&](const auto& edge) {
      return !nodes.contains(std::get<0>(edge)) || !nodes.contains(std::get<1>(edge));
    });
  }

  void apply(const change& made, edge_set& own) {
    const auto named = [&](const auto& edge) {
      return edge == std::tuple{made.from, made.to, made.within, std::get<3>(edge)};
    };
    if (made.kind == change::call::add) {
      nodes.insert(made.from);
    } else if (made.kind == change::call::remove) {
      nodes.erase(made.from);
    } else if (made.kind == change::call::unlink) {
      std::erase_if(edges, named);
      std::erase_if(own, named);
    } else {
      own.emplace(made.from, made.to, made.within, made.weight);
    }
  }

  void check_against(auto& graph) const {
    CHECK(graph.reduce(std::size_t{}, [](std::int64_t) { return 1U; }) == nodes.size());
    graph.visit([&](node each) {
      const node_id self = graph.id(each);
      edge_set found;
      for (const lookback::edge out : graph.out_edges(each))
        found.emplace(self, graph.id(out.other), out.layer, out.weight);
      for (const lookback::edge in : graph.in_edges(each))
        found.emplace(graph.id(in.other), self, in.layer, in.weight);
      edge_set expected;
      for (const auto& edge : edges) {
        if (std::get<0>(edge) == self) expected.insert(edge);
        if (std::get<1>(edge) == self) expected.insert(edge);
      }
      CHECK(found == expected);
    });
  }
};

/// Changes among a few nodes, so that many concern one edge. Unless they compete, authors have a layer each.
changes_by_author random_changes(const plain_graph& before, bool compete, lookback::random_stream& random) {
  std::vector<node_id> chosen{before.nodes.begin(), before.nodes.end()};
  random.shuffle(chosen);
  changes_by_author round;
  for (std::uint64_t author = 0; author < authors; ++author) {
    std::vector<node_id> ends{chosen[0], chosen[1]};
    for (int turn = 0; turn < 12; ++turn) {
      change next{static_cast<change::call>(random.below(3)), ends[random.below(ends.size())],
                  ends[random.below(ends.size())], static_cast<layer>(compete ? random.below(2U) : author),
                  static_cast<float>(turn)};
      if (random.bernoulli(0.02) && next.from >= node_id{authors}) {
        next.kind = change::call::remove;
      } else if (random.bernoulli(0.03)) {
        next.kind = change::call::add;
        next.from = ends.emplace_back(node_id{random() >> 1});
      }
      round[author].push_back(next);
    }
  }
  return round;
}

template <sync_mode Mode>
void check_random_changes(const communicator& world, std::uint64_t seed, bool compete) {
  CAPTURE(Mode, seed);
  lookback::random_stream random{seed};
  numbers<Mode> graph{world, seed};
  build_random(graph, 8, 0, [](std::uint64_t) { return 0; });
  plain_graph oracle;
  for (std::uint64_t id = 0; id < 8; ++id) oracle.nodes.insert(node_id{id});
  for (int turn = 0; turn < 18; ++turn) {
    CAPTURE(turn);
    graph.distribute([&, salt = random()](node each) {
      return lookback::random_stream{salt + static_cast<std::uint64_t>(graph.id(each))}.below(world.size());
    });
    const changes_by_author round = random_changes(oracle, compete, random);
    const auto act = [&](node self) {
      if (graph.id(self) >= node_id{authors}) return;
      for (const change& each : round[static_cast<std::size_t>(graph.id(self))]) each.make(graph);
    };
    if (turn % 3 == 0) {
      graph.step(act);
    } else if (turn % 3 == 1 || compete) {
      graph.visit(act);
    } else {
      for (std::uint64_t author = 0; author < authors; ++author) {
        if (const auto self = graph.find(node_id{author}); self && graph.is_local(*self)) act(*self);
      }
    }
    if (turn % 3 != 0) graph.synchronize();
    oracle.apply(round);
    oracle.check_against(graph);
  }
}

TEST_CASE("one node's changes apply in the order in which it made them", "[ranks]") {
  in_all_modes([]<sync_mode Mode>(const communicator& world) {
    for (std::uint64_t seed = 1; seed <= setting("LOOKBACK_GRAPHS", 2); ++seed)
      check_random_changes<Mode>(world, seed, false);
  });
}

TEST_CASE("under global ghost, an unlink spares what other nodes link meanwhile", "[ranks]") {
  on_every_world([](const communicator& world) {
    for (std::uint64_t seed = 1; seed <= setting("LOOKBACK_GRAPHS", 2); ++seed)
      check_random_changes<sync_mode::global_ghost>(world, seed, true);
  });
}

TEST_CASE("changes within a visit keep their order with those around it", "[ranks]") {
  in_all_modes([]<sync_mode Mode>(const communicator& world) {
    numbers<Mode> graph{world};
    build_clique(graph);
    const node own = of_rank(graph, world.rank());
    const node next = of_rank(graph, world.rank() + 1);
    graph.queue_link(own, next, {layer{1}});
    graph.visit([&](node) {
      graph.unlink(own, next, layer{1});
      graph.link(own, next, {layer{2}});
    });
    graph.unlink(own, next, layer{2});
    graph.synchronize();
    CHECK(std::ssize(graph.successors(of_rank(graph, world.rank()))) == world.size() - 1);
  });
}

TEST_CASE("changes to new nodes keep their order, even if they name one before it is added", "[graph]") {
  in_all_modes([]<sync_mode Mode>(const communicator& world) {
    if (world.size() > 1) return;
    numbers<Mode> graph{world};
    const node first = graph.add(node_id{0});
    graph.link(first, first);
    graph.unlink(first, first);
    if (Mode != sync_mode::hard_sync) graph.unlink(first, node_id{1});  // there it is an error
    graph.queue_link(first, node_id{2});
    graph.link(first, graph.add(node_id{1}));
    graph.unlink(first, graph.add(node_id{2}));
    graph.synchronize();
    CHECK(ids_of(graph, graph.successors(graph.at(node_id{0}))) == ids{1});
  });
}

}  // namespace
}  // namespace test::graphs
