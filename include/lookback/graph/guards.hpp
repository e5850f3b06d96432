#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <vector>

#include "lookback/graph/graph.hpp"

namespace lookback {

/// Reads a node's value. In the hard modes it shares the node's lock and fetches the value.
template <class Graph>
class read_guard {
 public:
  using value_type = typename Graph::value_type;

  read_guard(Graph& owner, node target) : hold_{owner, target, false, true} {}

  const value_type& operator*() const { return hold_.for_reading(); }
  const value_type* operator->() const { return &**this; }

 private:
  detail::node_hold<Graph> hold_;
};

/// Changes a node's value. In the hard modes it locks the node, fetches the value and writes it back. In the
/// ghost modes the node must be local, unless the graph drops `distant_writes`.
template <class Graph>
class acquire_guard {
 public:
  using value_type = typename Graph::value_type;

  acquire_guard(Graph& owner, node target) : hold_{owner, target, true, true}, value_{&hold_.for_writing()} {}

  value_type& operator*() const { return *value_; }
  value_type* operator->() const { return value_; }

 private:
  detail::node_hold<Graph> hold_;
  value_type* value_;
};

/// In the hard modes, locks a node without moving its value.
template <class Graph>
class lock_guard {
 public:
  lock_guard(Graph& owner, node target) : hold_{owner, target, true, false} {}

 private:
  detail::node_hold<Graph> hold_;
};

/// In the hard modes, shares a node's lock without moving its value.
template <class Graph>
class shared_lock_guard {
 public:
  shared_lock_guard(Graph& owner, node target) : hold_{owner, target, false, false} {}

 private:
  detail::node_hold<Graph> hold_;
};

/// Acquires some nodes and reads others at once. It takes them in order of id, so such guards never deadlock.
/// A node may be named more than once.
template <class Graph>
class multi_guard {
 public:
  using value_type = typename Graph::value_type;

  multi_guard(Graph& owner, const std::vector<node>& acquired, const std::vector<node>& read = {})
      : graph_{&owner} {
    for (const node each : acquired) entries_.push_back({owner.id(each), false, each});
    for (const node each : read) entries_.push_back({owner.id(each), true, each});
    std::ranges::sort(entries_, {}, [](const entry& each) { return std::pair{each.id, each.read_only}; });
    entries_.erase(std::unique(entries_.begin(), entries_.end(),
                               [](const entry& a, const entry& b) { return a.id == b.id; }),
                   entries_.end());
    for (entry& each : entries_) {
      const auto& hold = holds_.emplace_back(owner, each.handle, !each.read_only, true);
      if (!each.read_only) each.written = &hold.for_writing();
    }
  }

  /// The value of an acquired node.
  value_type& operator[](node acquired) const {
    const entry& found = entries_[index_of(acquired)];
    if (found.read_only)
      detail::fail("node ", found.id, " is only read by this multi_guard: list it among the acquired");
    return *found.written;
  }

  /// What a `read_guard` would see of any of the nodes.
  const value_type& read(node guarded) const { return holds_[index_of(guarded)].for_reading(); }

 private:
  struct entry {
    node_id id;
    bool read_only;
    node handle;
    value_type* written = nullptr;
  };

  std::size_t index_of(node guarded) const {
    const node_id id = graph_->id(guarded);
    const auto found = std::ranges::lower_bound(entries_, id, {}, &entry::id);
    if (found == entries_.end() || found->id != id) detail::fail("node ", id, " is not in this multi_guard");
    return static_cast<std::size_t>(found - entries_.begin());
  }

  Graph* graph_;
  std::vector<entry> entries_;
  std::deque<detail::node_hold<Graph>> holds_;
};

}  // namespace lookback
