#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include "lookback/detail/containers/ring.hpp"
#include "lookback/detail/runtime/process_table.hpp"

namespace lookback::detail {

/// A copy of a large state, in a pool.
template <class Process>
using snapshot_of = std::optional<Process>;

/// What an entry of the history holds of a large state.
template <class Process>
struct snapshot_link {
  snapshot_of<Process>*
      snapshot;    ///< the state before the event, or null if that must be rebuilt from earlier entries
  bool relied_on;  ///< whether the process's next entry may have no snapshot of its own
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
  history_cursor<Model> before;
  std::uint64_t first_send;  ///< in the send log; its sends end where those of the next entry begin
  alignas(8) std::array<char, saved_state_bytes(typename Model::processes{})> saved;

  bool undone() const { return handled.status == event_status::undone; }
};

template <class Model>
using history_log = ring<history_entry<Model>>;

}  // namespace lookback::detail
