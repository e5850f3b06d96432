#pragma once

#include <algorithm>
#include <cstring>
#include <optional>
#include <string>

#include "lookback/model/dispatch.hpp"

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

/// The VLT to queue an event by. A bad window counts as none here, since the event may be speculative; its
/// handler raises the error.
template <class Model, class Process>
typename Model::time queueing_vlt(const Process& process, const event<Model>& arrived) noexcept {
  try {
    const auto declared = [&](const auto& value) { return declared_lookback(process, value, arrived.time); };
    return std::min(arrived.time, payloads<Model>::visit(arrived, declared));
  } catch (...) {
    return arrived.time;
  }
}

template <class Model, class Process>
void invoke_start(Process& process, process_id self, std::uint64_t seed, effects<Model>& out) {
  if constexpr (starts<Process, Model>) {
    using time = typename Model::time;
    const key<time> first{time{}, tiebreak::first(), 0};
    context<Model> ctx{out, {first, mix(mix(seed), static_cast<std::uint64_t>(self)), self, self, time{}}};
    process.start(ctx);
  }
}

/// An event's receiver and hashes: what any handler needs, and so can be computed before the jump to it.
struct delivery {
  process_id self;
  std::uint64_t essence;
  std::uint64_t identity = mix(essence);

  [[gnu::always_inline]] delivery(const auto& next, process_id to)
      : self{to}, essence{detail::essence(next.id, next.time, to)} {}
};

/// Runs the handler for an event whose value is a `Value`.
template <class Value, class Model, class Process>
[[gnu::always_inline]] inline void invoke_handler_for(Process& process, const delivery& to,
                                                      const event<Model>& next, effects<Model>& out) {
  using time = typename Model::time;
  if constexpr (std::same_as<Value, waking>) {
    context<Model> ctx{out,
                       {next.key(), to.essence, to.self, to.self, from_bytes<time>(next.payload.data())}};
    process.wake(ctx);
  } else {
    const Value& value = payloads<Model>::template get<Value>(next);
    const time lookback = declared_lookback(std::as_const(process), value, next.time);
    context<Model> ctx{out, {next.key(), to.essence, to.self, next.sender, lookback}};
    process.handle(value, ctx);
  }
}

/// Runs the handler for an event or a wake-up of any type.
template <class Model, class Process>
void invoke_handler(Process& process, process_id self, const event<Model>& next, effects<Model>& out) {
  handler_table<Model>::dispatch(next, [&]<class Receiver, class Value>(handler<Receiver, Value>) {
    if constexpr (std::same_as<Receiver, Process>)
      invoke_handler_for<Value, Model>(process, {next, self}, next, out);
  });
}

/// A process's next wake-up, with `as_of` no later than its time.
template <time_type Time, has_wakeups Process>
[[gnu::always_inline]] inline std::optional<wakeup<Time>> next_wakeup_of(const Process& process) {
  std::optional<wakeup<Time>> next = process.next_wakeup();
  if (!next) return next;
  checked_time<Time>(next->time, "wake-up time");
  if (!(next->as_of <= next->time)) {
    fail("a wake-up at time ", next->time, " is as of ", next->as_of,
         ": as_of must not be later than the time");
  }
  return next;
}

/// Refuses a wake-up that the event at `now` has set or moved, unless it lies after that event.
template <time_type Time>
void require_later(const wakeup<Time>& next, Time now) {
  if (next.time > now) return;
  fail("next_wakeup() gives time ", next.time,
       ", which is not later than the event that set it: wake() must clear or advance it, and a handler must "
       "set it ahead of now()");
}

/// A wake-up as an event. Its payload is the declared `as_of`; the caller sets `target`, `serial` and the
/// VLT.
template <class Model, class Process>
[[gnu::always_inline]] inline event<Model> wakeup_event(const wakeup<typename Model::time>& next,
                                                        process_id self, std::uint64_t seed) {
  event<Model> made{};
  made.time = next.time;
  made.id = identity(mix(~seed), next.time, self);
  made.tie = tiebreak::first();
  made.sender = self;
  made.process_type = Model::template process_index<Process>;
  made.event_type = Model::wakeup_type;
  std::memcpy(made.payload.data(), &next.as_of, sizeof next.as_of);
  return made;
}

/// The message for the exception being handled, which a process threw at the given time.
template <time_type Time>
std::string blame(process_id process, Time time) {
  return concat("process ", process, " at time ", time, ": ", current_message());
}

}  // namespace lookback::detail
