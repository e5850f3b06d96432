#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "lookback/detail/containers/large_vector.hpp"
#include "lookback/detail/support/fail.hpp"
#include "lookback/graph/node.hpp"

namespace lookback::detail {

/// An edge as it is stored at one of its ends.
struct [[gnu::packed]] half_edge {
  std::uint32_t other;
  float weight;
  lookback::layer layer;

  /// As a change, a negative weight removes the edges to `other` in this layer.
  bool erases() const { return weight < 0; }
};

/// Keeps a row alive that is not part of the flat array.
using row_owner = std::shared_ptr<const std::vector<half_edge>>;

/// What a rank knows about a node, besides its value and edges.
struct node_entry {
  node_id id;
  int owner : 29;
  bool removed : 1 = false;    ///< its slot stays until the next `synchronize`
  bool fetched : 1 = false;    ///< a distant node has been given its value
  bool reweighed : 1 = false;  ///< the copies of a local node have an old weight
  float weight = 1;

  /// The mask changes no rank. It shows the compiler that the value fits the field.
  void set_owner(int rank) { owner = rank & ((1 << 28) - 1); }
};

/// The edges in one direction. A row is sorted by layer, then by the other end's id, then by weight, so it
/// does not depend on who linked first. Changes are logged and folded into a copy when the row is next read;
/// so a row that has been handed out stays as it is.
class adjacency {
 public:
  explicit adjacency(const large_vector<node_entry>& nodes) : nodes_{&nodes} {}

  /// Only local nodes have rows.
  void add_row(std::uint32_t slot) { rows_.resize(std::max<std::size_t>(rows_.size(), slot + 1), row{}); }
  void clear_row(std::uint32_t slot) { rows_[slot] = {}; }

  void change(std::uint32_t slot, const half_edge& next) {
    if (log_.size() >= most_changes)
      fail("a rank changes more than ", most_changes, " edges at once: synchronize in between");
    log_.push_back({next, std::max(rows_[slot].last_change, touched)});
    rows_[slot].last_change = static_cast<std::uint32_t>(log_.size()) + touched;
  }

  /// Says that a neighbour has been removed, so the row must be folded although nothing is logged for it.
  void touch(std::uint32_t slot) { rows_[slot].last_change = std::max(rows_[slot].last_change, touched); }

  /// The row as of the last `rearrange` or `bring_up_to_date`.
  std::span<const half_edge> settled(std::uint32_t slot) const {
    return {rows_[slot].first, rows_[slot].size};
  }

  /// Folds a row's changes in. Returns its owner, unless the row is still part of the flat array.
  [[gnu::noinline]] row_owner bring_up_to_date(std::uint32_t slot) {
    if (rows_[slot].last_change == 0) {
      const auto found = copies_.find(slot);
      return found == copies_.end() ? nullptr : found->second;
    }
    const auto edges = folded(slot);
    row_owner copy = copies_[slot] =
        std::make_shared<const std::vector<half_edge>>(edges.begin(), edges.end());
    rows_[slot] = {copy->data(), static_cast<std::uint32_t>(copy->size()), 0};
    return copy;
  }

  /// Visits the current row without keeping a copy.
  void for_each(std::uint32_t slot, auto&& visit) {
    for (const half_edge& each : rows_[slot].last_change == 0 ? settled(slot) : folded(slot)) visit(each);
  }

  /// Makes one flat array of the rows in `kept`, in that order. `rename(old slot)` gives the ends' new slots.
  void rearrange(std::span<const std::uint32_t> kept, auto&& rename) {
    std::size_t bound = log_.size();
    for (const std::uint32_t slot : kept) bound += rows_[slot].size;
    large_vector<half_edge> flat;
    flat.reserve(bound);
    large_vector<row> rows;
    rows.reserve(kept.size());
    for (const std::uint32_t slot : kept) {
      const std::size_t first = flat.size();
      for_each(slot,
               [&](const half_edge& each) { flat.push_back({rename(each.other), each.weight, each.layer}); });
      rows.push_back({flat.data() + first, static_cast<std::uint32_t>(flat.size() - first), 0});
    }
    flat_ = std::move(flat);
    rows_ = std::move(rows);
    log_ = large_vector<logged>{};
    copies_.clear();
  }

 private:
  static constexpr std::uint32_t touched = 1;
  /// Just below what `row::last_change` can index.
  static constexpr std::size_t most_changes = 4'000'000'000;

  /// A longer row is merged with its sorted changes. A short one is sorted whole, since merging allocates.
  static constexpr std::ptrdiff_t short_row = 32;

  struct row {
    const half_edge* first = nullptr;
    std::uint32_t size = 0;
    std::uint32_t last_change = 0;  // 0 for none, `touched`, or else 2 + an index into the log
  };

  struct [[gnu::packed]] logged {
    half_edge edge;
    std::uint32_t previous;  // the change to this row before it, coded as in `row::last_change`
  };

  struct sortable {
    lookback::layer layer;
    node_id id;
    std::uint32_t age;  // the newest change is 0, and the settled edges are oldest
    half_edge edge;
  };

  /// The row with its changes applied, valid until the next call. The entries for one neighbour and layer
  /// are sorted newest first, so an unlink hides all that follow it.
  std::span<const half_edge> folded(std::uint32_t slot) {
    constexpr std::uint32_t old = ~std::uint32_t{};
    sorting_.clear();
    const auto consider = [&](const half_edge& each, std::uint32_t age) {
      const node_entry& other = (*nodes_)[each.other];
      if (!other.removed) sorting_.push_back({each.layer, other.id, age, each});
    };
    for (const half_edge& each : settled(slot)) consider(each, old);
    const auto settled_edges = std::ssize(sorting_);
    for (std::uint32_t at = rows_[slot].last_change, age = 0; at > touched; at = log_[at - 2].previous)
      consider(log_[at - 2].edge, age++);
    const auto before = [](const sortable& a, const sortable& b) {
      return std::tie(a.layer, a.id, a.age) < std::tie(b.layer, b.id, b.age);
    };
    std::sort(sorting_.begin() + (settled_edges > short_row ? settled_edges : 0), sorting_.end(), before);
    if (settled_edges > short_row)
      std::inplace_merge(sorting_.begin(), sorting_.begin() + settled_edges, sorting_.end(), before);

    folded_.clear();
    for (auto at = sorting_.begin(); at != sorting_.end();) {
      const auto first = std::ssize(folded_);
      bool erased = false;
      for (const sortable& pair = *at; at != sorting_.end() && at->id == pair.id && at->layer == pair.layer;
           ++at) {
        erased = erased || at->edge.erases();
        if (!erased) folded_.push_back(at->edge);
      }
      if (std::ssize(folded_) > first + 1)
        std::ranges::sort(folded_.begin() + first, folded_.end(), {},
                          [](const half_edge& each) { return +each.weight; });
    }
    return folded_;
  }

  const large_vector<node_entry>* nodes_;
  large_vector<row> rows_;
  large_vector<half_edge> flat_;
  large_vector<logged> log_;
  std::unordered_map<std::uint32_t, row_owner> copies_;
  std::vector<sortable> sorting_;
  std::vector<half_edge> folded_;
};

}  // namespace lookback::detail
