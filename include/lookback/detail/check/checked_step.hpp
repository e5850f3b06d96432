#pragma once

#include <memory>
#include <optional>
#include <string>

#include "lookback/detail/audit/outcome.hpp"

namespace lookback::detail {

/// An event as the run has really handled it.
template <class Model, class Process>
struct checked_step {
  using time = typename Model::time;

  event<Model> handled;
  time vlt;  ///< as declared
  std::unique_ptr<Process> before;
  outcome<Model, Process> result;

  bool is_wakeup() const { return handled.event_type == Model::wakeup_type; }

  std::string describe() const { return describe_event<Model>(handled, vlt); }
};

}  // namespace lookback::detail
