#pragma once

#include <cstdlib>
#include <tuple>
#include <type_traits>

#include "lookback/detail/check/require_comparable.hpp"
#include "lookback/detail/event/model_traits.hpp"

// Which models the check mode can test. It refuses the others at run time, since a program with a `--check`
// flag must compile with any model.
namespace lookback::detail {

template <class Model>
struct with_scripts {
  template <class Process>
  using fn = std::bool_constant<has_script<Process, Model>>;
};

/// Scripts need no test: they run once, and the engine finds their windows itself.
template <class Model>
using checked_processes = mp::mp_remove_if_q<typename Model::processes, with_scripts<Model>>;

template <class Model, class Processes = checked_processes<Model>, class Events = typename Model::events>
inline constexpr bool checkable = false;

template <class Model, class... Processes, class... Events>
inline constexpr bool checkable<Model, mp::mp_list<Processes...>, mp::mp_list<Events...>> =
    sizeof...(Processes) > 0 && (restorable_process<Processes> && ...) &&
    !shares_state<std::tuple<Processes..., Events...>> &&
    comparable<std::tuple<Processes..., Events..., typename Model::record>>;

template <class Process>
void require_copyable() {
  if constexpr (declared_not_speculative<Process>) {
    fail("the check mode cannot copy ", type_name<Process>(),
         ", which declares speculative = false: make the type copyable, and remove that line");
  } else if constexpr (!restorable_process<Process>) {
    fail("the check mode cannot copy and assign ", type_name<Process>(), locate<Process, uncopyable_part>(),
         ": hold its members by value, and none as const");
  }
}

template <class T>
void require_unshared() {
  if constexpr (shares_state<T>) {
    fail("the check mode cannot run handlers on a copy of ", type_name<T>(),
         ", since they could change the original through ", type_name<T>(), locate<T, shared_part>(),
         ": hold what changes by value, and point to the rest as const");
  }
}

/// Throws the reason why a model is not `checkable`.
template <class Model>
[[noreturn]] void refuse_to_check() {
  if (mp::mp_empty<checked_processes<Model>>::value)
    fail("the check mode has nothing to test: scripts are never copied, and declare no windows");
  for_each_type<checked_processes<Model>>(
      []<class Process>(std::type_identity<Process>) { require_copyable<Process>(); });
  for_each_type<mp::mp_append<checked_processes<Model>, typename Model::events>>(
      []<class T>(std::type_identity<T>) {
        require_unshared<T>();
        require_comparable<T>();
      });
  require_comparable<typename Model::record>();
  std::abort();  // one of them has thrown
}

}  // namespace lookback::detail
