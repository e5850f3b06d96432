#pragma once

#include <cstdint>
#include <ostream>

namespace lookback {

/// Names a node for life, on every rank. A model chooses ids below 2^63; `spawn` makes the others.
enum class node_id : std::uint64_t {};

inline std::ostream& operator<<(std::ostream& out, node_id id) {
  return out << static_cast<std::uint64_t>(id);
}

/// Sets edges of one kind apart from others between the same nodes.
enum class layer : std::uint16_t {};

struct edge_options {
  lookback::layer layer{};
  float weight = 1;
};

/// A quick handle to a node that this rank holds, local or distant. It lasts until the next `synchronize`.
struct node {
  std::uint32_t slot = 0;
  std::uint32_t epoch = 0;

  bool operator==(const node&) const = default;
};

/// An edge, seen from one of its ends.
struct edge {
  node other;
  lookback::layer layer;
  float weight;
};

/// What ranks see of each other's nodes. docs/graph.md compares the modes.
enum class sync_mode { ghost, global_ghost, hard_sync, hard_sync_ghost_link };

/// What it means in the ghost modes to acquire a distant node, since its owner will never see the write.
enum class distant_writes {
  refuse,  ///< it is an error
  drop,    ///< the write goes to a copy, and `synchronize` drops and counts it
};

namespace detail {

constexpr bool is_hard(sync_mode mode) {
  return mode == sync_mode::hard_sync || mode == sync_mode::hard_sync_ghost_link;
}

inline constexpr std::uint64_t spawned_ids = std::uint64_t{1} << 63;

}  // namespace detail
}  // namespace lookback
