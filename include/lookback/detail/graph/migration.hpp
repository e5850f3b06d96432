#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "lookback/detail/graph/node_record.hpp"
#include "lookback/detail/graph/replication.hpp"
#include "lookback/detail/graph/structure.hpp"
#include "lookback/detail/net/buffers_by_rank.hpp"

// The steps of moving nodes between ranks, in the order in which `graph_part::migrate` takes them. Each is
// collective, and the graph must just have been synchronized. `owners` has a rank for each local node.
namespace lookback::detail {

/// The local nodes that must leave, by their new owner. Throws on all ranks if an owner does not exist.
inline slots_by_rank list_departures(endpoint& network, const node_table& nodes,
                                     const std::vector<int>& owners) {
  slots_by_rank leaving;
  run_and_share_errors(network, [&] {
    for (std::uint32_t slot = 0; slot < owners.size(); ++slot) {
      if (owners[slot] < 0 || owners[slot] >= network.size())
        fail("node ", nodes[slot].id, " is sent to the unknown rank ", owners[slot]);
      if (owners[slot] != network.rank()) leaving[owners[slot]].push_back(slot);
    }
  });
  return leaving;
}

/// Gives every moving node its new owner, in the directory and on every rank that holds it. `exports` lists
/// the local nodes of which each rank has copies.
inline void announce_owners(active_messages& messages, node_table& nodes, structure& shape,
                            const slots_by_rank& exports, const std::vector<int>& owners) {
  buffers_by_rank news;
  for (const auto& [rank, slots] : exports) {
    writer out{news[rank]};
    for (const std::uint32_t slot : slots) {
      if (owners[slot] == messages.rank()) continue;
      out.write(nodes[slot].id);
      out.write(owners[slot]);
    }
  }
  for (const auto& [from, content] : exchange(messages.network(), std::move(news))) {
    for (reader in{content}; !in.done();) {
      const std::uint32_t slot = nodes.find(in.read<node_id>());
      nodes.set_owner(slot, in.read<int>());
    }
  }
  for (std::uint32_t slot = 0; slot < owners.size(); ++slot) {
    if (owners[slot] == messages.rank()) continue;
    nodes.set_owner(slot, owners[slot]);
    nodes.mark_fetched(slot);  // what stays behind is an up-to-date copy
    shape.change_owner(nodes[slot].id, owners[slot]);
  }
  messages.quiesce();
}

/// What a node's new owner needs besides its value: its record, the edges that lead to it, and the owner of
/// the other end of every edge.
inline void write_moving_node(const node_table& nodes, std::uint32_t slot, writer& out) {
  node_record::write(nodes, slot, out);
  stored_edges::write(nodes, edge_side::in, slot, out);
  for (const edge_side side : {edge_side::out, edge_side::in}) {
    for (const half_edge& each : nodes.settled_edges(side, slot)) out.write(int{nodes[each.other].owner});
  }
}

inline void read_moving_node(node_table& nodes, std::uint32_t slot, reader& in) {
  const auto record = node_record::read(in);
  const auto in_edges = stored_edges::read(in);
  const auto add = [&](edge_side side, const stored_edges& edges) {
    edges.for_each([&](node_id other, const edge_options& kind) {
      nodes.change_edge(side, slot, {nodes.hold(other, in.read<int>()), kind.weight, kind.layer});
    });
  };
  nodes.copy_weight(slot, record.weight);
  add(edge_side::out, record.out_edges);
  add(edge_side::in, in_edges);
}

/// Sends the nodes in `leaving`, and takes in those that others send.
template <class T, sync_mode Mode>
void ship_nodes(endpoint& network, node_table& nodes, replication<T, Mode>& copies,
                const slots_by_rank& leaving) {
  buffers_by_rank outgoing;
  run_and_share_errors(network, [&] {
    for (const auto& [rank, slots] : leaving) {
      writer out{outgoing[rank]};
      for (const std::uint32_t slot : slots) {
        copies.write_data_update(slot, out);
        write_moving_node(nodes, slot, out);
      }
    }
  });
  buffers_by_rank arrived = exchange(network, std::move(outgoing));
  run_and_share_errors(network, [&] {
    for (const auto& [from, content] : std::exchange(arrived, {})) {
      for (reader in{content}; !in.done();)
        read_moving_node(nodes, copies.read_data_update(in, network.rank()), in);
    }
  });
}

}  // namespace lookback::detail
