#pragma once

#include <cstdint>

#include "lookback/detail/graph/node_table.hpp"
#include "lookback/detail/net/endpoint.hpp"
#include "lookback/graph/node.hpp"

namespace lookback::detail {

/// All that builders, file readers, checkpoints and the check mode may do to a graph beyond its public
/// interface. Guards have `node_hold`.
struct graph_access {
  static endpoint& network(auto& graph) { return graph.part_.network(); }
  static const node_table& nodes(const auto& graph) { return graph.part_.nodes(); }

  /// Collective: begins a call that errors will name `call`. Returns the network for its reductions.
  static endpoint& enter(auto& graph, const char* call) {
    graph.part_.enter(call);
    return network(graph);
  }

  /// Collective: as `enter`, and synchronizes.
  static endpoint& synchronize(auto& graph, const char* call) {
    graph.part_.synchronize(call);
    return network(graph);
  }

  /// The value that this rank has for a node, with no guard and no lock.
  static auto& value(auto& graph, node of) { return graph.part_.value(graph.slot_of(of)); }

  static void set_inspector(auto& graph, auto inspect) { graph.part_.set_inspector(inspect); }

  /// Adds a node with a default value. Unlike `add`, it takes the id of a spawned node.
  static node restore_node(auto& graph, node_id id) { return graph.create(id, {}); }
  static void restore_steps_done(auto& graph, std::uint64_t steps) { graph.steps_ = steps; }
};

}  // namespace lookback::detail
