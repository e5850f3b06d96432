#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <numeric>
#include <vector>

#include "lookback/detail/graph/node_record.hpp"
#include "lookback/detail/net/buffers_by_rank.hpp"
#include "lookback/detail/net/collectives.hpp"
#include "lookback/partition/partition.hpp"
#include "lookback/partition/topology.hpp"

// Deciding where nodes should live. Every function is collective, and needs a graph that has
// just been synchronized. A list of owners has one for each local node, by slot.
namespace lookback::detail {

/// One more than the greatest id that a model has chosen.
inline std::uint64_t id_bound(endpoint& network, const node_table& nodes) {
  std::uint64_t bound = 0;
  for (std::uint32_t slot = 0; slot < nodes.settled_locals(); ++slot) {
    if (const auto id = static_cast<std::uint64_t>(nodes[slot].id); id < spawned_ids) bound = id + 1;
  }
  return ~least_of_all(network, ~bound);
}

/// Not collective. A block partition covers the ids below `bound`. Spawned ids lie far above it and are
/// hashes, so under that partition they are dealt out cyclically.
inline int owner_by(const partition& rule, std::uint64_t id, std::uint64_t bound, int ranks) {
  return (rule.shape() == partition::kind::block && id >= bound ? partition::cyclic() : rule)
      .owner(id, bound, ranks);
}

/// The owners of the nodes 0 to `count` - 1, by id. All of them must exist.
inline std::vector<int> owners_by_id(endpoint& network, const node_table& nodes, std::uint64_t count) {
  require_same(network, "the count given to as_partition", concat(count));
  // A graph of n nodes lacks one of the ids 0 to n. So no more need be listed, even if `count` is absurd.
  const std::uint64_t listed =
      std::min(count, all_reduce(network, std::uint64_t{nodes.settled_locals()}, std::plus<>{}) + 1);
  std::vector<int> owners(listed);  // one more than the rank, while they are summed
  for (std::uint32_t slot = 0; slot < nodes.settled_locals(); ++slot) {
    if (const auto id = static_cast<std::uint64_t>(nodes[slot].id); id < listed)
      owners[id] = network.rank() + 1;
  }
  owners = sum_of_all(network, owners);
  if (const auto missing = std::ranges::find(owners, 0); missing != owners.end()) {
    fail("as_partition(", count, ") places process i with node i, but the graph has no node ",
         missing - owners.begin(), ": number the nodes from 0 without gaps, or use partition::from");
  }
  for (int& owner : owners) --owner;
  return owners;
}

/// Cuts the nodes, taken by rank and then by id, into ranges of equal weight.
inline std::vector<int> owners_by_weight(endpoint& network, const node_table& nodes) {
  std::vector<double> loads(static_cast<std::size_t>(network.size()));
  for (std::uint32_t slot = 0; slot < nodes.settled_locals(); ++slot)
    loads[static_cast<std::size_t>(network.rank())] += nodes[slot].weight;
  loads = sum_of_all(network, loads);
  const double share = std::accumulate(loads.begin(), loads.end(), 0.0) / network.size();
  double before = std::accumulate(loads.begin(), loads.begin() + network.rank(), 0.0);
  std::vector<int> owners(nodes.settled_locals(), network.rank());
  for (std::uint32_t slot = 0; share > 0 && slot < owners.size(); before += nodes[slot++].weight) {
    owners[slot] =
        std::min(network.size() - 1, static_cast<int>((before + nodes[slot].weight / 2.0) / share));
  }
  return owners;
}

/// Not collective. The topology of the nodes that the ranks have listed, each as its id and its record. The
/// nodes are numbered in that order, and counted for each rank in `counts`.
inline topology topology_of(const buffers_by_rank& lists, std::vector<std::size_t>& counts) {
  const auto for_each_node = [&](auto&& visit) {
    std::uint32_t number = 0;
    for (const auto& [from, content] : lists) {
      for (reader in{content}; !in.done(); ++number) {
        const auto id = in.read<std::uint64_t>();
        visit(from, number, id, node_record::read(in));
      }
    }
  };
  topology whole;
  index_map numbers;
  for_each_node([&](int from, std::uint32_t number, std::uint64_t id, const node_record& record) {
    numbers.assign(id, number);
    whole.weights.push_back(record.weight);
    ++counts[static_cast<std::size_t>(from)];
  });
  for_each_node([&](int /*from*/, std::uint32_t number, std::uint64_t /*id*/, const node_record& record) {
    record.out_edges.for_each([&](node_id to, const edge_options& kind) {
      whole.links.push_back({number, numbers.find(static_cast<std::uint64_t>(to)), kind.weight});
    });
  });
  return whole;
}

/// Gathers the topology on rank 0 and lets a partitioner split it there.
inline std::vector<int> owners_by_partitioner(endpoint& network, const node_table& nodes,
                                              const partitioner& split) {
  buffers_by_rank listed;
  writer out{listed[0]};
  for (std::uint32_t slot = 0; slot < nodes.settled_locals(); ++slot) {
    out.write(nodes[slot].id);
    node_record::write(nodes, slot, out);
  }
  buffers_by_rank lists = exchange(network, std::move(listed));
  buffers_by_rank answers;
  on_root(network, [&] {
    std::vector<std::size_t> counts(lists.size());
    const topology whole = topology_of(std::exchange(lists, {}), counts);
    const std::vector<int> parts = split(whole, network.size());
    if (parts.size() != whole.weights.size())
      fail("the partitioner gives ", parts.size(), " parts for ", whole.weights.size(), " nodes");
    std::span<const int> left{parts};
    for (int rank = 0; rank < network.size(); left = left.subspan(counts[static_cast<std::size_t>(rank++)])) {
      writer{answers[rank]}.write_bytes(bytes_of(left.first(counts[static_cast<std::size_t>(rank)])));
    }
  });
  const bytes own = std::move(exchange(network, std::move(answers)).at(0));
  std::vector<int> owners;
  for (reader in{own}; !in.done();) owners.push_back(in.read<int>());
  return owners;
}

}  // namespace lookback::detail
