#pragma once

#include <cstdlib>
#include <tuple>
#include <type_traits>

#include "lookback/detail/check/require_comparable.hpp"
#include "lookback/detail/event/model_traits.hpp"

// Which models the check mode can test. It refuses the others at run time, since a program with a `--check`
// flag must compile with any model.
namespace lookback::detail {

template <class Model, class Processes = typename Model::processes, class Events = typename Model::events>
inline constexpr bool checkable = false;

template <class Model, class... Processes, class... Events>
inline constexpr bool checkable<Model, mp::mp_list<Processes...>, mp::mp_list<Events...>> =
    Model::restorable && !shares_state<std::tuple<Processes..., Events...>> &&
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
  for_each_type<typename Model::processes>(
      []<class Process>(std::type_identity<Process>) { require_copyable<Process>(); });
  for_each_type<mp::mp_append<typename Model::processes, typename Model::events>>(
      []<class T>(std::type_identity<T>) {
        require_unshared<T>();
        require_comparable<T>();
      });
  require_comparable<typename Model::record>();
  std::abort();  // one of them has thrown
}

}  // namespace lookback::detail
