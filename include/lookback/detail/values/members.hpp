#pragma once

#include <algorithm>
#include <array>
#include <boost/mp11/algorithm.hpp>
#include <boost/preprocessor/repetition/repeat.hpp>
#include <cstddef>
#include <cstdlib>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

// Reaches the members of a plain struct, so that a model need not list them. Boost.PFR does this, but only
// from Boost 1.75 on, and 1.74 is what Debian 12 and Ubuntu 22.04 have. It also fails to compile for a struct
// that it cannot see through, whereas the library looks at every type of a model and must be able to leave
// one alone.
//
// The members are counted by trying ever more initializers, and then reached by a structured binding of that
// length.

namespace lookback::detail {

namespace mp = boost::mp11;

inline constexpr std::size_t most_members = 64;

namespace aggregate {

/// Initializes a member of any type for which `Test::fn` holds. It is never called.
template <class Test>
struct initializer {
  template <class Member>
    requires Test::template
  fn<Member>::value
  // NOLINTNEXTLINE(google-explicit-constructor)
  operator Member() const&& {
    std::abort();
  }
};

template <bool Answer>
struct always {
  template <class>
  using fn = std::bool_constant<Answer>;
};

using any = initializer<always<true>>;
using none = initializer<always<false>>;

/// What needs the number of members spelled out.
template <std::size_t Count>
struct arity;

template <>
struct arity<0> {
  template <class T, class... Next>
  static constexpr bool fits = requires { T{Next{}...}; };

  static constexpr decltype(auto) bind(auto& /*value*/, auto&& use) { return use(); }
};

// The arity 1 + `more`.
#define LOOKBACK_NEXT_BRACES(z, index, unused) \
  , {}
#define LOOKBACK_NEXT_MEMBER(z, index, unused) , member##index
#define LOOKBACK_ARITY(z, more, unused) \
  LOOKBACK_ARITY_OF(z, more, first BOOST_PP_REPEAT_##z(more, LOOKBACK_NEXT_MEMBER, ))
#define LOOKBACK_ARITY_OF(z, more, ...)                                                   \
  template <>                                                                             \
  struct arity<1 + (more)> {                                                              \
    template <class T, class... Next>                                                     \
    static constexpr bool fits =                                                          \
        requires { T{{} BOOST_PP_REPEAT_##z(more, LOOKBACK_NEXT_BRACES, ), Next{}...}; }; \
                                                                                          \
    static constexpr decltype(auto) bind(auto& value, auto&& use) {                       \
      auto& [__VA_ARGS__] = value;                                                        \
      return use(__VA_ARGS__);                                                            \
    }                                                                                     \
  };
BOOST_PP_REPEAT(64, LOOKBACK_ARITY, )
#undef LOOKBACK_ARITY_OF
#undef LOOKBACK_ARITY
#undef LOOKBACK_NEXT_MEMBER
#undef LOOKBACK_NEXT_BRACES

template <std::size_t>
using any_at = any;

template <std::size_t Count>
constexpr std::make_index_sequence<Count> times{};

/// Whether a T takes some initializers of any type, one `Middle`, and some more of any type.
template <class T, class Middle, std::size_t... Before, std::size_t... After>
constexpr bool takes_one(std::index_sequence<Before...> /*before*/, std::index_sequence<After...> /*after*/) {
  return requires { T{any_at<Before>{}..., Middle{}, any_at<After>{}...}; };
}

template <class T, std::size_t Before, class Middle, std::size_t After>
constexpr bool takes = takes_one<T, Middle>(times<Before>, times<After>);

/// Likewise with a list in braces in the middle, which always stands for one whole member.
template <class T, std::size_t... Before, std::size_t... Within, std::size_t... After>
constexpr bool takes_list(std::index_sequence<Before...> /*before*/,
                          std::index_sequence<Within...> /*within*/,
                          std::index_sequence<After...> /*after*/) {
  return requires { T{any_at<Before>{}..., {any_at<Within>{}...}, any_at<After>{}...}; };
}

/// Whether the values from `Index` on, out of `Count`, begin a built-in array of several elements.
template <class T, std::size_t Index, std::size_t Count, std::size_t... More>
constexpr bool array_begins(std::index_sequence<More...> /*lengths_less_two*/) {
  constexpr auto rest = times<Count - Index - 1>;
  if constexpr (takes_list<T>(times<Index>, times<0>, rest) || takes_list<T>(times<Index>, times<1>, rest)) {
    return false;
  } else {
    return (takes_list<T>(times<Index>, times<More + 2>, times<Count - Index - More - 2>) || ...);
  }
}

/// The number of an aggregate's bases and members, and how it was found.
struct count {
  enum { unknown, by_braces, by_values } method;
  std::size_t elements = 0;
};

/// For an aggregate with a member that `{}` cannot initialize. A built-in array would take several values, so
/// with one the count stays unknown.
template <class T, std::size_t Count = 1>
constexpr count count_by_values() {
  if constexpr (Count > most_members) {
    return {count::unknown};
  } else if constexpr (takes<T, Count - 1, any, 0> && !takes<T, Count, any, 0>) {
    return []<std::size_t... Each>(std::index_sequence<Each...>) {
      const bool any_array = (array_begins<T, Each, Count>(times<Count - Each - 1>) || ...);
      return count{any_array ? count::unknown : count::by_values, Count};
    }(std::make_index_sequence<Count>{});
  } else {
    return count_by_values<T, Count + 1>();
  }
}

template <class T, std::size_t Count = 0>
constexpr count count_elements() {
  if constexpr (Count < most_members && arity<std::min(Count + 1, most_members)>::template fits<T>) {
    return count_elements<T, Count + 1>();
  } else if constexpr (arity<Count>::template fits<T> && !arity<Count>::template fits<T, any>) {
    return {count::by_braces, Count};
  } else {
    return count_by_values<T>();
  }
}

template <class T>
inline constexpr count counted = count_elements<T>();

template <class T, std::size_t Index, class Initializer>
constexpr bool accepts() {
  if constexpr (counted<T>.method == count::by_braces) {
    return arity<Index>::template fits<T, Initializer>;
  } else {
    return takes<T, Index, Initializer, counted<T>.elements - 1 - Index>;
  }
}

/// How many of an aggregate's bases and members have a type for which `Test::fn` holds. A member like
/// `std::any`, which takes anything at all, does not count.
template <class T, class Test>
inline constexpr std::size_t elements_where = []<std::size_t... Each>(std::index_sequence<Each...>) {
  return (std::size_t{} + ... + (accepts<T, Each, initializer<Test>>() && !accepts<T, Each, none>()));
}(std::make_index_sequence<counted<T>.elements>{});

template <class T>
struct is_base {
  template <class Element>
  using fn = std::bool_constant<std::is_base_of_v<Element, T> && !std::is_same_v<Element, T>>;
};

/// A structured binding does not compile if there is an anonymous union, or if a base has members.
template <class T>
struct forbids_binding {
  template <class Element>
  using fn = std::bool_constant<std::is_union_v<Element> ||
                                (is_base<T>::template fn<Element>::value && !std::is_empty_v<Element>)>;
};

template <class T>
using binder = arity<counted<T>.elements - elements_where<T, is_base<T>>>;

struct list_types {
  template <class... Members>
  mp::mp_list<Members...> operator()(Members&... /*members*/) const {
    return {};
  }
};

/// Has a T's layout without ever holding one, so that the addresses of its members are constants.
template <class T>
union shell {
  constexpr shell() {}  // NOLINT(modernize-use-equals-default)
  ~shell() {}           // NOLINT(modernize-use-equals-default)

  char unused{};
  T value;
};

template <class T>
inline shell<T> shell_of;

struct accept_all {
  constexpr bool operator()(const auto&... /*members*/) const { return true; }
};

/// Every member is an object that a reference can be bound to. For a bit-field or a reference, the binding
/// would read the shell's value, which is no constant expression.
template <class T>
concept addressable = requires {
  typename std::bool_constant<binder<T>::bind(std::as_const(shell_of<T>.value), accept_all{})>;
};

template <class T, class... Members>
constexpr bool is_packed(mp::mp_list<Members...> /*members*/) {
  return ((alignof(Members) > alignof(T)) || ...);
}

template <class Member>
struct address {
  const Member* of;
};

template <class Member>
address(const Member*) -> address<Member>;

/// The compiler's name for this function ends with that of the member.
template <address Address>
constexpr std::string_view spelling() {
  return __PRETTY_FUNCTION__;
}

constexpr std::string_view last_identifier(std::string_view text) {
  const auto in_name = [](char letter) {
    return letter == '_' || (letter >= '0' && letter <= '9') ||
           ((letter | 32) >= 'a' && (letter | 32) <= 'z') || (letter & 0x80) != 0;
  };
  text = text.substr(0, text.rfind('}'));
  while (!in_name(text.back())) text.remove_suffix(1);
  std::size_t first = text.size();
  while (in_name(text[first - 1])) --first;
  return text.substr(first);
}

}  // namespace aggregate

/// The types of an aggregate's members.
template <class T>
using member_types = decltype(aggregate::binder<T>::bind(std::declval<T&>(), aggregate::list_types{}));

template <class T>
concept plain_struct =
    std::is_class_v<T> && std::is_aggregate_v<T> && !requires { std::tuple_size<T>::value; };

/// An aggregate whose members can be reached: at most 64, none in a base, and no bit-field, reference or
/// union among them.
template <class T>
concept open_aggregate = plain_struct<T> && aggregate::counted<T>.method != aggregate::count::unknown &&
                         aggregate::elements_where<T, aggregate::forbids_binding<T>> == 0 &&
                         aggregate::addressable<T> && !aggregate::is_packed<T>(member_types<T>{});

/// Calls `use(members...)`.
template <class T>
  requires open_aggregate<std::remove_const_t<T>>
constexpr decltype(auto) with_members(T& value, auto&& use) {
  return aggregate::binder<std::remove_const_t<T>>::bind(value, use);
}

namespace aggregate {

template <std::size_t Index>
struct address_of_member {
  constexpr auto operator()(const auto&... each) const {
    return address{&std::get<Index>(std::tie(each...))};
  }
};

template <class T, std::size_t... Each>
constexpr std::array<std::string_view, sizeof...(Each)> names(std::index_sequence<Each...> /*all*/) {
  return {last_identifier(spelling<with_members(shell_of<T>.value, address_of_member<Each>{})>())...};
}

}  // namespace aggregate

/// The names that an aggregate's members have in the source.
template <open_aggregate T>
inline constexpr auto member_names =
    aggregate::names<T>(std::make_index_sequence<mp::mp_size<member_types<T>>::value>{});

}  // namespace lookback::detail
