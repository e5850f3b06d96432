#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "lookback/detail/graph/adjacency.hpp"
#include "lookback/detail/support/index_map.hpp"

namespace lookback::detail {

/// The nodes that one rank holds, by slot, and the edges of the local ones. After `rearrange` the local nodes
/// come first, by id, and then the distant ones; nodes that are added later follow.
class node_table {
  large_vector<node_entry> entries_;

 public:
  static constexpr std::uint32_t absent = index_map::absent;

  explicit node_table(int rank) : out{entries_}, in{entries_}, rank_{rank} {}
  node_table(const node_table&) = delete;
  node_table& operator=(const node_table&) = delete;

  std::uint32_t size() const { return static_cast<std::uint32_t>(entries_.size()); }
  std::uint32_t settled_locals() const { return locals_; }
  node_entry& operator[](std::uint32_t slot) { return entries_[slot]; }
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
      out.add_row(slot);
      in.add_row(slot);
    }
    return slot;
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
    for (adjacency* edges : {&out, &in}) edges->rearrange({kept.data(), locals_}, rename);
    keep_entries(kept);
    changed = false;
    return kept;
  }

  adjacency out;
  adjacency in;
  bool changed = false;  ///< since the last `rearrange`

 private:
  std::uint32_t add(node_id id, int owner) {
    if (size() == absent - 1) fail("rank ", rank_, " holds more than ", absent - 1, " nodes: use more ranks");
    if (!extend_run(id, size())) slots_.assign(static_cast<std::uint64_t>(id), size());
    entries_.push_back({id, 0});
    entries_.back().set_owner(owner);
    changed = true;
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

  int rank_;
  // The first slots have consecutive ids, as a whole block of a built graph has, and are not in the map.
  std::uint64_t run_first_ = 0;
  std::uint32_t run_length_ = 0;
  index_map slots_;
  std::uint32_t locals_ = 0;
};

}  // namespace lookback::detail
