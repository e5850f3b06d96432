#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>

#include "lookback/detail/runtime/event_inspector.hpp"
#include "lookback/detail/runtime/router.hpp"
#include "lookback/detail/runtime/wakeup_scheduler.hpp"
#include "lookback/detail/runtime/window_gate.hpp"
#include "lookback/detail/support/handler_scope.hpp"
#include "lookback/statistics.hpp"

// One rank's processes and pending events, and the loop that handles them. The executor takes the next event
// that its limits allow, calls the handler, and has the sends routed. It knows nothing of rounds or of MPI:
// another rank is only somewhere that a batch is sent to. Speculation is built on top of it, in timewarp/.
//
// The path of an event is forced inline, here and in the parts that it calls, where g++ would otherwise make
// calls that add up to 5% to the instructions of a model with wake-ups.

namespace lookback::detail {

template <time_type Time>
struct executor_options {
  std::uint64_t seed = 1;
  Time lookahead{};
  bool several_ranks = false;
  bool uses_windows = true;
  bool parallel = false;  ///< the protocol is not the sequential one
  std::uint32_t groups = 0;
};

/// The least key whose handler has thrown for certain, and the message to raise.
template <time_type Time>
struct failure {
  key<Time> at = key<Time>::none();
  std::string message;
};

/// Stands in for the `script_runner` of a model without scripts.
struct no_scripts {
  no_scripts(auto& /*local*/, bool /*runs_ahead*/) {}
};

template <class Model>
class executor {
  using time = typename Model::time;
  using event_type = event<Model>;

 public:
  [[gnu::cold]] executor(const executor_options<time>& given, batch_carrier& carrier)
      : seed_{given.seed},
        uses_windows_{given.uses_windows},
        router_{out_, processes_, pending_, carrier, given.several_ranks, given.uses_windows},
        wakeups_{pending_, windows_, given.seed, given.uses_windows},
        scripts_{*this, given.uses_windows} {
    if constexpr (Model::scripted) router_.set_mailboxes(scripts_);
    out_.rules.lookahead = given.lookahead;
    out_.rules.groups = {given.groups};
    out_.rules.link_salt = link_salt(given.seed);
  }
  executor(const executor&) = delete;
  executor& operator=(const executor&) = delete;

  // The parts, for rollback and for the layers that drive a rank. Add-ons never get an executor.
  process_table<Model>& processes() { return processes_; }
  effects<Model>& out() { return out_; }
  pending_set<Model>& pending() { return pending_; }
  router<Model>& routes() { return router_; }
  wakeup_scheduler<Model>& wakeups() { return wakeups_; }
  window_trust<Model>& windows() { return windows_; }
  auto& scripts() { return scripts_; }
  event_counts& counts() { return counts_; }

  std::uint64_t seed() const { return seed_; }
  const failure<time>& failed() const { return failed_; }
  void set_inspector(event_inspector<Model>* inspector) { inspector_ = inspector; }
  void set_rollback_listener(event_inspector<Model>* listener) { rollback_listener_ = listener; }

  /// To be called just before an event is handled.
  [[gnu::always_inline]] void show(const event_type& next) {
    if (inspector_ != nullptr) [[unlikely]] {
      inspector_->offer(next);
    }
  }

  /// To be called when events of a process are undone. Only the test of windows must know.
  void report_rollback(process_id self) {
    if (Model::windowed && rollback_listener_ != nullptr) rollback_listener_->rolled_back(self);
  }

  /// The greatest time of any final event, or 0.
  time latest_final() const { return latest_final_; }
  void note_final(time at) { latest_final_ = std::max(latest_final_, at); }

  /// The entries of the pending set, and the messages in mailboxes.
  std::size_t pending_events() {
    if constexpr (Model::scripted) return pending_.size() + scripts_.messages();
    return pending_.size();
  }

  /// The bytes of pending events and held output.
  std::size_t backlog_bytes() {
    return pending_events() * sizeof(event_type) + out_.values.bytes() + out_.records.bytes();
  }

  /// The least of `bound` and the keys of all that is pending.
  key<time> least_key(key<time> bound) {
    if constexpr (Model::scripted) bound = std::min(bound, scripts_.least_key());
    return pending_.least_key(bound);
  }

  /// Gives the next ids to the `count` processes of a type, of which this rank has these.
  template <class Process>
  [[gnu::cold]] process_range add(std::uint32_t count, placement&& where,
                                  large_vector<process_slot<Model, Process>>&& slots) {
    const process_range ids = out_.rules.addresses.add(Model::template process_index<Process>, count);
    if constexpr (has_script<Process, Model>)
      scripts_.add(Model::template process_index<Process>, slots.size());
    processes_.template of<Process>() = {{ids, std::move(where)}, std::move(slots)};
    processes_.template refresh<Process>();
    return ids;
  }

  /// Calls every process's `start`, and `after_each()`.
  void start(function_ref<void()> after_each) {
    const handler_scope starting;
    if constexpr (Model::scripted) scripts_.prepare();
    processes_.for_each_group([&](auto& group) {
      for (std::uint32_t slot = 0; slot < group.slots.size(); ++slot) {
        start_one(group.slots[slot], group.ids.of_slot(slot), slot);
        after_each();
      }
    });
  }

  /// Makes the injection with the given number, and keeps it if its receiver is here. Returns its hash.
  template <class Event>
  std::uint64_t inject(std::uint64_t number, process_id to, time at, Event&& value, priority order) {
    if constexpr (Model::scripted) scripts_.prepare();
    const auto before = out_.here();
    const auto outside = stand_in<Model>(long_ago<time>, to);
    std::uint64_t unused_count = 0;
    context<Model>{out_, outside, to, mix(mix(seed_, number + 1), ~std::uint64_t{}), at, unused_count}
        .send_at(to, at, std::forward<Event>(value), order);
    event_type& made = out_.sends[before.send];
    made.tie = {0, made.tie.priority()};  // with unsigned time, the time 0 is not after `long_ago`
    made.order = link_order(out_.rules.link_salt, made.time, outside_world, number);
    const std::uint64_t hash = event_hash(made.id, made.time, to);
    if (!router_.is_local(made)) out_.discard_from(before);
    router_.route_sends(sends_are::final);
    return hash;
  }

  /// From now on, and for what is pending.
  void ignore_windows() {
    if (!std::exchange(uses_windows_, false)) return;
    router_.ignore_windows();
    wakeups_.ignore_windows();
    pending_.narrow_all();
  }

  /// Says which events may be handled. Those from `failed()` on never may.
  void set_limits(limits<time> allowed) {
    allowed.cap = std::min(allowed.cap, failed_.at);
    pending_.set_limits(allowed);
    if constexpr (Model::scripted) scripts_.set_cap(allowed.cap);
  }

  /// Takes up to `budget` entries that nothing can violate, handles them for good, and returns how many.
  std::size_t run_safe_events(std::size_t budget) {
    if (pending_.any_to_restore()) {
      purge();  // an anti-message must not part from its event
      pending_.restore_deferred([&](event_type& deferred) { gate_.restore(deferred); });
    }
    std::size_t done = run_safe_entries(budget);
    if constexpr (Model::scripted) {
      // The two alternate, so that scripts which never wait for others do not keep those waiting.
      const handler_scope handling;
      while (done < budget && scripts_.least_runnable() < forever<time>) {
        done += scripts_.run_pass(budget - done);
        if (done < budget) done += run_safe_entries(budget - done);
      }
    }
    return done;
  }

  /// The loop of all protocols. It takes up to `budget` entries and returns how many. For each event it calls
  /// `prepare(event)` and then, unless that is a stale wake-up, `handle(handler, slot, delivery, event)`. For
  /// an anti-message whose event is not pending, it calls `cancel(anti)`, which says if it finds it.
  ///
  /// The jump to a handler is often mispredicted. What `prepare` does comes before it, and so is not lost
  /// then.
  template <sends_are Kept>
  [[gnu::always_inline]] std::size_t run(std::size_t budget, auto&& prepare, auto&& handle, auto&& cancel) {
    const handler_scope handling;
    std::size_t done = 0;
    for (; done < budget; ++done) {
      const event_type* next = take_next(Kept);
      if (next == nullptr) break;
      prefetch();
      next = gate_.admit(next, Kept == sends_are::logged);
      if (next == nullptr) continue;
      if (next->is_anti()) [[unlikely]] {
        const event_type anti = *next;
        if (!pending_.annihilate(anti) && !cancel(anti)) {
          gate_.look_again_later(anti);
          continue;
        }
        pending_.count_garbage(-2);
        out_.values.release(anti);
        continue;
      }
      const delivery to{*next, processes_.id_of_receiver(*next)};
      if constexpr (Model::any_movable) processes_.load(next->process_type).count(next->receiver_slot());
      prepare(*next);
      handler_table<Model>::dispatch(
          *next,
          [&]<class Process, class Value>(handler<Process, Value> chosen) __attribute__((always_inline)) {
            auto& receiver = processes_.template receiver<Process>(*next);
            if constexpr (has_script<Process, Model>) {
              run_scripts<Value>(receiver.state, to, *next);
            } else {
              if (std::same_as<Value, waking> && wakeups_.is_stale(receiver, *next))
                return pending_.count_garbage(-1);
              handle(chosen, receiver, to, *next);
            }
          });
    }
    router_.route_sends(Kept);
    if (pending_.mostly_garbage()) purge();
    return done;
  }

  /// Runs an event's handler and asks for the next wake-up. The sends are left in the log, not yet routed.
  template <sends_are Kept, class Process, class Value>
  [[gnu::always_inline]] void invoke(handler<Process, Value> /*chosen*/,
                                     process_slot<Model, Process>& receiver, const delivery& to,
                                     const event_type& next) {
    invoke_handler_for<Value, Model>(receiver.state, receiver.past.ties, to, next, out_);
    if constexpr (has_wakeups<Process>) {
      const auto due = next_wakeup_of<time>(receiver.state);
      constexpr bool fired = std::same_as<Value, waking>;
      if (fired || has_timers<Process> || !wakeups_.is_queued(receiver.timer, due)) {
        if (due) require_not_past(*due, next.time);
        if (!fired && !has_timers<Process> && due && next.has_window() &&
            !windows_.as_of_covers(*due, next.time))
          give_up_windows(receiver.past.ties, next, Kept);
        wakeups_.schedule(receiver, to.self, next.receiver_slot(), due, fired ? &next : nullptr);
      }
    }
    counts_.digest += to.hash;
    ++counts_.events_committed;
  }

  /// Drops stale wake-ups from the pending set, and every anti-message together with its event.
  [[gnu::noinline]] void purge() {
    pending_.purge([&](const event_type& queued) {
      return processes_.with_receiver(queued,
                                      [&](auto& receiver, process_id) { return is_stale(receiver, queued); });
    });
  }

  /// Keeps the exception being handled. An earlier event may throw too, so those still run, but no later one.
  /// `cause` is null in `start`.
  [[gnu::cold, gnu::noinline]] void hold_failure(const key<time>& at, process_id self,
                                                 const event_type* cause) {
    if (at >= failed_.at) return;
    failed_ = {at, blame<Model>(out_.rules.addresses, self, cause)};
    pending_.lower_cap(at);
  }

  void fail_in_start(process_id self) {
    hold_failure({time{}, tiebreak::first(), static_cast<std::uint64_t>(self)}, self, nullptr);
  }

 private:
  /// Far enough for memory to answer while as many small events are handled.
  static constexpr std::size_t prefetch_distance = 16;
  /// The sender of all injections, as far as their order goes. No process has this id.
  static constexpr process_id outside_world{0xfffffffe};

  template <class Process>
  void start_one(process_slot<Model, Process>& fresh, process_id self, std::uint32_t slot) {
    const auto before = out_.here();
    try {
      if constexpr (has_script<Process, Model>) {
        scripts_.start(fresh, self, slot);
      } else {
        invoke_start<Model>(fresh.state, fresh.past.ties, self, seed_, out_);
        wakeups_.reschedule(fresh, self, slot);
      }
    } catch (...) {
      out_.discard_from(before);
      fail_in_start(self);
    }
    router_.route_sends(sends_are::final);
  }

  std::size_t run_safe_entries(std::size_t budget) {
    const auto handle = [&](auto chosen, auto& receiver, const delivery& to, const event_type& next)
                            __attribute__((always_inline)) { commit(chosen, receiver, to, next); };
    // Nothing has been handled speculatively, so an anti-message always finds its event pending.
    const auto cancel = [](const event_type&) { return false; };
    return run<sends_are::final>(budget, [](const event_type&) {}, handle, cancel);
  }

  template <class Process>
  bool is_stale(const process_slot<Model, Process>& receiver, const event_type& queued) {
    if constexpr (has_script<Process, Model>) return scripts_.is_stale(queued);
    return wakeups_.is_stale(receiver, queued);
  }

  template <class Value>
  void run_scripts(auto& state, const delivery& to, const event_type& next) {
    if constexpr (std::same_as<Value, waking>) {
      scripts_.take_turn(next);
    } else {
      scripts_.template handle<Value>(state, to, next);
    }
  }

  /// Sends wait until one of them could be the next event. Routing several at once is much faster, since the
  /// processor need not wait for each one's time to be computed.
  [[gnu::always_inline]] const event_type* take_next(sends_are kept) {
    for (;; router_.route_sends(kept)) {
      const std::uint64_t unrouted = out_.sends.unrouted();
      const event_type* next = unrouted < router<Model>::most_at_once ? pending_.take(awaited()) : nullptr;
      if (next != nullptr || (unrouted == 0 && out_.sends.earliest_unrouted() == forever<time>)) return next;
    }
  }

  /// The earliest time that an event may have which is yet to join the pending set from this rank.
  time awaited() const {
    if constexpr (Model::scripted) return std::min(unrouted_from(), scripts_.least_runnable());
    return unrouted_from();
  }

  /// Events with an earlier VLT need not wait for the unrouted sends. A window may put a send ahead of
  /// others, by as much as the limits allow; but those that may run in any order can always go first.
  time unrouted_from() const {
    const time earliest = out_.sends.earliest_unrouted();
    if (!Model::any_declares_windows || !uses_windows_ || out_.sends.unrouted() == 0) return earliest;
    const limits<time>& allowed = pending_.current_limits();
    return std::min(earliest, std::max(allowed.ready, earlier_by(earliest, allowed.widest_window)));
  }

  void prefetch() const {
    pending_.look_ahead(prefetch_distance, [&](const event_type& soon) __attribute__((always_inline)) {
      processes_.prefetch(soon);
      out_.values.prefetch(soon);
    });
    if constexpr (Model::boxes) pending_.look_ahead(prefetch_distance / 2, out_.values.prefetch_contents);
  }

  template <class Process, class Value>
  [[gnu::always_inline]] void commit(handler<Process, Value> chosen, process_slot<Model, Process>& receiver,
                                     const delivery& to, const event_type& next) {
    show(next);
    // This event will not be in the history, so the next speculative one cannot build on an older snapshot.
    if constexpr (!small_state<Process>) receiver.snapshots.countdown = snapshot_cursor::broken_off;
    latest_final_ = Model::windowed || Model::scripted ? std::max(latest_final_, next.time) : next.time;
    const auto before = out_.here();
    try {
      invoke<sends_are::final>(chosen, receiver, to, next);
    } catch (...) {
      out_.discard_from(before);
      hold_failure(next.key(), to.self, &next);
    }
    if constexpr (!inline_payload<Value>) out_.values.release(next);
  }

  [[gnu::cold, gnu::noinline]] void give_up_windows(tie_state<Model>& ties, const event_type& next,
                                                    sends_are kept) {
    windows_.give_up(next.process_type);
    // Like any speculative exception, this one only has the event undone and tried again.
    if (kept == sends_are::logged) fail("an event is to be handled again without its window");
    ties.wakeups.in_order.add(next.key());
  }

  std::uint64_t seed_;
  bool uses_windows_;
  effects<Model> out_;
  process_table<Model> processes_;
  pending_set<Model> pending_{out_.values};
  router<Model> router_;
  window_trust<Model> windows_;
  wakeup_scheduler<Model> wakeups_;
  window_gate<Model> gate_{pending_, processes_, windows_};
  event_counts counts_;
  failure<time> failed_;
  time latest_final_{};
  event_inspector<Model>* inspector_ = nullptr;
  event_inspector<Model>* rollback_listener_ = nullptr;
  // This comes last, since frames must go before the processes that they refer to.
  [[no_unique_address]] std::conditional_t<Model::scripted, script_runner<Model>, no_scripts> scripts_;
};

}  // namespace lookback::detail
