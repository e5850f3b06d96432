#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "lookback/engine/router.hpp"
#include "lookback/engine/statistics.hpp"
#include "lookback/engine/stopwatch.hpp"
#include "lookback/support/handler_scope.hpp"

namespace lookback::detail {

/// An error that a handler has thrown for certain. The one with the least key is raised.
template <time_type Time>
struct failure {
  key<Time> at = key<Time>::none();
  std::string message;
};

/// One rank's part of a simulation: what all protocols share, and the steps that they are made of.
template <class Model>
class kernel : public router<Model> {
 public:
  using time = typename Model::time;
  using event_type = event<Model>;

  using router<Model>::router;
  using router<Model>::network;
  using router<Model>::settings;
  using router<Model>::out;
  using router<Model>::processes;
  using router<Model>::pending;

  stopwatch clock{network};
  event_counts counts;
  rollback_causes causes;
  failure<time> failed;

  /// The bytes of pending events and held output.
  std::size_t bytes() const {
    return pending.size() * sizeof(event_type) + out.values.bytes() + out.record_bytes();
  }

  /// This rank's bound on GVT: the least of `bound`, the pending keys, and that of a held failure.
  key<time> least_pending(const key<time>& bound = key<time>::none()) {
    return pending.least_key(std::min(bound, failed.at));
  }

  /// Takes up to `budget` entries from the agenda, and returns how many. Calls `prepare(event)` for each
  /// event and then, if it is live, `handle(handler, resident, delivery, event)`; and `cancel(anti)` for each
  /// anti-message whose event is not pending. What `prepare` does overlaps the jump to the handler, if that
  /// is mispredicted.
  template <sends_are Kept>
  std::size_t work(std::size_t budget, auto&& prepare, auto&& handle, auto&& cancel) {
    const handler_scope handling;
    std::size_t done = 0;
    for (; done < budget; ++done) {
      const event_type* next = this->template next_event<Kept>();
      if (next == nullptr) break;
      prefetch();
      if (next->anti) [[unlikely]] {
        const event_type anti = *next;
        if (!pending.annihilate(anti)) cancel(anti);
        pending.count_garbage(-2);
        out.values.release(anti);
        continue;
      }
      const delivery to{*next, processes.id_of_receiver(*next)};
      prepare(*next);
      handler_table<Model>::dispatch(
          *next, [&]<class Process, class Value>(handler<Process, Value> chosen)
                     __attribute__((always_inline)) {
                       auto& receiver = processes.template receiver<Process>(*next);
                       if (std::same_as<Value, waking> && stale(receiver, *next))
                         return pending.count_garbage(-1);
                       handle(chosen, receiver, to, *next);
                     });
    }
    this->template deliver<Kept>();
    if (pending.mostly_garbage()) purge();
    network.worked(done);
    return done;
  }

  /// Runs an event's handler and asks for the next wake-up. The sends are left in `out`.
  template <class Process, class Value>
  [[gnu::always_inline]] void invoke(handler<Process, Value> /*chosen*/, resident<Model, Process>& receiver,
                                     const delivery& to, const event_type& next) {
    invoke_handler_for<Value, Model>(receiver.state, to, next, out);
    if constexpr (has_wakeups<Process>) {
      const auto due = next_wakeup_of<time>(receiver.state);
      constexpr bool fired = std::same_as<Value, waking>;
      if (due && (fired || !armed_for(receiver.alarm, due))) require_later(*due, next.time);
      if (fired) receiver.alarm = {.floor = next.vlt()};
      arm(receiver, to.self, next.target, due);
    }
    counts.digest += to.identity;
    ++counts.events_committed;
  }

  /// Handles an event that will never be undone.
  template <class Process, class Value>
  [[gnu::always_inline]] void commit(handler<Process, Value> chosen, resident<Model, Process>& receiver,
                                     const delivery& to, const event_type& next) {
    if constexpr (!small_state<Process>) receiver.snapshots.countdown = 0;
    const auto before = out.here();
    try {
      invoke(chosen, receiver, to, next);
    } catch (...) {
      out.discard_from(before);
      hold_failure(next.key(), to.self);
    }
    if constexpr (!inline_payload<Value>) out.values.release(next);
  }

  /// Keeps the exception being handled, and lets only earlier events run from now on.
  [[gnu::noinline]] void hold_failure(const key<time>& at, process_id self) {
    if (at >= failed.at) return;
    failed = {at, blame(self, at.time)};
    pending.lower_cap(at);
  }

  /// Queues the wake-up of a state that has been set from outside a handler.
  template <class Process>
  void rearm(resident<Model, Process>& changed, process_id self, std::uint32_t slot) {
    if constexpr (has_wakeups<Process>) arm(changed, self, slot, next_wakeup_of<time>(changed.state));
  }

  template <class Process>
  static bool stale(const resident<Model, Process>& receiver, const event_type& queued) {
    if constexpr (has_wakeups<Process>) {
      return queued.event_type == Model::wakeup_type && queued.serial != receiver.alarm.serial;
    } else {
      return false;
    }
  }

  /// Drops the garbage from the agenda.
  [[gnu::noinline]] void purge() {
    pending.purge([&](const event_type& queued) {
      return processes.with_receiver(queued,
                                     [&](auto& receiver, process_id) { return stale(receiver, queued); });
    });
  }

 private:
  static constexpr std::size_t prefetch_distance = 16;

  [[gnu::always_inline]] void prefetch() const {
    pending.look_ahead(
        prefetch_distance, [&](const event_type& soon) __attribute__((always_inline)) {
          processes.prefetch(soon);
          out.values.prefetch(soon);
        });
    if constexpr (Model::boxes) pending.look_ahead(prefetch_distance / 2, out.values.prefetch_contents);
  }

  [[gnu::always_inline]] static bool armed_for(const alarm<time>& set,
                                               const std::optional<wakeup<time>>& due) {
    return set.serial == 0 ? !due : due == set.due;
  }

  template <class Process>
  [[gnu::always_inline]] void arm(resident<Model, Process>& sleeper, process_id self, std::uint32_t slot,
                                  const std::optional<wakeup<time>>& due) {
    alarm<time>& set = sleeper.alarm;
    if (armed_for(set, due)) return;
    if (std::exchange(set.serial, 0) != 0) pending.count_garbage(1);
    if (!due || due->time == forever<time>) return;
    event_type queued = wakeup_event<Model, Process>(*due, self, settings.seed);
    queued.target = slot;
    queued.serial = set.serial = ++out.serial;
    queued.lookback = this->uses_windows() ? std::min(due->time, std::max(due->as_of, set.floor)) : due->time;
    set.due = *due;
    pending.push(queued);
  }
};

}  // namespace lookback::detail
