#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "lookback/detail/graph/graph_part.hpp"

// Moving nodes between ranks, collectively, in a graph that has just been synchronized. `owners` has a rank
// for each local node.
namespace lookback::detail {

/// Gives every held node its new owner, on every rank that holds it.
template <class Part>
void announce_owners(Part& part, const std::vector<int>& owners) {
  endpoint& network = part.mail.network;
  buffers_by_rank news;
  for (const auto& [rank, slots] : part.copies.exports()) {
    writer out{news[rank]};
    for (const std::uint32_t slot : slots) {
      if (owners[slot] == network.rank()) continue;
      out.write(part.nodes[slot].id);
      out.write(owners[slot]);
    }
  }
  for (const auto& [from, content] : exchange(network, std::move(news))) {
    for (reader in{content}; !in.done();) {
      const std::uint32_t slot = part.nodes.find(in.read<node_id>());
      part.nodes[slot].set_owner(in.read<int>());
    }
  }
  for (std::uint32_t slot = 0; slot < owners.size(); ++slot) {
    if (owners[slot] == network.rank()) continue;
    part.nodes[slot].set_owner(owners[slot]);
    part.nodes[slot].fetched = true;
    part.shape.relocate(part.nodes[slot].id, owners[slot]);
  }
  part.mail.quiesce();
}

/// Sends the nodes in `leaving`, with their edges, and takes in those that others send.
template <class Part>
void ship_nodes(Part& part, const std::map<int, std::vector<std::uint32_t>>& leaving) {
  struct moving_edge {
    node_id other;
    int owner;
    edge_options kind;
  };
  endpoint& network = part.mail.network;
  node_table& nodes = part.nodes;
  buffers_by_rank outgoing;
  run_and_share_errors(network, [&] {
    for (const auto& [rank, slots] : leaving) {
      writer out{outgoing[rank]};
      for (const std::uint32_t slot : slots) {
        part.copies.write_node(slot, out);
        for (adjacency* edges : {&nodes.out, &nodes.in}) {
          out.write(edges->settled(slot).size());
          for (const half_edge& each : edges->settled(slot))
            out.write(moving_edge{nodes[each.other].id, nodes[each.other].owner, {each.layer, each.weight}});
        }
      }
    }
  });
  buffers_by_rank arrived = exchange(network, std::move(outgoing));
  run_and_share_errors(network, [&] {
    for (const auto& [from, content] : std::exchange(arrived, {})) {
      for (reader in{content}; !in.done();) {
        const std::uint32_t slot = part.copies.read_node(in, network.rank());
        for (adjacency* edges : {&nodes.out, &nodes.in}) {
          for (auto left = in.read<std::size_t>(); left > 0; --left) {
            const auto each = in.read<moving_edge>();
            edges->change(slot, {nodes.hold(each.other, each.owner), each.kind.weight, each.kind.layer});
          }
        }
      }
    }
  });
  nodes.changed = true;
}

template <class Part>
void migrate(Part& part, const std::vector<int>& owners) {
  endpoint& network = part.mail.network;
  std::map<int, std::vector<std::uint32_t>> leaving;
  run_and_share_errors(network, [&] {
    for (std::uint32_t slot = 0; slot < owners.size(); ++slot) {
      if (owners[slot] < 0 || owners[slot] >= network.size())
        fail("node ", part.nodes[slot].id, " is sent to the unknown rank ", owners[slot]);
      if (owners[slot] != network.rank()) leaving[owners[slot]].push_back(slot);
    }
  });
  part.transfer([&] {
    announce_owners(part, owners);
    ship_nodes(part, leaving);
    part.rearrange();
  });
}

}  // namespace lookback::detail
