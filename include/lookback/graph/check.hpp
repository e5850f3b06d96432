#pragma once

#include "lookback/detail/check/graph_checker.hpp"
#include "lookback/graph/graph.hpp"

namespace lookback {

/// Turns the check mode on: every later `step` and `synchronize` tests that each node's value and each posted
/// update survives its `serialize`, even on one rank, and throws on all ranks if one does not. A type that
/// has a `serialize` and cannot be compared is refused at once.
template <class T, sync_mode Mode, class Update>
void check(graph<T, Mode, Update>& checked) {
  if constexpr (detail::must_arrive_whole<T>) detail::require_comparable_value<T>();
  if constexpr (detail::must_arrive_whole<Update>) detail::require_comparable<Update>();
  detail::graph_access::set_inspector(checked, &detail::check_trips<T, Mode, Update>);
}

}  // namespace lookback
