#pragma once

#include <cstdint>
#include <type_traits>

#include "lookback/detail/check/require_comparable.hpp"
#include "lookback/detail/graph/graph_part.hpp"

namespace lookback::detail {

/// Whether a T arrives whole depends on a `serialize`, and the model has not said that it need not.
template <class T>
concept must_arrive_whole = contains<T, archived_part>::value && !travels_in_part<T>();

/// Only the `operator==` of its base class can compare such an agent.
template <class T>
concept polymorphic_agent = owning_pointer<T> && std::is_polymorphic_v<typename T::element_type>;

template <class T>
void require_comparable_value() {
  if constexpr (!polymorphic_agent<T>) {
    require_comparable<T>();
  } else if constexpr (!own_equality<typename T::element_type>) {
    fail("the check mode cannot compare ", type_name<typename T::element_type>(),
         ": give it a virtual operator== that compares the members of the derived class");
  }
}

template <class T>
void check_trip(const char* role, node_id id, const T& value) {
  try {
    [[maybe_unused]] const auto arrived = require_whole_trip(value);
    if constexpr (polymorphic_agent<T> && requires { *value == *value; }) {
      if (value && !(*arrived && *value == **arrived))
        fail("an agent differs after a trip between ranks: its serialize omits a member");
    }
  } catch (...) {
    fail("check failed at ", role, " ", id, ": ", current_message());
  }
}

/// Tests that this rank's values, and the updates that it has posted, would survive a trip.
template <class T, sync_mode Mode, class Update>
void check_trips(graph_part<T, Mode, Update>& part) {
  if constexpr (must_arrive_whole<T>) {
    for (std::uint32_t slot = 0; slot < part.nodes().size(); ++slot) {
      if (part.nodes().is_local(slot) && !part.nodes()[slot].removed)
        check_trip("node", part.nodes()[slot].id, part.value(slot));
    }
  }
  if constexpr (must_arrive_whole<Update>) {
    part.posts().visit_waiting(
        [](node_id to, const Update& update) { check_trip("an update to node", to, update); });
  }
}

}  // namespace lookback::detail
