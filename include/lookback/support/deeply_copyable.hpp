#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

// A `std::vector<std::unique_ptr<T>>` claims to be copyable, and so does a struct that holds one; the error
// comes only when the copy is compiled. This looks inside containers, pairs, tuples, variants and aggregates.
// It cannot see private members.

namespace lookback::detail {
namespace copying {

/// `Outer` are the types that enclose T, at which a recursive type stops.
template <class T, class... Outer>
constexpr bool possible();

/// Initializes any member of an aggregate.
struct any_member {
  template <class Member>
  operator Member() const&&;  // NOLINT(google-explicit-constructor)
};

/// Initializes only a member that can be copied.
template <class... Outer>
struct copyable_member {
  template <class Member>
  requires(possible<Member, Outer...>()) operator Member() const&&;  // NOLINT(google-explicit-constructor)

  template <class Member>
  requires(!possible<Member, Outer...>()) operator Member() const&& = delete;
};

inline constexpr std::size_t most_members = 48;

template <class T, class... Initializers>
concept takes = requires {
  T{std::declval<Initializers>()...};
};

/// False if some member of the aggregate, from the one after `Before` on, refuses `Strict`.
template <class T, class Strict, class... Before>
constexpr bool members_accept() {
  if constexpr (takes<T, Before..., any_member>) {
    if constexpr (!takes<T, Before..., Strict>) return false;
  } else if constexpr (takes<T, Before...>) {
    return true;  // there are no more members
  }
  if constexpr (sizeof...(Before) < most_members && (takes<T, Before..., any_member> || !takes<T, Before...>))
    return members_accept<T, Strict, Before..., any_member>();
  return true;
}

template <class... Outer, template <class...> class Product, class... Parts>
constexpr bool parts_possible(std::type_identity<Product<Parts...>> /*type*/) {
  return (possible<std::remove_cv_t<Parts>, Outer...>() && ...);
}

template <class T, class... Outer>
constexpr bool possible() {
  if constexpr (!std::is_copy_constructible_v<T>) {
    return false;
  } else if constexpr (std::is_trivially_copy_constructible_v<T> || (std::same_as<T, Outer> || ...)) {
    return true;
  } else if constexpr (requires { typename T::value_type; }) {
    return possible<std::remove_cv_t<typename T::value_type>, T, Outer...>();
  } else if constexpr (std::is_aggregate_v<T>) {
    return members_accept<T, copyable_member<T, Outer...>>();
  } else if constexpr (requires(T value) {
                         parts_possible<T, Outer...>(std::type_identity<T>{});
                         requires(requires { std::tuple_size<T>::value; }) ||
                             (requires { value.valueless_by_exception(); });
                       }) {
    return parts_possible<T, Outer...>(std::type_identity<T>{});
  } else {
    return true;
  }
}

}  // namespace copying

/// A T can be copied and assigned, as far as can be seen without compiling that.
template <class T>
concept deeply_copyable = std::copyable<T> && copying::possible<T>();

}  // namespace lookback::detail
