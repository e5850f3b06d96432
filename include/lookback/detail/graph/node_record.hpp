#pragma once

#include <algorithm>
#include <cstdint>

#include "lookback/detail/graph/node_table.hpp"
#include "lookback/detail/values/serialization.hpp"

// A node with its edges as bytes, for checkpoints, migration and balancing. Checkpoints hold these bytes, so
// the encoding must not change:
//
//   record:     weight (float), list of the edges that leave the node
//   edge list:  count (64 bits), and for each edge: other end's id (64 bits), layer (16 bits), weight (float)
//
// The node's id and value are not part of it, since each use has its own place for them, or none.
namespace lookback::detail {

/// An encoded list of edges. It refers to the bytes that it was read from.
class stored_edges {
 public:
  static void write(const node_table& nodes, edge_side side, std::uint32_t slot, writer& out) {
    const auto edges = nodes.settled_edges(side, slot);
    out.write(std::uint64_t{edges.size()});
    for (const half_edge& each : edges) out.write(encoded{nodes[each.other].id, each.layer, each.weight});
  }

  static stored_edges read(reader& in) {
    // A damaged count is capped at one that is still too great, so that the product cannot overflow.
    const auto count = in.read<std::uint64_t>();
    return stored_edges{
        in.read_bytes(std::min<std::uint64_t>(count, in.rest().size() + 1) * sizeof(encoded))};
  }

  /// Calls `visit(id of the other end, edge_options)`.
  void for_each(auto&& visit) const {
    for (std::size_t at = 0; at < bytes_.size(); at += sizeof(encoded)) {
      const auto each = from_bytes<encoded>(&bytes_[at]);
      visit(node_id{each.other}, edge_options{each.layer, each.weight});
    }
  }

 private:
  struct [[gnu::packed]] encoded {
    node_id other;
    lookback::layer layer;
    float weight;
  };
  static_assert(sizeof(encoded) == 14);

  explicit stored_edges(byte_view encoded_edges) : bytes_{encoded_edges} {}

  byte_view bytes_;
};

struct node_record {
  float weight;
  stored_edges out_edges;

  /// The node must be local, and the graph just synchronized.
  static void write(const node_table& nodes, std::uint32_t slot, writer& out) {
    out.write(nodes[slot].weight);
    stored_edges::write(nodes, edge_side::out, slot, out);
  }

  static node_record read(reader& in) { return {in.read<float>(), stored_edges::read(in)}; }
};

}  // namespace lookback::detail
