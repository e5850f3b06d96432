#pragma once

#include <concepts>
#include <cstddef>
#include <cstdlib>
#include <tuple>
#include <type_traits>
#include <utility>

// A `std::vector<std::unique_ptr<T>>` claims to be copyable, and so does a struct that holds one; the error
// comes only when the copy is compiled. This looks inside containers, optionals, pairs, tuples and
// aggregates. It cannot see private members.

namespace lookback::detail {
namespace copying {

/// Whether a T can be copied. `Outer` are the types that enclose it, at which a recursive type stops.
template <class T, class... Outer>
struct possible;

/// Initializes any member of an aggregate. It is never called, but clang wants a definition.
struct any_member {
  template <class Member>
  operator Member() const&& {
    std::abort();
  }  // NOLINT(google-explicit-constructor)
};

/// Initializes only a member that can be copied.
template <class... Outer>
struct copyable_member {
  template <class Member>
  requires possible<Member, Outer...>::value
  // NOLINTNEXTLINE(google-explicit-constructor)
  operator Member() const&& {
    std::abort();
  }

  template <class Member>
  operator Member() const&& = delete;
};

template <class T, class Initializer, std::size_t... Each>
constexpr bool takes(std::index_sequence<Each...> /*count*/) {
  return requires { T{(void(Each), std::declval<Initializer>())...}; };
}

/// Finds how many initializers the aggregate takes at most, and then tries as many of `Strict`.
template <class T, class Strict, std::size_t Count = 0>
constexpr bool members_accept() {
  constexpr std::size_t most_members = 128;  // bounds the compile time; a larger aggregate is trusted
  if constexpr (Count > most_members) {
    return true;
  } else if constexpr (takes<T, any_member>(std::make_index_sequence<Count>{}) &&
                       !takes<T, any_member>(std::make_index_sequence<Count + 1>{})) {
    return takes<T, Strict>(std::make_index_sequence<Count>{});
  } else {
    return members_accept<T, Strict, Count + 1>();
  }
}

template <class T, class... Outer>
constexpr bool inspect() {
  if constexpr (!std::is_copy_constructible_v<T>) {
    return false;
  } else if constexpr (std::is_trivially_copy_constructible_v<T> || (std::same_as<T, Outer> || ...)) {
    return true;
  } else if constexpr (requires { typename T::value_type; }) {
    return possible<std::remove_cv_t<typename T::value_type>, T, Outer...>::value;
  } else if constexpr (std::is_aggregate_v<T>) {
    return members_accept<T, copyable_member<T, Outer...>>();
  } else if constexpr (requires { std::tuple_size<T>::value; }) {
    return []<std::size_t... Each>(std::index_sequence<Each...>) {
      return (possible<std::remove_cv_t<std::tuple_element_t<Each, T>>, T, Outer...>::value && ...);
    }
    (std::make_index_sequence<std::tuple_size_v<T>>{});
  } else {
    return true;
  }
}

template <class T, class... Outer>
struct possible : std::bool_constant<inspect<T, Outer...>()> {};

}  // namespace copying

/// A T can be copied and assigned, as far as can be seen without compiling that.
template <class T>
concept deeply_copyable = std::copyable<T> && copying::possible<T>::value;

}  // namespace lookback::detail
