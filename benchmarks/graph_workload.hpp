#pragma once

#include <array>
#include <cstdint>
#include <lookback/graph.hpp>

/// The workloads of graph_rate. Edge k of a node lies in layer k, which fixes the order of its neighbours.
namespace graph_workload {

using lookback::mix;
using lookback::node;
using lookback::node_id;

enum class shape { torus, random };
enum class work { read, write };

inline std::uint64_t neighbour(shape of, std::uint64_t side, std::uint64_t index, std::uint64_t k) {
  const std::uint64_t count = side * side;
  if (of == shape::random) {
    const std::uint64_t drawn = mix(8 * index + k) % count;
    return drawn == index ? (index + 1) % count : drawn;
  }
  const std::uint64_t row = index - index % side;
  return std::array{row + (index + side - 1) % side, row + (index + 1) % side, (index + count - side) % count,
                    (index + side) % count}[k];
}

/// Builds side x side nodes in blocks. Linking one layer at a time keeps few changes waiting.
void build(auto& graph, shape of, work kind, std::uint64_t side) {
  lookback::partition::block().for_each_item(
      graph.rank(), side * side, graph.ranks(),
      [&](std::uint64_t index) { graph.add(node_id{index}, kind == work::read ? index : 0); });
  graph.synchronize();
  const std::uint16_t degree = of == shape::torus ? 4 : 8;
  for (std::uint16_t k = 0; k < degree; ++k) {
    graph.visit([&](node from) {
      graph.queue_link(from, node_id{neighbour(of, side, static_cast<std::uint64_t>(graph.id(from)), k)},
                       {lookback::layer{k}});
    });
    graph.synchronize();
  }
}

void step(auto& graph, work kind) {
  const auto read = [&](node self) {
    std::uint64_t sum = 0;
    for (const node other : graph.successors(self)) sum += *lookback::read_guard(graph, other);
    const lookback::acquire_guard own{graph, self};
    const std::uint64_t next = *own * 6364136223846793005 + sum + 1;
    *own = next ^ next >> 32;
  };
  const auto write = [&, stamp = (graph.steps_done() + 1) << 32](node self) {
    const auto others = graph.successors(self);
    ++*lookback::acquire_guard(
        graph, others[mix(stamp | static_cast<std::uint64_t>(graph.id(self))) % others.size()]);
  };
  kind == work::read ? graph.step(read, lookback::agent_order::ascending)
                     : graph.step(write, lookback::agent_order::ascending);
}

std::uint64_t checksum(auto& graph) {
  return graph.reduce(std::uint64_t{}, [](node_id id, std::uint64_t value) {
    return mix(value ^ mix(static_cast<std::uint64_t>(id)));
  });
}

}  // namespace graph_workload
