#pragma once

#include <algorithm>
#include <cstring>
#include <optional>
#include <string>

#include "lookback/detail/event/dispatch.hpp"
#include "lookback/detail/values/type_name.hpp"

// The only calls into a model's code. Every protocol, and the check mode, goes through these.
namespace lookback::detail {

/// The look-back time that a process declares for an event. Throws if the window is not valid.
template <class Process, class Value, time_type Time>
Time declared_lookback(const Process& process, const Value& value, Time time) {
  if constexpr (has_window<Process, Value>) {
    return earlier_by(time, checked_time<Time>(process.window(value), "window"));
  } else {
    return time;
  }
}

/// The VLT to queue an event by. An invalid window is no error yet, since the event may be speculative and be
/// cancelled. It counts as no window here, and throws when the event is handled.
template <class Model, class Process>
typename Model::time queueing_vlt(const Process& process, const event<Model>& arrived) noexcept {
  if (has_wakeups<Process> && arrived.tie.depth() >= closing_depth) return arrived.time;
  try {
    const auto declared = [&](const auto& value) { return declared_lookback(process, value, arrived.time); };
    return std::min(arrived.time, payloads<Model>::visit(arrived, declared));
  } catch (...) {
    return arrived.time;
  }
}

/// Stands for the event being handled where there is none: in `start`, and in an injection.
template <class Model>
event<Model> stand_in(typename Model::time time, process_id self) {
  event<Model> made{};
  made.time = time;
  made.tie = tiebreak::first();
  made.sender = self;
  return made;
}

/// The seed of the random numbers in a process's `start`.
inline std::uint64_t start_seed(std::uint64_t seed, process_id self) {
  return mix(mix(seed), static_cast<std::uint64_t>(self));
}

template <class Model, class Process>
void invoke_start(Process& process, tie_state<Model>& ties, process_id self, std::uint64_t seed,
                  effects<Model>& out) {
  if constexpr (starts<Process, Model>) {
    using time = typename Model::time;
    const auto start = stand_in<Model>(time{}, self);
    context<Model> ctx{out, start, self, start_seed(seed, self), time{}, ties.sends};
    process.start(ctx);
  }
}

/// An event's receiver and hashes. Every handler needs them, so they are computed before the jump to it,
/// which is often mispredicted.
struct delivery {
  process_id self;
  std::uint64_t seed;
  std::uint64_t hash = mix(seed);

  delivery(const auto& next, process_id to) : self{to}, seed{event_seed(next.id, next.time, to)} {}
};

/// Runs the handler for an event whose value is a `Value`.
template <class Value, class Model, class Process>
[[gnu::always_inline]] inline void invoke_handler_for(Process& process, tie_state<Model>& ties,
                                                      const delivery& to, const event<Model>& next,
                                                      effects<Model>& out) {
  using time = typename Model::time;
  if constexpr (std::same_as<Value, waking>) {
    ties.wakeups.woken.add(next.key());
    const auto as_of = from_bytes<time>(next.payload.data());
    context<Model> ctx{out, next, to.self, to.seed, as_of, ties.sends};
    if constexpr (has_timers<Process>) {
      timer_access::begin_event(process.timers, next.key(), false);
      process.wake(timer_access::take_first(process.timers), ctx);
    } else {
      process.wake(ctx);
    }
  } else {
    const Value& value = payloads<Model>::template get<Value>(next);
    const time lookback = declared_lookback(std::as_const(process), value, next.time);
    if constexpr (has_timers<Process>) {
      timer_access::begin_event(process.timers, next.key(), lookback < next.time);
    } else if constexpr (has_wakeups<Process>) {
      if (!next.has_window()) ties.wakeups.in_order.add(next.key());
    }
    context<Model> ctx{out, next, to.self, to.seed, lookback, ties.sends};
    process.handle(value, ctx);
  }
}

/// Runs the handler for an event or a wake-up of any type.
template <class Model, class Process>
void invoke_handler(Process& process, tie_state<Model>& ties, process_id self, const event<Model>& next,
                    effects<Model>& out) {
  handler_table<Model>::dispatch(next, [&]<class Receiver, class Value>(handler<Receiver, Value>) {
    if constexpr (std::same_as<Receiver, Process> && !has_script<Process, Model>)
      invoke_handler_for<Value, Model>(process, ties, {next, self}, next, out);
  });
}

template <time_type Time, has_wakeups Process>
[[gnu::always_inline]] inline std::optional<wakeup<Time>> requested_wakeup(const Process& process) {
  if constexpr (has_timers<Process>) {
    const auto* const first = timer_access::first(process.timers);
    return first == nullptr ? std::nullopt : std::optional{wakeup<Time>{first->time}};
  } else {
    return process.next_wakeup();
  }
}

/// A process's next wake-up. Its `as_of` is no later than its time, or else was not given.
template <time_type Time, has_wakeups Process>
inline std::optional<wakeup<Time>> next_wakeup_of(const Process& process) {
  std::optional<wakeup<Time>> next = requested_wakeup<Time>(process);
  if (!next) return next;
  checked_time<Time>(next->time, "wake-up time");
  if (!(next->as_of <= next->time) && next->as_of != forever<Time>) {
    fail("a wake-up at time ", next->time, " is as of ", next->as_of,
         ": as_of must not be later than the time");
  }
  return next;
}

/// Refuses a wake-up that the event at `now` has set or moved into the past.
template <time_type Time>
void require_not_past(const wakeup<Time>& next, Time now) {
  if (next.time >= now) return;
  fail("next_wakeup() gives the past time ", next.time, ": a timer must be set for now() or later");
}

/// A wake-up as an event. Its payload is the declared `as_of`; the caller sets `receiver`, `serial` and the
/// VLT.
template <class Model, class Process>
[[gnu::always_inline]] inline event<Model> wakeup_event(const wakeup<typename Model::time>& next,
                                                        wakeup_place place, process_id self,
                                                        std::uint64_t seed) {
  event<Model> made{};
  made.time = next.time;
  made.id = event_hash(mix(~seed), next.time, self);
  // A process's timers may share a depth, and their keys must still go up.
  made.order = has_timers<Process> ? (made.id >> 1) + place.repeat : 0;
  if (place.repeat > 0) made.id = mix(made.id, place.repeat);
  if (!has_timers<Process>) made.order = made.id;
  made.tie = place.tie;
  made.sender = self;
  made.status = event_status::ordinary;
  made.process_type = Model::template process_index<Process>;
  made.event_type = Model::wakeup_type;
  const auto as_of = std::min(next.as_of, next.time);
  std::memcpy(made.payload.data(), &as_of, sizeof as_of);
  return made;
}

/// The type of an event's value, or "wake-up".
template <class Model>
std::string type_name_of(const event<Model>& named) {
  if (named.event_type == Model::wakeup_type) return "wake-up";
  return with_type<typename Model::events>(
      named.event_type, []<class Value>(std::type_identity<Value>) { return type_name<Value>(); });
}

template <class Model>
[[gnu::cold]] std::string describe_process(const address& named) {
  return with_type<typename Model::processes>(named.type, [&]<class Process>(std::type_identity<Process>) {
    return concat(type_name<Process>(), " with index ", named.index);
  });
}

/// The message for the exception being handled, which a process threw for an event, or else in `start`.
template <class Model>
[[gnu::cold]] std::string blame(const address_book<Model::process_types>& ids, process_id self,
                                const event<Model>* cause) {
  const address found = ids.find(self);
  std::string place = "in start";
  if (cause != nullptr) {
    place = cause->event_type == Model::wakeup_type && !Model::has_windows[found.type]
                ? "in a script"
                : concat("handling a ", type_name_of<Model>(*cause), " from process ", cause->sender);
  }
  return concat("process ", self, " at time ", cause ? cause->time : 0, ": ", current_message(), " [",
                describe_process<Model>(found), ", ", place, "]");
}

}  // namespace lookback::detail
