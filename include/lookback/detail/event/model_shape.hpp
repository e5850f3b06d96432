#pragma once

#include <concepts>
#include <optional>

#include "lookback/model/context.hpp"

// The shape that a model must have. Each mistake gets one message that says what to write.
namespace lookback::detail {

template <class Process, class Model>
concept starts = requires(Process& process, context<Model>& ctx) { process.start(ctx); };

template <class Process, class Model>
concept has_wake = requires(Process& process, context<Model>& ctx) { process.wake(ctx); };

template <class Process, class Model>
concept well_declared_timers = requires(Process& process, context<Model>& ctx) {
  requires std::same_as<typename decltype(process.timers)::time, typename Model::time>;
  process.wake(timer_access::take_first(process.timers), ctx);
};

template <class T>
using names_timers = std::bool_constant<is_timers<T>>;

/// A plain struct holds timers that the engine would not look at.
template <class Process>
constexpr bool hides_timers() {
  if constexpr (open_aggregate<Process>)
    return mp::mp_count_if<parts_of<Process>, names_timers>::value != (has_timers<Process> ? 1U : 0U);
  return false;
}

// A member that is there but would be passed over, because its signature is wrong.
template <class Process, class Model>
concept misdeclared_start = !starts<Process, Model> && requires(Process& process) { process.start(); };

template <class Process, class Event>
concept misdeclared_window =
    !has_window<Process, Event> && (
                                       requires(Process & process, Event& event) { process.window(event); } ||
                                       requires(const Process& process) { process.window(); });

template <class Process, class Time>
concept well_declared_wakeups = requires(const Process& process) {
  { process.next_wakeup() } -> std::convertible_to<std::optional<wakeup<Time>>>;
};

template <class Process>
concept names_next_wakeup = requires(Process& process) { process.next_wakeup(); };

template <class Process>
concept misdeclared_run = requires(Process& process) {
  { process.run() } -> std::same_as<script>;
};

template <class Model, class Process, class... Events>
constexpr bool check_process(mp::mp_list<Events...> /*events*/) {
  constexpr bool movable = std::move_constructible<Process>;
  static_assert(movable, "lookback: a process must be movable: hold a mutex or an atomic by unique_ptr");
  constexpr bool copyable = !movable || !declared_speculative<Process> || deeply_copyable<Process>;
  static_assert(copyable,
                "lookback: a speculative process must be copyable and assignable: avoid const, reference and "
                "unique_ptr members, or do not declare it speculative");
  constexpr bool start_fits = !misdeclared_start<Process, Model>;
  static_assert(start_fits, "lookback: start needs the context: write void start(auto& ctx)");
  constexpr bool windows_fit = !(misdeclared_window<Process, Events> || ...);
  static_assert(windows_fit, "lookback: window must be const: write Time window(const Event&) const");
  constexpr bool timers_fit =
      !hides_timers<Process>() &&
      (!has_timers<Process> || (well_declared_timers<Process, Model> && !names_next_wakeup<Process>));
  static_assert(
      timers_fit,
      "lookback: for timers, write one public member timers<Key, Time> timers and void wake(Key, auto& ctx), "
      "and no next_wakeup");
  constexpr bool wakes = !has_timers<Process> && (names_next_wakeup<Process> || has_wake<Process, Model>);
  constexpr bool wakeups_fit =
      !wakes || (well_declared_wakeups<Process, typename Model::time> && has_wake<Process, Model>);
  static_assert(
      wakeups_fit,
      "lookback: write both std::optional<wakeup<Time>> next_wakeup() const and void wake(auto& ctx)");
  constexpr bool run_fits = has_script<Process, Model> || !misdeclared_run<Process>;
  static_assert(run_fits, "lookback: run needs the context: write lookback::script run(auto& ctx)");
  constexpr bool script_fits =
      !has_script<Process, Model> || !(has_wakeups<Process> || Model::template declares_windows<Process>);
  static_assert(
      script_fits,
      "lookback: a process with scripts has no windows, wake-ups or timers: its waits take their place");
  return movable && copyable && start_fits && windows_fit && timers_fit && wakeups_fit && run_fits &&
         script_fits;
}

template <class Model, class Event, class... Processes>
constexpr bool check_event(mp::mp_list<Processes...> /*processes*/) {
  constexpr bool handled = std::same_as<Event, no_events> || (accepts<Processes, Event, Model> || ...);
  static_assert(handled,
                "lookback: no process handles an event type: write void handle(const Event&, auto& ctx)");
  constexpr bool travels = transferable<Event>;
  static_assert(travels, "lookback: an event " LOOKBACK_CANNOT_TRAVEL);
  static_assert(sizeof(Event) <= largest_value,
                "lookback: an event type exceeds 256 KiB: keep its bulk in a std::vector");
  return handled && travels;
}

template <class Model, class... Processes, class... Events>
constexpr bool check_model(mp::mp_list<Processes...> processes, mp::mp_list<Events...> events) {
  static_assert(sizeof...(Processes) <= 250 && sizeof...(Events) <= 250,
                "lookback: a simulation takes at most 250 process types and 250 event types");
  static_assert(transferable<typename Model::record>, "lookback: a record " LOOKBACK_CANNOT_TRAVEL);
  static_assert(sizeof(typename Model::record) <= largest_value,
                "lookback: the record type exceeds 256 KiB: keep its bulk in a std::vector");
  return transferable<typename Model::record> && (check_process<Model, Processes>(events) && ...) &&
         (check_event<Model, Events>(processes) && ...);
}

template <class Model>
inline constexpr bool well_formed = check_model<Model>(typename Model::processes{}, typename Model::events{});

}  // namespace lookback::detail
