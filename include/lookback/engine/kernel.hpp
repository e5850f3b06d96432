#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "lookback/engine/agenda.hpp"
#include "lookback/engine/mailroom.hpp"
#include "lookback/engine/options.hpp"
#include "lookback/engine/population.hpp"
#include "lookback/engine/statistics.hpp"
#include "lookback/engine/stopwatch.hpp"
#include "lookback/model/invoke.hpp"

namespace lookback::detail {

/// An error that a handler has thrown for certain. The one with the least key is raised.
template <time_type Time>
struct failure {
  key<Time> at = key<Time>::none();
  std::string message;
};

/// Whether sends stay in the log, from which they can be cancelled.
enum class sends_are { final, logged };

/// One rank's part of a simulation: what all protocols share, and the steps that they are made of.
template <class Model>
class kernel {
 public:
  using time = typename Model::time;
  using event_type = event<Model>;

  kernel(const communicator& group, options<time> given) : network{group}, settings{std::move(given)} {
    out.lookahead = settings.lookahead;
  }
  kernel(const kernel&) = delete;
  kernel& operator=(const kernel&) = delete;

  endpoint network;
  const options<time> settings;
  effects<Model> out;
  population<Model> processes;
  agenda<Model> pending{out.values};
  mailroom<Model> mail{network, out.values};
  stopwatch clock{network};
  event_counts counts;
  rollback_causes causes;
  failure<time> failed;

  bool sequential() const {
    return settings.protocol == protocol::sequential ||
           (settings.protocol == protocol::automatic && network.size() == 1);
  }

  /// The bytes of pending events and held output.
  std::size_t bytes() const {
    return pending.size() * sizeof(event_type) + out.values.bytes() + out.record_bytes();
  }

  /// This rank's bound on GVT: the least of `bound`, the pending keys, and that of a held failure.
  key<time> least_pending(const key<time>& bound = key<time>::none()) {
    return pending.least_key(std::min(bound, failed.at));
  }

  /// Takes up to `budget` entries from the agenda, and returns how many. Calls `handle(handler, resident, id,
  /// event)` for each live event, and `cancel(anti)` for each anti-message whose event is not pending.
  template <sends_are Kept>
  std::size_t work(std::size_t budget, auto&& handle, auto&& cancel) {
    std::size_t done = 0;
    for (; done < budget; ++done) {
      const event_type* next = next_event<Kept>();
      if (next == nullptr) break;
      if (const event_type* soon = pending.upcoming(prefetch_distance)) {
        processes.prefetch(*soon);
        out.values.prefetch(*soon);
        out.values.prefetch_contents(*pending.upcoming(prefetch_distance / 2));
      }
      if (next->anti) [[unlikely]] {
        const event_type anti = *next;
        if (!pending.annihilate(anti)) cancel(anti);
        pending.count_garbage(-2);
        out.values.release(anti);
        continue;
      }
      handler_table<Model>::dispatch(
          *next, [&]<class Process, class Value>(handler<Process, Value> chosen)
                     __attribute__((always_inline)) {
                       auto& group = processes.template of<Process>();
                       auto& receiver = group.residents[next->target];
                       if (std::same_as<Value, waking> && stale(receiver, *next))
                         return pending.count_garbage(-1);
                       handle(chosen, receiver, group.id_of(next->target), *next);
                     });
    }
    deliver<Kept>();
    if (pending.mostly_garbage()) purge();
    network.worked(done);
    return done;
  }

  /// Runs an event's handler and asks for the next wake-up. The sends are left in `out`.
  template <class Process, class Value>
  [[gnu::always_inline]] void invoke(handler<Process, Value> /*chosen*/, resident<Model, Process>& receiver,
                                     process_id self, const event_type& next) {
    const std::uint64_t hash = invoke_handler_for<Value, Model>(receiver.state, self, next, out);
    if constexpr (has_wakeups<Process>) {
      const auto due = next_wakeup_of<time>(receiver.state);
      constexpr bool fired = std::same_as<Value, waking>;
      if (due && (fired || !armed_for(receiver.alarm, due))) require_later(*due, next.time);
      if (fired) receiver.alarm = {.floor = next.vlt()};
      arm(receiver, self, next.target, due);
    }
    counts.digest += hash;
    ++counts.events_committed;
  }

  /// Handles an event that will never be undone.
  template <class Process, class Value>
  [[gnu::always_inline]] void commit(handler<Process, Value> chosen, resident<Model, Process>& receiver,
                                     process_id self, const event_type& next) {
    if constexpr (!small_state<Process>) receiver.snapshots.countdown = 0;
    const auto before = out.here();
    try {
      invoke(chosen, receiver, self, next);
    } catch (...) {
      out.discard_from(before);
      hold_failure(next.key(), self);
    }
    if constexpr (!inline_payload<Value>) out.values.release(next);
  }

  /// Routes the sends in `out` that have not been routed yet.
  template <sends_are Kept>
  void deliver() {
    const std::uint64_t end = out.sends.end();
    if constexpr (Kept == sends_are::logged && Model::logs_boxes) {
      for (auto index = delivered_; index != end; ++index) payloads<Model>::retain(out.sends[index]);
    }
    auto index = delivered_;
    while (end - index >= fewest_sorted && network.size() > 1) index += route_sorted(index, end);
    for (; index != end; ++index) route(out.sends[index]);
    if constexpr (Kept == sends_are::logged) {
      delivered_ = end;
    } else {
      out.sends.drop_from(delivered_);
    }
    out.earliest_send = forever<time>;
  }

  /// Starts the counters where a very long run would have them.
  void skip_counters_to(std::uint64_t value) {
    out.sends.restart_at(value);
    delivered_ = out.serial = value;
  }

  /// Keeps the exception being handled, and lets only earlier events run from now on.
  [[gnu::noinline]] void hold_failure(const key<time>& at, process_id self) {
    if (at >= failed.at) return;
    failed = {at, blame(self, at.time)};
    limits<time> narrowed = pending.current_limits();
    narrowed.cap = std::min(narrowed.cap, at);
    pending.set_limits(narrowed);
  }

  /// Queues or mails an event or an anti-message, and takes over its reference to its payload.
  [[gnu::always_inline]] void route(event_type& sent) {
    const std::uint32_t slot = slot_for(sent);
    if (slot == placement::elsewhere) return post(sent);
    apply_window(sent, slot);
    pending.push(sent).target = slot;
  }

  bool receive() {
    return mail.receive([&](event_type& arrived) {
      if (arrived.anti) pending.count_garbage(2);
      route(arrived);
    });
  }

  /// Collective: returns once every batch that has been sent has arrived.
  void drain() {
    std::string fault;
    const auto take_in = [&] {
      while (true) {
        std::string thrown = attempt([&] { receive(); });
        if (thrown.empty()) return;
        fault = std::move(thrown);
      }
    };
    const auto take_in_and_idle = [&] {
      take_in();
      network.idle();
    };
    do {
      take_in();
    } while (all_reduce(network, mail.unreceived(), std::plus<>{}, take_in_and_idle) != 0);
    network.finish_sends(channel::data);
    raise_any(network, fault);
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
  static constexpr std::ptrdiff_t prefetch_distance = 16;
  static constexpr std::size_t most_undelivered = 64;
  static constexpr std::size_t fewest_sorted = 8;

  /// Sends wait until one of them could be next. Routing several at once is much faster than routing
  /// each behind the computation of its time.
  template <sends_are Kept>
  [[gnu::always_inline]] const event_type* next_event() {
    for (;; deliver<Kept>()) {
      const std::uint64_t waiting = out.sends.end() - delivered_;
      const event_type* next =
          waiting < most_undelivered ? pending.take(waiting == 0 ? forever<time> : unrouted_from()) : nullptr;
      if (next != nullptr || waiting == 0) return next;
    }
  }

  /// Events with an earlier VLT need not wait for the unrouted sends. A window may put a send ahead of any
  /// event, so then only those go first that may run in any order.
  [[gnu::always_inline]] time unrouted_from() const {
    if (Model::any_declares_windows && uses_windows_)
      return std::min(out.earliest_send, pending.current_limits().ready);
    return out.earliest_send;
  }

  /// Routes the next sends, and returns how many. Sorting out first which stay here spares a branch that
  /// could not be predicted.
  [[gnu::noinline]] std::size_t route_sorted(std::uint64_t first, std::uint64_t end) {
    const std::size_t count = std::min<std::size_t>(end - first, most_undelivered);
    struct local {
      event_type* sent;
      std::uint32_t slot;
    };
    std::array<local, most_undelivered> staying;
    std::array<event_type*, most_undelivered> leaving;
    std::size_t stay = 0;
    for (std::size_t index = 0; index < count; ++index) {
      event_type* sent = leaving[index - stay] = &out.sends[first + index];
      const std::uint32_t slot = slot_for(*sent);
      staying[stay] = {sent, slot};
      stay += slot != placement::elsewhere ? 1U : 0U;
    }
    for (const auto& [sent, slot] : std::span{staying}.first(stay)) apply_window(*sent, slot);
    for (const auto& [sent, slot] : std::span{staying}.first(stay)) pending.push(*sent).target = slot;
    for (event_type* sent : std::span{leaving}.first(count - stay)) post(*sent);
    return count;
  }

  [[gnu::always_inline]] void post(const event_type& sent) {
    mail.post(processes.placement_for(sent).owner(sent.target), sent);
  }

  /// Gives an event the VLT that its receiver declares.
  [[gnu::always_inline]] void apply_window(event_type& sent, std::uint32_t slot) {
    if constexpr (Model::any_declares_windows) {
      if (!uses_windows_) return;
      sent.lookback = processes.with_group(
          sent, [&](auto& group) { return queueing_vlt<Model>(group.residents[slot].state, sent); });
    }
  }

  [[gnu::always_inline]] std::uint32_t slot_for(const event_type& sent) const {
    return processes.placement_for(sent).slot(sent.target);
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
    if (!due) return;
    event_type queued = wakeup_event<Model, Process>(*due, self, settings.seed);
    queued.target = slot;
    queued.serial = set.serial = ++out.serial;
    queued.lookback = uses_windows_ ? std::min(due->time, std::max(due->as_of, set.floor)) : due->time;
    set.due = *due;
    pending.push(queued);
  }

  std::uint64_t delivered_ = out.sends.end();
  bool uses_windows_ = !settings.ignore_windows && !sequential();
};

}  // namespace lookback::detail
