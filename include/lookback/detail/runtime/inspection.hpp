#pragma once

#include <cstdint>

#include "lookback/detail/runtime/executor.hpp"

namespace lookback::detail {

/// What the check mode may do with a rank: read its processes, run handlers on copies, and see each event
/// before it is handled.
template <class Model>
class inspection {
 public:
  explicit inspection(executor<Model>& local) : local_{&local} {}

  std::uint64_t seed() const { return local_->seed(); }

  template <class Process>
  const auto& slots() const {
    return local_->processes().template of<Process>().slots;
  }

  /// Calls `use(state, id)` for the receiver of an event.
  void with_receiver(const event<Model>& queued, auto&& use) const {
    local_->processes().with_receiver(queued,
                                      [&](const auto& slot, process_id self) { use(slot.state, self); });
  }

  /// For handlers that run on a copy. Whatever they add must be discarded again.
  effects<Model>& scratch() const { return local_->out(); }

  /// Null ends the inspection.
  void set_inspector(event_inspector<Model>* inspector) const { local_->set_inspector(inspector); }

 private:
  executor<Model>* local_;
};

}  // namespace lookback::detail
