#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "lookback/detail/runtime/process_table.hpp"
#include "lookback/detail/support/ring.hpp"

namespace lookback::detail {

/// What the history holds of a large state.
template <class Process>
struct snapshot_link {
  Process* snapshot;  ///< the state before the event, or null if that must be rebuilt from earlier entries
  bool relied_on;     ///< whether the process's next entry may be such a one
};

template <class Process>
using saved_state = std::conditional_t<small_state<Process>, Process, snapshot_link<Process>>;

template <class... Processes>
constexpr std::size_t saved_state_bytes(mp::mp_list<Processes...> /*types*/) {
  return std::max({sizeof(saved_state<Processes>)...});
}

/// An event that has been handled and may yet be undone.
template <class Model>
struct history_entry {
  event<Model> handled;
  marks<Model> before;  ///< `before.last` links the entries of one process
  std::uint64_t first_send;
  alignas(8) std::array<char, saved_state_bytes(typename Model::processes{})> saved;

  // Anti-messages are never handled, so their flag is free here.
  bool undone() const { return handled.anti; }
  void mark_undone() { handled.anti = true; }
};

/// One log per rank, in handling order. Undone entries stay until the prefix before them is freed.
template <class Model>
using history = ring<history_entry<Model>>;

}  // namespace lookback::detail
