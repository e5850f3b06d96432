#pragma once

#include <cstdint>
#include <utility>

#include "lookback/detail/support/handler_scope.hpp"
#include "lookback/graph/node.hpp"

namespace lookback::detail {

/// What every guard is made of. In the hard modes it is a lock, which may bring the value and take it back.
template <class Graph>
class node_hold {
 public:
  node_hold(Graph& owner, node target, bool exclusive, bool moves_data)
      : graph_{&owner}, slot_{owner.slot_of(target)}, exclusive_{exclusive} {
    handler_scope::forbid("a guard");
    graph_->part_.begin_guard(slot_, exclusive, moves_data);
  }
  node_hold(const node_hold&) = delete;
  node_hold& operator=(const node_hold&) = delete;

  ~node_hold() { graph_->part_.end_guard(slot_, exclusive_); }

  auto& for_reading() const { return std::as_const(graph_->part_.value(slot_)); }
  auto& for_writing() const { return graph_->part_.value_for_writing(slot_); }

 private:
  Graph* graph_;
  std::uint32_t slot_;
  bool exclusive_;
};

}  // namespace lookback::detail
