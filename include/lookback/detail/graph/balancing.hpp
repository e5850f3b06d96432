#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <numeric>
#include <vector>

#include "lookback/detail/graph/node_table.hpp"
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

/// Not collective. Blocks cover the chosen ids; spawned ones are spread evenly.
inline int owner_by(const partition& rule, std::uint64_t id, std::uint64_t bound, int ranks) {
  return (rule.shape() == partition::kind::block && id >= bound ? partition::cyclic() : rule)
      .owner(id, bound, ranks);
}

/// The owners of the nodes 0 to `count` - 1, by id. All of them must exist.
inline std::vector<int> owners_by_id(endpoint& network, const node_table& nodes, std::uint64_t count) {
  require_same(network, "the count given to as_partition", concat(count));
  // If an id is missing, then so is one of these, however great `count` is.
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

/// Cuts the nodes, taken by rank and then by id, into stretches of equal weight.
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

/// The topology of the nodes that the ranks have listed, numbered in that order.
inline topology assemble(const buffers_by_rank& lists, std::vector<std::size_t>& counts) {
  topology whole;
  index_map numbers;
  for (const bool links : {false, true}) {
    std::uint32_t number = 0;
    for (const auto& [from, content] : lists) {
      for (reader in{content}; !in.done(); ++number) {
        const auto id = in.read<std::uint64_t>();
        const auto weight = in.read<float>();
        reader edges{in.read_bytes(in.read<std::uint32_t>() * (sizeof id + sizeof weight))};
        while (links && !edges.done())
          whole.links.push_back({number, numbers.find(edges.read<std::uint64_t>()), edges.read<float>()});
        if (links) continue;
        numbers.assign(id, number);
        whole.weights.push_back(weight);
        ++counts[static_cast<std::size_t>(from)];
      }
    }
  }
  return whole;
}

/// Gathers the topology on rank 0 and lets a partitioner split it there.
inline std::vector<int> owners_by_partitioner(endpoint& network, node_table& nodes,
                                              const partitioner& split) {
  buffers_by_rank listed;
  writer out{listed[0]};
  for (std::uint32_t slot = 0; slot < nodes.settled_locals(); ++slot) {
    out.write(nodes[slot].id);
    out.write(nodes[slot].weight);
    out.write(static_cast<std::uint32_t>(nodes.out.settled(slot).size()));
    for (const half_edge& each : nodes.out.settled(slot)) {
      out.write(nodes[each.other].id);
      out.write(float{each.weight});
    }
  }
  buffers_by_rank lists = exchange(network, std::move(listed));
  buffers_by_rank answers;
  on_root(network, [&] {
    std::vector<std::size_t> counts(lists.size());
    const topology whole = assemble(std::exchange(lists, {}), counts);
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
