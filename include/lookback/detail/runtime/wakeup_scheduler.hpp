#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "lookback/detail/event/invoke.hpp"
#include "lookback/detail/queue/pending_set.hpp"
#include "lookback/detail/runtime/process_table.hpp"
#include "lookback/detail/runtime/window_trust.hpp"

namespace lookback::detail {

/// Keeps one wake-up in the queue for each process that asks for one.
///
/// A wake-up is never searched for and cancelled. When a state asks for another, the old entry stays in the
/// queue and is dropped as stale when it comes up. So a rollback only has to ask the restored state again.
template <class Model>
class wakeup_scheduler {
  using time = typename Model::time;
  using request = std::optional<wakeup<time>>;

 public:
  wakeup_scheduler(pending_set<Model>& pending, window_trust<Model>& windows, std::uint64_t seed,
                   bool uses_windows)
      : pending_{&pending}, windows_{&windows}, seed_{seed}, uses_windows_{uses_windows} {}

  void ignore_windows() { uses_windows_ = false; }

  template <class Process>
  static bool is_stale(const process_slot<Model, Process>& receiver, const event<Model>& queued) {
    if constexpr (has_wakeups<Process>) {
      return queued.event_type == Model::wakeup_type && queued.serial != receiver.timer.serial;
    } else {
      return false;
    }
  }

  static bool is_queued(const queued_wakeup<time>& timer, const request& due) {
    return timer.serial == 0 ? !due : due == timer.due;
  }

  static time vlt_of(const wakeup<time>& due, const queued_wakeup<time>& timer) {
    return std::min(due.time, std::max(due.as_of, timer.least_vlt));
  }

  /// Makes `due` the process's queued wake-up. `fired` is its last one, if that has just been handled.
  template <class Process>
  [[gnu::always_inline]] void schedule(process_slot<Model, Process>& sleeper, process_id self,
                                       std::uint32_t slot, const request& due,
                                       const event<Model>* fired = nullptr) {
    const wakeup_place place = due ? place_of(sleeper, *due) : wakeup_place{};
    queued_wakeup<time>& timer =
        sleeper.timer;  // nothing below throws, so a failed event leaves it as it was
    if (fired != nullptr) timer = {.least_vlt = fired->vlt()};
    if (is_queued(timer, due) && (!due || place == timer.place)) return;
    if (std::exchange(timer.serial, 0) != 0) pending_->count_garbage(1);
    if (!due || due->time == forever<time>) return;
    if constexpr (Model::template declares_windows<Process> && !has_timers<Process>)
      windows_->observe(Model::template process_index<Process>, *due);
    event<Model> queued = wakeup_event<Model, Process>(*due, place, self, seed_);
    queued.receiver = slot;
    queued.serial = timer.serial = ++queued_;
    queued.lookback = uses_windows_ ? vlt_of(*due, timer) : due->time;
    pending_->defer_if_too_wide(queued);
    timer.due = *due;
    timer.place = place;
    pending_->push(queued);
  }

  /// Asks a state that has been set from outside a handler.
  template <class Process>
  [[gnu::noinline]] void reschedule(process_slot<Model, Process>& changed, process_id self,
                                    std::uint32_t slot) {
    if constexpr (has_wakeups<Process>) schedule(changed, self, slot, next_wakeup_of<time>(changed.state));
  }

 private:
  template <class Process>
  [[gnu::always_inline]] static wakeup_place place_of(const process_slot<Model, Process>& sleeper,
                                                      const wakeup<time>& due) {
    const wakeup_memory<time>& handled = sleeper.past.ties.wakeups;
    if constexpr (has_timers<Process>) {
      const auto& first = *timer_access::first(sleeper.state.timers);
      return {{checked_depth(first.depth), first.priority}, handled.woken.at(due.time).events};
    } else {
      return handled.place_of(due, Model::template declares_windows<Process>);
    }
  }

  pending_set<Model>* pending_;
  window_trust<Model>* windows_;
  std::uint64_t seed_;
  bool uses_windows_;
  std::uint64_t queued_ = 0;
};

}  // namespace lookback::detail
