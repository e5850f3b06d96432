#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <utility>

#include "lookback/detail/runtime/router.hpp"
#include "lookback/detail/runtime/stopwatch.hpp"
#include "lookback/detail/support/handler_scope.hpp"
#include "lookback/statistics.hpp"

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
  time latest_committed{};  ///< the greatest time of any final event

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
      if (window_in_doubt(*next) && put_back<Kept>(*next)) [[unlikely]] {
        continue;
      }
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
  template <sends_are Kept, class Process, class Value>
  [[gnu::always_inline]] void invoke(handler<Process, Value> /*chosen*/,
                                     process_slot<Model, Process>& receiver, const delivery& to,
                                     const event_type& next) {
    invoke_handler_for<Value, Model>(receiver.state, receiver.past.ties, to, next, out);
    if constexpr (has_wakeups<Process>) {
      const auto due = next_wakeup_of<time>(receiver.state);
      constexpr bool fired = std::same_as<Value, waking>;
      if (fired || !armed_for(receiver.alarm, due)) {
        if (due) require_not_past(*due, next.time);
        if (!fired && due && next.vlt() < next.time && !dates_its_cause(*due, next.time))
          give_up_windows<Kept>(receiver, next);
        arm(receiver, to.self, next.target, due, fired ? &next : nullptr);
      }
    }
    counts.digest += to.identity;
    ++counts.events_committed;
  }

  /// Handles an event that will never be undone.
  template <class Process, class Value>
  [[gnu::always_inline]] void commit(handler<Process, Value> chosen, process_slot<Model, Process>& receiver,
                                     const delivery& to, const event_type& next) {
    if constexpr (!small_state<Process>) receiver.snapshots.countdown = 0;
    latest_committed = Model::windowed ? std::max(latest_committed, next.time) : next.time;
    const auto before = out.here();
    try {
      invoke<sends_are::final>(chosen, receiver, to, next);
    } catch (...) {
      out.discard_from(before);
      hold_failure(next.key(), to.self, &next);
    }
    if constexpr (!inline_payload<Value>) out.values.release(next);
  }

  /// Keeps the exception being handled, and lets only earlier events run from now on. `cause` is null in
  /// `start`.
  [[gnu::noinline]] void hold_failure(const key<time>& at, process_id self, const event_type* cause) {
    if (at >= failed.at) return;
    failed = {at, blame<Model>(out.processes, self, cause)};
    pending.lower_cap(at);
  }

  /// Whether the events of this process type have lost their windows (see `give_up_windows`).
  bool in_key_order(std::size_t process_type) const {
    return Model::wakes_and_windows && windows_[process_type] == window_use::given_up;
  }

  void keep_in_key_order(std::size_t process_type) { windows_[process_type] = window_use::given_up; }

  /// No event from this key on may be handled for good, until GVT has reached it (see `put_back`).
  const key<time>& first_windowed(const key<time>& gvt) {
    gvt_ = gvt;
    if (first_windowed_ <= gvt) first_windowed_ = key<time>::none();
    return first_windowed_;
  }

  /// Queues the wake-up of a state that has been set from outside a handler.
  template <class Process>
  void rearm(process_slot<Model, Process>& changed, process_id self, std::uint32_t slot) {
    if constexpr (has_wakeups<Process>) arm(changed, self, slot, next_wakeup_of<time>(changed.state));
  }

  template <class Process>
  static bool stale(const process_slot<Model, Process>& receiver, const event_type& queued) {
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

  /// Makes `due` the process's queued wake-up. `fired` is its last one, if that has just been handled.
  template <class Process>
  [[gnu::always_inline]] void arm(process_slot<Model, Process>& sleeper, process_id self, std::uint32_t slot,
                                  const std::optional<wakeup<time>>& due, const event_type* fired = nullptr) {
    constexpr bool windows = Model::template declares_windows<Process>;
    const wakeup_place place = due ? sleeper.past.ties.wakeups.place_of(*due, windows) : wakeup_place{};
    alarm<time>& set = sleeper.alarm;  // nothing below throws, so a failed handler leaves it as it was
    if (fired != nullptr) set = {.floor = fired->vlt()};
    if (armed_for(set, due) && (!due || place == set.place)) return;
    if (std::exchange(set.serial, 0) != 0) pending.count_garbage(1);
    if (!due || due->time == forever<time>) return;
    event_type queued = wakeup_event<Model, Process>(*due, place, self, settings.seed);
    queued.target = slot;
    queued.serial = set.serial = ++wakeups_queued_;
    queued.lookback = this->uses_windows() ? std::min(due->time, std::max(due->as_of, set.floor)) : due->time;
    set.due = *due;
    set.place = place;
    pending.push(queued);
  }

  /// Whether a wake-up's `as_of` shows that an event at this time may have set it.
  static bool dates_its_cause(const wakeup<time>& due, time cause) {
    return cause <= due.as_of && due.as_of <= due.time;
  }

  /// An event with a window has set a wake-up that does not say when it was set. Should such a wake-up fall
  /// on the time of an event that was handled early, nobody could tell which of the two comes first. So from
  /// now on, the events of this process type are handled in key order.
  template <sends_are Kept, class Process>
  [[gnu::noinline]] void give_up_windows(process_slot<Model, Process>& receiver, const event_type& next) {
    keep_in_key_order(next.process_type);
    // Like any speculative exception, this one only has the event undone and tried again.
    if (Kept == sends_are::logged) fail("an event is to be handled again without its window");
    receiver.past.ties.wakeups.in_order.add(next.key());
  }

  [[gnu::always_inline]] bool window_in_doubt(const event_type& taken) const {
    return Model::wakes_and_windows && windows_[taken.process_type] != window_use::trusted &&
           taken.vlt() < taken.time && taken.event_type != Model::wakeup_type;
  }

  /// Queues an event again if it must not be handled early, and returns whether it did. The first of a type
  /// shows whether such events set timers, so it is handled early only if it can be undone.
  template <sends_are Kept>
  [[gnu::noinline]] bool put_back(event_type taken) {
    const bool wakes = processes.with_receiver(
        taken, []<class Process>(process_slot<Model, Process>&, process_id) { return has_wakeups<Process>; });
    if (in_key_order(taken.process_type)) {
      if constexpr (Model::windowed) taken.lookback = taken.time;
    } else if (taken.anti) {
      return false;
    } else if (wakes && Kept == sends_are::final && taken.key() > gvt_) {
      first_windowed_ = std::min(first_windowed_, taken.key());
    } else {
      windows_[taken.process_type] = window_use::trusted;
      return false;
    }
    pending.push(taken);
    pending.lower_cap(first_windowed_);
    return true;
  }

  enum class window_use : std::uint8_t { untried, trusted, given_up };

  std::array<window_use, Model::process_types> windows_{};
  key<time> gvt_{};
  key<time> first_windowed_ = key<time>::none();
  std::uint64_t wakeups_queued_ = 0;
};

}  // namespace lookback::detail
