#pragma once

#include <cstdint>
#include <utility>

#include "lookback/detail/containers/index_map.hpp"
#include "lookback/detail/containers/large_vector.hpp"
#include "lookback/detail/support/fail.hpp"
#include "lookback/graph/node.hpp"

namespace lookback::detail {

/// The edge that a link adds, or the edges that an unlink removes.
struct edge_change {
  node_id from, to;
  edge_options kind;
};

/// Who makes a change: the slot of a node, or else the rank, whose changes count as those of all its nodes.
enum class author : std::uint32_t { rank = index_map::absent };

/// The links that wait for `synchronize`.
///
/// That applies all unlinks before any link, so that the outcome does not depend on ranks. One author's
/// changes still take effect in their order, because an unlink cancels the links that its author has queued.
class link_queue {
 public:
  struct entry {
    edge_change edge;
    author by;
    bool cancelled = false;
  };

  bool empty() const { return links_.empty(); }

  void push(const edge_change& edge, author by) {
    if (links_.size() == none) fail("a rank queues more than ", none, " links: synchronize in between");
    links_.push_back({edge, by});
  }

  /// Cancels an author's links from one node to another in a layer.
  void cancel(const edge_change& edge, author by) {
    index_new_links();
    const std::uint64_t hash = hash_of(edge);
    std::uint32_t newest = newest_.find(hash);
    for (std::uint32_t* at = &newest; *at != none;) {
      entry& each = links_[*at];
      each.cancelled = each.edge.from == edge.from && each.edge.to == edge.to &&
                       each.edge.kind.layer == edge.kind.layer &&
                       (each.by == by || each.by == author::rank || by == author::rank);
      if (each.cancelled) {
        *at = earlier_[*at];
      } else {
        at = &earlier_[*at];
      }
    }
    newest == none ? newest_.erase(hash) : newest_.assign(hash, newest);
  }

  /// Empties the queue.
  large_vector<entry> take() { return std::exchange(*this, {}).links_; }

 private:
  static constexpr std::uint32_t none = index_map::absent;

  static std::uint64_t hash_of(const edge_change& edge) {
    return mix(mix(mix(static_cast<std::uint64_t>(edge.from)), static_cast<std::uint64_t>(edge.to)),
               static_cast<std::uint64_t>(edge.kind.layer));
  }

  /// Links are indexed only once an unlink follows them, so building a graph does not pay for it.
  void index_new_links() {
    for (auto at = static_cast<std::uint32_t>(earlier_.size()); at < links_.size(); ++at) {
      const std::uint64_t hash = hash_of(links_[at].edge);
      earlier_.push_back(newest_.find(hash));
      newest_.assign(hash, at);
    }
  }

  large_vector<entry> links_;
  // The live links with one hash form a list, from the newest to the oldest.
  index_map newest_;
  large_vector<std::uint32_t> earlier_;
};

}  // namespace lookback::detail
