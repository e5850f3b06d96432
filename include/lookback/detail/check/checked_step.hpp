#pragma once

#include <memory>
#include <optional>
#include <string>

#include "lookback/detail/audit/outcome.hpp"

namespace lookback::detail {

/// An event as the run has really handled it. It is complete if it has both `before` and `result`.
template <class Model, class Process>
struct checked_step {
  using time = typename Model::time;

  event<Model> handled;
  time vlt;  ///< as declared
  std::unique_ptr<Process> before{};
  std::optional<outcome<Model, Process>> result{};

  bool is_wakeup() const { return handled.event_type == Model::wakeup_type; }

  std::string describe() const { return describe_event<Model>(handled, vlt); }

  [[noreturn]] void blame(process_id self, const std::string& finding) const {
    fail("check failed at process ", self, " (", type_name<Process>(), "): ", describe(), " ", finding);
  }
};

}  // namespace lookback::detail
