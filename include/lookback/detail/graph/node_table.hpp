#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "lookback/detail/containers/index_map.hpp"
#include "lookback/detail/graph/adjacency.hpp"

namespace lookback::detail {

/// Which of a node's edges: those that leave it, or those that lead to it.
enum class edge_side : std::size_t { out, in };

/// The nodes that one rank holds, by slot, and the edges of the local ones. After `rearrange` the local nodes
/// come first, by id, and then the distant ones; nodes that are added later follow.
class node_table {
 public:
  static constexpr std::uint32_t absent = index_map::absent;

  explicit node_table(int rank) : rank_{rank} {}
  node_table(const node_table&) = delete;
  node_table& operator=(const node_table&) = delete;

  std::uint32_t size() const { return static_cast<std::uint32_t>(entries_.size()); }

  /// How many nodes were local at the last `rearrange`. They have the first slots.
  std::uint32_t settled_locals() const { return locals_; }

  /// Whether nodes, owners or edges have changed since the last `rearrange`.
  bool changed() const { return changed_; }

  const node_entry& operator[](std::uint32_t slot) const { return entries_[slot]; }
  bool is_local(std::uint32_t slot) const { return slot != absent && entries_[slot].owner == rank_; }
  bool is_live_local(std::uint32_t slot) const { return is_local(slot) && !entries_[slot].removed; }

  std::uint32_t find(node_id wanted) const {
    const auto id = static_cast<std::uint64_t>(wanted);
    return id - run_first_ < run_length_ ? static_cast<std::uint32_t>(id - run_first_) : slots_.find(id);
  }

  /// The slot of a node, which is added if it is not held yet.
  std::uint32_t hold(node_id id, int owner) {
    std::uint32_t slot = find(id);
    if (slot == absent) slot = add(id, owner);
    if (owner == rank_) {
      for (adjacency& side : edges_) side.add_row(slot);
    }
    return slot;
  }

  void set_owner(std::uint32_t slot, int rank) {
    entries_[slot].set_owner(rank);
    changed_ = true;
  }

  /// Hides a node. The caller must `touch` its local neighbours.
  void mark_removed(std::uint32_t slot) { entries_[slot].removed = changed_ = true; }

  /// Says that this rank has a value for the node, even if that is or becomes distant.
  void mark_fetched(std::uint32_t slot) { entries_[slot].fetched = true; }

  /// Takes over the weight that a node has on another rank.
  void copy_weight(std::uint32_t slot, float weight) { entries_[slot].weight = weight; }

  /// Changes the weight of a local node, and notes if its copies must be told.
  void reweigh(std::uint32_t slot, float weight) {
    if (std::exchange(entries_[slot].weight, weight) != weight) entries_[slot].reweighed = true;
  }

  void clear_reweighed() {
    for (std::uint32_t slot = 0; slot < locals_; ++slot) entries_[slot].reweighed = false;
  }

  // The edges of local nodes. `adjacency` describes these calls.

  std::span<const half_edge> settled_edges(edge_side side, std::uint32_t slot) const {
    return edges_[static_cast<std::size_t>(side)].settled(slot);
  }

  row_owner bring_up_to_date(edge_side side, std::uint32_t slot) {
    return edges_[static_cast<std::size_t>(side)].bring_up_to_date(slot);
  }

  void change_edge(edge_side side, std::uint32_t slot, const half_edge& next) {
    edges_[static_cast<std::size_t>(side)].change(slot, next);
    changed_ = true;
  }

  void touch(std::uint32_t slot) {
    for (adjacency& side : edges_) side.touch(slot);
  }

  void clear_edges(std::uint32_t slot) {
    for (adjacency& side : edges_) side.clear_row(slot);
  }

  /// Calls `visit(slot)` for the other end of each current edge, on both sides.
  void for_each_neighbour(std::uint32_t slot, auto&& visit) {
    for (adjacency& side : edges_) side.for_each(slot, [&](const half_edge& each) { visit(+each.other); });
  }

  /// The slots of the local nodes that have not been removed.
  std::vector<std::uint32_t> live_locals_by_id() const {
    std::vector<std::uint32_t> slots;
    for (std::uint32_t slot = 0; slot < size(); ++slot) {
      if (is_live_local(slot)) slots.push_back(slot);
    }
    const auto by_id = [&](std::uint32_t left, std::uint32_t right) {
      return entries_[left].id < entries_[right].id;
    };
    const auto unsorted = std::is_sorted_until(slots.begin(), slots.end(), by_id);
    std::sort(unsorted, slots.end(), by_id);
    std::inplace_merge(slots.begin(), unsorted, slots.end(), by_id);
    return slots;
  }

  /// Drops removed nodes, and distant ones that no edge leads to. Returns the old slot of each new one.
  std::vector<std::uint32_t> rearrange() {
    std::vector<std::uint32_t> kept = live_locals_by_id();
    locals_ = static_cast<std::uint32_t>(kept.size());

    // Distant nodes are numbered as the edges reach them, which is also the order in which a step reads them.
    std::vector<std::uint32_t> renamed(size(), absent);
    for (std::uint32_t slot = 0; slot < locals_; ++slot) renamed[kept[slot]] = slot;
    kept.reserve(size());
    const auto rename = [&](std::uint32_t slot) {
      if (renamed[slot] == absent) {
        renamed[slot] = static_cast<std::uint32_t>(kept.size());
        kept.push_back(slot);
      }
      return renamed[slot];
    };
    for (adjacency& side : edges_) side.rearrange({kept.data(), locals_}, rename);
    keep_entries(kept);
    changed_ = false;
    return kept;
  }

 private:
  std::uint32_t add(node_id id, int owner) {
    if (size() == absent - 1) fail("rank ", rank_, " holds more than ", absent - 1, " nodes: use more ranks");
    if (!extend_run(id, size())) slots_.assign(static_cast<std::uint64_t>(id), size());
    entries_.push_back({id, 0});
    entries_.back().set_owner(owner);
    changed_ = true;
    return size() - 1;
  }

  void keep_entries(const std::vector<std::uint32_t>& kept) {
    large_vector<node_entry> entries(kept.size());
    std::ranges::transform(kept, entries.begin(), [&](std::uint32_t slot) { return entries_[slot]; });
    entries_ = std::move(entries);
    slots_ = {};
    run_length_ = 0;
    std::uint32_t slot = 0;
    while (slot < size() && extend_run(entries_[slot].id, slot)) ++slot;
    slots_.reserve(size() - slot);
    for (; slot < size(); ++slot) slots_.assign(static_cast<std::uint64_t>(entries_[slot].id), slot);
  }

  bool extend_run(node_id id, std::uint32_t slot) {
    if (slot == 0) run_first_ = static_cast<std::uint64_t>(id);
    if (slot != run_length_ || static_cast<std::uint64_t>(id) != run_first_ + slot) return false;
    ++run_length_;
    return true;
  }

  large_vector<node_entry> entries_;
  std::array<adjacency, 2> edges_{adjacency{entries_}, adjacency{entries_}};  // by `edge_side`
  bool changed_ = false;
  int rank_;
  // If the first slots have consecutive ids, as in a block of a built graph, they form a run that is found by
  // subtraction. Only the other slots are in the map.
  std::uint64_t run_first_ = 0;
  std::uint32_t run_length_ = 0;
  index_map slots_;
  std::uint32_t locals_ = 0;
};

}  // namespace lookback::detail
