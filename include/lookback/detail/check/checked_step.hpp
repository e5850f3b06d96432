#pragma once

#include <memory>
#include <optional>
#include <string>

#include "lookback/detail/check/outcome.hpp"

namespace lookback::detail {

template <time_type Time, class Process>
std::optional<wakeup<Time>> wakeup_of(const Process& state) {
  if constexpr (has_wakeups<Process>) return state.next_wakeup();
  return std::nullopt;
}

/// An event as the run has really handled it.
template <class Model, class Process>
struct checked_step {
  using time = typename Model::time;

  event<Model> handled;
  time vlt;  ///< as declared
  std::unique_ptr<Process> before;
  outcome<Model, Process> result;

  bool is_wakeup() const { return handled.event_type == Model::wakeup_type; }

  /// Whether the event could come to another state. A wake-up comes only to one that asks for it.
  bool can_meet(const Process& state) const {
    if (!is_wakeup()) return true;
    const auto due = wakeup_of<time>(state);
    return due && due->time == handled.time;
  }

  std::string describe() const {
    const std::string window = vlt == long_ago<time> && vlt < 0 ? "unbounded" : concat(handled.time - vlt);
    return concat("the ", type_name_of<Model>(handled), " at time ", handled.time, " (window ", window,
                  ", from process ", handled.sender, ")");
  }
};

}  // namespace lookback::detail
