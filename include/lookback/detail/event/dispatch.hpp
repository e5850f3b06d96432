#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <tuple>
#include <utility>

#include "lookback/detail/event/model_shape.hpp"

// Finds an event's handler in one jump. A jump on the type of the process and another on that of the event
// would often both be mispredicted.
namespace lookback::detail {

/// Stands for the value of a wake-up, or of a turn for a process's scripts.
struct waking {};

/// Names a process type's handler for one type of value.
template <class Process, class Value>
struct handler {};

template <class Model, class Process, class Value>
constexpr bool exists(handler<Process, Value> /*named*/) {
  if constexpr (std::same_as<Value, waking>) {
    return has_wakeups<Process> || has_script<Process, Model>;
  } else {
    return handles<Process, Value, Model>;
  }
}

template <class Process, class Model, class Events = typename Model::events>
inline constexpr bool has_handlers = false;

template <class Process, class Model, class... Events>
inline constexpr bool has_handlers<Process, Model, mp::mp_list<Events...>> =
    (handles<Process, Events, Model> || ...);

template <class Model, class Process, class... Events>
constexpr auto types_for_mailbox(mp::mp_list<Events...> /*all*/) {
  return std::array{(has_script<Process, Model> && !handles<Process, Events, Model>)...};
}

/// By process type and event type: whether such an event has no handler, and waits for a script's `receive`.
template <class Model>
inline constexpr auto mailbox_takes = []<class... Processes>(mp::mp_list<Processes...>) {
  return std::array<std::array<bool, Model::event_types>, Model::process_types>{
      types_for_mailbox<Model, Processes>(typename Model::events{})...};
}(typename Model::processes{});

/// All pairs of a process type and a type of value, numbered.
template <class Model>
class handler_table {
  using events = typename Model::events;
  using values = mp::mp_if_c<Model::wakes || Model::scripted, mp::mp_push_back<events, waking>, events>;

  static constexpr std::size_t width = mp::mp_size<values>::value;
  static constexpr std::size_t size = Model::process_types * width;
  static constexpr std::size_t most_in_one_jump = 64;  // compilers limit the length of a fold

 public:
  /// Calls `use(handler<Process, Value>{})` for the handler of an event.
  [[gnu::always_inline]] static void dispatch(const event<Model>& of, auto&& use) {
    jump<0, size>((Model::process_types > 1 ? of.process_type * width : 0) + of.event_type, use);
  }

 private:
  template <std::size_t First, std::size_t Count>
  [[gnu::always_inline]] static void jump(std::size_t to, auto& use) {
    if constexpr (Count <= most_in_one_jump) {
      jump_among<First>(to, use, std::make_index_sequence<Count>{});
    } else {
      constexpr std::size_t half = Count / 2;
      to < First + half ? call<First, half>(to, use) : call<First + half, Count - half>(to, use);
    }
  }

  template <std::size_t First, std::size_t Count>
  [[gnu::noinline]] static void call(std::size_t to, auto& use) {
    jump<First, Count>(to, use);
  }

  // Compilers turn this into a table of jumps.
  template <std::size_t First, std::size_t... Offset>
  [[gnu::always_inline]] static void jump_among(std::size_t to, auto& use,
                                                std::index_sequence<Offset...> /*all*/) {
    std::ignore = (((size == 1 || to == First + Offset) && land<First + Offset>(use)) || ...);
  }

  template <std::size_t Index>
  [[gnu::always_inline]] static bool land(auto& use) {
    using chosen =
        handler<mp::mp_at_c<typename Model::processes, Index / width>, mp::mp_at_c<values, Index % width>>;
    if constexpr (exists<Model>(chosen{})) use(chosen{});
    return true;
  }
};

}  // namespace lookback::detail
