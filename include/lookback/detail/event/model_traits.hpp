#pragma once

#include <algorithm>
#include <array>
#include <boost/mp11/algorithm.hpp>
#include <concepts>
#include <cstddef>
#include <optional>
#include <tuple>
#include <type_traits>
#include <variant>

#include "lookback/detail/values/serialization.hpp"
#include "lookback/model/script_types.hpp"
#include "lookback/model/type_lists.hpp"
#include "lookback/model/wakeup.hpp"
#include "lookback/state/timers.hpp"

namespace lookback::detail {

template <class T>
struct as_list : std::type_identity<one_of<T>> {};
template <class... Types>
struct as_list<one_of<Types...>> : std::type_identity<one_of<Types...>> {};

/// Several record types are held as one variant.
template <class Record>
struct as_record : std::type_identity<Record> {};
template <class... Records>
struct as_record<one_of<Records...>> : std::type_identity<std::variant<Records...>> {};

template <class Process, class Event>
concept has_window = requires(const Process& process, const Event& event) { process.window(event); };

template <class Process>
concept has_timers = requires(Process& process) { requires is_timers<decltype(process.timers)>; };

template <class Process>
concept has_wakeups = has_timers<Process> || requires(const Process& process) { process.next_wakeup(); };

template <class Process, class Context>
concept runs_with = requires(Process& process, Context& ctx) { process.run(ctx); };

/// The process has `script run(auto& ctx)`. A handler's context is tried first, since a `run` that is only a
/// helper of handlers may have a body that must be compiled to find its type.
template <class Process, class Model>
concept has_script =
    std::same_as<script, decltype(std::declval<Process&>().run(
                             std::declval<std::conditional_t<runs_with<Process, context<Model>>,
                                                             context<Model>, script_context<Model>>&>()))>;

/// The process says that it survives speculation: states that never really occur, and being copied.
template <class Process>
concept declared_speculative = requires { requires std::bool_constant<Process::speculative>::value; };

template <class Process>
concept declared_not_speculative = requires { requires !std::bool_constant<Process::speculative>::value; };

/// The engine may save a copy of the process, and later assign it back.
template <class Process>
concept restorable_process = !declared_not_speculative<Process> && deeply_copyable<Process>;

/// What a copy on another rank would no longer share with other processes.
struct shared_target_part {
  template <class T>
  static constexpr finding at() {
    return form_of<T> == form::owner && std::is_copy_constructible_v<T> ? finding::found
                                                                        : finding::look_inside;
  }
};

template <class Process>
concept declared_movable = requires { requires std::bool_constant<Process::movable>::value; };

template <class Process>
concept declared_not_movable = requires { requires !std::bool_constant<Process::movable>::value; };

/// Why the processes of a type cannot move to another rank, or null if they can.
template <class Process, class Model>
constexpr const char* obstacle_to_moving() {
  if constexpr (has_script<Process, Model>)
    return "it has scripts";
  else if constexpr (declared_not_movable<Process>)
    return "it declares movable = false";
  else if constexpr (!storable<Process> || contains<Process, shared_target_part>::value)
    return "it holds a pointer, or something else that cannot travel: keep constants in sim.share()";
  else if constexpr (!std::default_initializable<Process> &&
                     !(raw_copyable<Process> && sizeof(Process) <= largest_value))
    return "it has no default constructor";
  else if constexpr (!plain_data<Process> && contains<Process, archived_part>::value &&
                     !declared_movable<Process>)
    return "its serialize may leave out what the factory has set: if not, declare movable = true";
  else
    return nullptr;
}

template <class Process, class Model>
concept movable_process = obstacle_to_moving<Process, Model>() == nullptr;

/// Small plain values lie in the event itself. Others are boxed: the event holds a pointer to them. All
/// events of a model have one size, so the bound keeps the largest value from doubling the size of every
/// event.
template <class Event>
concept inline_payload = travels_raw<Event> && sizeof(Event) <= 40;

template <class Processes, class Events, class Time, class Record>
struct model_of;

/// What the engine knows about a model at compile time. Each flag switches a feature's cost off.
template <class... Processes, class... Events, class Time, class Record>
struct model_of<one_of<Processes...>, one_of<Events...>, Time, Record> {
  using time = Time;
  using record = typename as_record<Record>::type;
  using processes = mp::mp_list<Processes...>;
  using events = mp::mp_list<Events...>;

  template <template <class> class Part>
  using per_process = std::tuple<Part<Processes>...>;
  template <template <class> class Part>
  using per_event = std::tuple<Part<Events>...>;

  template <class Process>
  static constexpr std::size_t process_index = mp::mp_find<processes, Process>::value;
  template <class Event>
  static constexpr std::size_t event_index = mp::mp_find<events, Event>::value;

  template <class Process>
  static constexpr bool declares_windows = (has_window<Process, Events> || ...);

  static constexpr std::size_t process_types = sizeof...(Processes);
  static constexpr std::size_t event_types = sizeof...(Events);
  static constexpr std::size_t wakeup_type = event_types;   ///< of wake-ups, and of the turns of scripts
  static constexpr std::size_t no_value = event_types + 1;  ///< and anti-messages that carry none

  static constexpr bool wakes = (has_wakeups<Processes> || ...);
  static constexpr bool any_declares_windows = (declares_windows<Processes> || ...);
  /// Events need a look-back time beside their time.
  static constexpr bool windowed = wakes || any_declares_windows;
  static constexpr bool wakes_and_windows = ((has_wakeups<Processes> && declares_windows<Processes>) || ...);
  /// By process type: whether its events may be handled out of order.
  static constexpr std::array has_windows{(has_wakeups<Processes> || declares_windows<Processes>)...};
  static constexpr bool scripted = (has_script<Processes, model_of> || ...);
  /// `protocol::automatic` may speculate.
  static constexpr bool speculative = !scripted && (declared_speculative<Processes> && ...);
  /// `protocol::optimistic` can.
  static constexpr bool restorable = !scripted && (restorable_process<Processes> && ...);
  static constexpr bool any_movable = (movable_process<Processes, model_of> || ...);
  static constexpr bool boxes = (!inline_payload<Events> || ...);
  /// The send log keeps boxed values alive. An anti-message must be given the same window as its event, and
  /// the receiver computes that from the value.
  static constexpr bool logs_boxes = boxes && any_declares_windows;
  static constexpr bool emits = !std::same_as<Record, no_output>;
  static constexpr std::size_t payload_bytes =
      std::max({sizeof(void*), (inline_payload<Events> ? sizeof(Events) : 0)...});
};

template <class Process, class Event, class Time, class Record>
using model = model_of<typename as_list<Process>::type, typename as_list<Event>::type, Time, Record>;

/// Calls `visit(std::type_identity<T>{})` for the type at a run-time index of a list.
template <class List, class Visit>
inline decltype(auto) with_type(std::size_t index, Visit&& visit) {
  if constexpr (mp::mp_size<List>::value == 1) {
    return visit(std::type_identity<mp::mp_front<List>>{});
  } else {
    return mp::mp_with_index<mp::mp_size<List>>(index, [&](auto at) -> decltype(auto) {
      return visit(std::type_identity<mp::mp_at<List, decltype(at)>>{});
    });
  }
}

/// Calls `visit(std::type_identity<T>{})` for every type of a list.
template <class List, class Visit>
void for_each_type(Visit&& visit) {
  mp::mp_for_each<mp::mp_transform<std::type_identity, List>>(visit);
}

}  // namespace lookback::detail
