#pragma once

#include "lookback/detail/runtime/wakeup_scheduler.hpp"

namespace lookback::detail {

/// Decides, for an entry that has been taken from the pending set, whether it is handled now or goes back to
/// wait for its own time. It goes back if its window is too wide (see `pending_set::too_wide`), or cannot be
/// trusted.
template <class Model>
class window_gate {
  using entry = event<Model>;

 public:
  window_gate(pending_set<Model>& pending, process_table<Model>& processes, const window_trust<Model>& trust)
      : pending_{&pending}, processes_{&processes}, trust_{&trust} {}

  /// Returns the entry to handle, which stays valid until the next call, or null.
  [[gnu::always_inline]] const entry* admit(const entry* taken, bool speculating) {
    if (Model::windowed && speculating) {
      if (taken->status == event_status::deferred) {
        restore(restored_ = *taken);
        taken = &restored_;
      } else if (pending_->too_wide(*taken)) [[unlikely]] {
        defer(*taken);
        return nullptr;
      }
    }
    if (!trust_->refuses(*taken, speculating)) [[likely]] {
      return taken;
    }
    requeue_without_window(*taken);
    return nullptr;
  }

  /// For an anti-message whose event is neither next in the queue nor in the history. That may be waiting for
  /// its own time.
  [[gnu::noinline]] void look_again_later(const entry& anti) {
    if (anti.has_window()) return requeue_without_window(anti);
    fail("process ", processes_->id_of_receiver(anti), " cannot find the event at time ", anti.time,
         " that is cancelled: window() must depend only on the event and on constants; run the check mode");
  }

  /// Gives a deferred entry its window back.
  void restore(entry& deferred) {
    deferred.status = event_status::ordinary;
    if constexpr (Model::windowed)
      deferred.lookback = processes_->with_receiver(
          deferred, [&](auto& receiver, process_id) { return vlt_of(receiver, deferred); });
  }

 private:
  template <class Process>
  static typename Model::time vlt_of(const process_slot<Model, Process>& receiver, const entry& deferred) {
    if (deferred.event_type != Model::wakeup_type) return queueing_vlt<Model>(receiver.state, deferred);
    if constexpr (has_wakeups<Process>) {
      using wakeups = wakeup_scheduler<Model>;
      if (!wakeups::is_stale(receiver, deferred)) return wakeups::vlt_of(receiver.timer.due, receiver.timer);
    }
    return deferred.time;
  }

  [[gnu::noinline]] void defer(entry taken) {
    pending_->defer_if_too_wide(taken);
    pending_->requeue(taken);
  }

  [[gnu::noinline]] void requeue_without_window(entry taken) {
    if constexpr (Model::windowed) taken.lookback = taken.time;
    pending_->requeue(taken);
  }

  pending_set<Model>* pending_;
  process_table<Model>* processes_;
  const window_trust<Model>* trust_;
  entry restored_{};
};

}  // namespace lookback::detail
