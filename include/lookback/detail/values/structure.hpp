#pragma once

#include <array>
#include <concepts>
#include <memory>
#include <optional>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

#include "lookback/detail/values/members.hpp"
#include "lookback/model/constant.hpp"

// The one description of what is inside a model's values: aggregates and the standard containers, optionals,
// variants, tuples and strings, to any depth. From it derive sending and saving (serialization.hpp), the
// shape that a checkpoint notices (stored_value.hpp), equality (comparison.hpp) and the memory behind a value
// (footprint.hpp).

namespace lookback::detail {

/// What a type is made of.
enum class form {
  scalar,    ///< a number or an enumeration
  address,   ///< a pointer, or a view of memory that it does not own
  constant,  ///< a `lookback::constant`
  array,     ///< built in, or a `std::array`
  sequence,  ///< a string, vector, deque, list or forward list
  set,       ///< ordered or not, with repeats or not
  map,       ///< likewise
  adaptor,   ///< a queue, stack or priority queue
  optional,
  variant,
  tuple,      ///< or a pair
  owner,      ///< a `unique_ptr` or `shared_ptr`
  aggregate,  ///< an `open_aggregate`, or one of the library's own classes (see `member_access`)
  opaque,     ///< anything else
};

/// One of the library's classes opens itself by befriending this, and defining `static auto members(auto&
/// self)` as a `std::tie` of its members.
struct member_access {
  template <class T>
  static auto of(T& value) -> decltype(std::remove_const_t<T>::members(value)) {
    return std::remove_const_t<T>::members(value);
  }
};

template <class T>
concept lists_members = !std::is_aggregate_v<T> && requires(T& value) { member_access::of(value); };

namespace forms {

template <class T, template <class...> class Template>
inline constexpr bool is = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool is<Template<Arguments...>, Template> = true;

template <class T>
inline constexpr bool is_std_array = false;
template <class T, std::size_t Size>
inline constexpr bool is_std_array<std::array<T, Size>> = true;

/// Whether the compiler's name for a type begins with the given text.
template <class T>
constexpr bool named(std::string_view start) {
  const std::string_view spelling = __PRETTY_FUNCTION__;
  return spelling.substr(spelling.find("T = ") + 4).starts_with(start);
}

/// The standard containers are known by their interface, so that their headers need not be included. Others
/// with that interface may hold more than their elements, such as the capacity of a ring.
template <class T>
concept container =
    named<T>("std::") && std::same_as<mp::mp_back<T>, typename T::allocator_type> && requires(T& all) {
      all.begin();
      all.clear();
    };

/// A comparison or a hash with a state of its own would be lost on the way.
template <class T>
concept keyed =
    container<T> && (std::is_empty_v<typename T::key_compare> ||
                     (std::is_empty_v<typename T::hasher> && std::is_empty_v<typename T::key_equal>));

template <class T>
concept adaptor =
    named<T>("std::") && std::same_as<mp::mp_second<T>, typename T::container_type> &&
    sizeof(T) <= sizeof(typename T::container_type) + alignof(T) && requires(T& all) { all.pop(); };

template <class T>
concept view =
    std::is_trivially_copyable_v<T> && !std::is_aggregate_v<T> &&
    (
        is<T, std::reference_wrapper> || is<T, std::initializer_list> || is<T, std::basic_string_view> ||
        requires {
          typename T::element_type;
          T::extent;
        } ||
        requires { typename T::iterator_category; });

template <class T>
constexpr form find() {
  if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T> || std::is_member_object_pointer_v<T>)
    return form::scalar;
  else if constexpr (std::is_scalar_v<T> || view<T>)
    return form::address;
  else if constexpr (is<T, constant>)
    return form::constant;
  else if constexpr (std::is_bounded_array_v<T> || is_std_array<T>)
    return form::array;
  else if constexpr (keyed<T> && requires { typename T::mapped_type; })
    return form::map;
  else if constexpr (keyed<T>)
    return form::set;
  else if constexpr (container<T> && !requires { typename T::key_type; })
    return form::sequence;
  else if constexpr (adaptor<T>)
    return form::adaptor;
  else if constexpr (is<T, std::optional>)
    return form::optional;
  else if constexpr (is<T, std::variant>)
    return form::variant;
  else if constexpr (is<T, std::tuple> || is<T, std::pair>)
    return form::tuple;
  else if constexpr (is<T, std::unique_ptr> || is<T, std::shared_ptr>) {
    using target = typename T::element_type;
    constexpr bool single =
        std::same_as<T, std::unique_ptr<target>> || std::same_as<T, std::shared_ptr<target>>;
    if constexpr (single && requires { sizeof(target); })
      return std::is_polymorphic_v<target> ? form::opaque : form::owner;
    else
      return form::opaque;
  } else if constexpr (lists_members<T> || open_aggregate<T>)
    return form::aggregate;
  else
    return form::opaque;
}

}  // namespace forms

template <class T>
inline constexpr form form_of = forms::find<std::remove_cv_t<T>>();

/// Calls `use(parts...)` with the members of an aggregate, or the elements of a tuple.
template <class T>
constexpr decltype(auto) with_parts(T& value, auto&& use) {
  if constexpr (form_of<T> == form::tuple) {
    return std::apply(use, value);
  } else if constexpr (lists_members<std::remove_const_t<T>>) {
    return std::apply(use, member_access::of(value));
  } else {
    return with_members(value, use);
  }
}

/// The container within an adaptor.
template <class Adaptor>
auto& adapted(Adaptor& value) {
  struct opened : std::remove_const_t<Adaptor> {
    static auto& container_of(Adaptor& of) { return of.*&opened::c; }
  };
  return opened::container_of(value);
}

namespace forms {

template <class T>
auto parts() {
  constexpr form is = form_of<T>;
  if constexpr (std::is_array_v<T>)
    return mp::mp_list<std::remove_extent_t<T>>{};
  else if constexpr (is == form::array || is == form::sequence || is == form::set || is == form::optional)
    return mp::mp_list<typename T::value_type>{};
  else if constexpr (is == form::map)
    return mp::mp_list<typename T::key_type, typename T::mapped_type>{};
  else if constexpr (is == form::adaptor)
    return mp::mp_list<typename T::container_type>{};
  else if constexpr (is == form::variant)
    return mp::mp_rename<T, mp::mp_list>{};
  else if constexpr (is == form::owner)
    return mp::mp_list<std::remove_const_t<typename T::element_type>>{};
  else if constexpr (is == form::tuple || is == form::aggregate)
    return decltype(with_parts(std::declval<T&>(), aggregate::list_types{})){};
  else
    return mp::mp_list<>{};
}

}  // namespace forms

/// The types that a T directly holds.
template <class T>
using parts_of = decltype(forms::parts<std::remove_cv_t<T>>());

/// The types within a wrapper or a container that the library does not see into, as far as it names them.
template <class T>
auto named_contents() {
  if constexpr (form_of<T> != form::opaque)
    return parts_of<T>{};
  else if constexpr (requires {
                       typename T::element_type;
                       typename mp::mp_front<T>;
                     })
    return mp::mp_list<std::remove_cv_t<mp::mp_front<T>>>{};
  else if constexpr (requires { typename T::value_type; })
    return mp::mp_remove<mp::mp_list<typename T::value_type>, T>{};
  else
    return mp::mp_list<>{};
}

/// What a search makes of one type.
enum class finding { found, clear, look_inside };

template <class T, class Search, class... Outer>
struct contains;

namespace forms {

template <class Search, class... Outer>
struct contained {
  template <class Part>
  using fn = contains<Part, Search, Outer...>;
};

template <class T, class Search, class... Outer>
constexpr bool search() {
  using bare = std::remove_cv_t<T>;
  constexpr finding here = Search::template at<T>();
  if constexpr (here != finding::look_inside || (std::same_as<bare, Outer> || ...)) {
    return here == finding::found;
  } else if constexpr (form_of<T> == form::opaque && plain_struct<bare>) {
    // Its members cannot be reached, but their types can still be seen.
    return aggregate::elements_where<bare, contained<Search, bare, Outer...>> > 0;
  } else {
    return mp::mp_any_of_q<parts_of<T>, contained<Search, bare, Outer...>>::value;
  }
}

}  // namespace forms

/// Whether `Search::at<Part>()` finds T, or any type within it. `Outer` are the types that enclose T, at
/// which a recursive type stops.
template <class T, class Search, class... Outer>
struct contains : std::bool_constant<forms::search<T, Search, Outer...>()> {};

/// A `std::vector<std::unique_ptr<T>>` claims to be copyable, and so does a struct that holds one. The error
/// would come only when the copy is compiled.
struct uncopyable_part {
  template <class T>
  static constexpr finding at() {
    if constexpr (std::is_array_v<T>)
      return finding::look_inside;
    else if constexpr (!std::is_copy_constructible_v<T>)
      return finding::found;
    else
      return std::is_trivially_copy_constructible_v<T> || form_of<T> == form::owner ? finding::clear
                                                                                    : finding::look_inside;
  }
};

/// A T can be copied and assigned, as far as can be seen without compiling that.
template <class T>
concept deeply_copyable = std::copyable<T> && !contains<T, uncopyable_part>::value;

/// A pointer, a view or a `shared_ptr` through which its target can be changed.
struct shared_part {
  template <class T>
  static constexpr finding at() {
    if constexpr (std::is_pointer_v<T>) {
      using target = std::remove_pointer_t<T>;
      return std::is_const_v<target> || std::is_function_v<target> ? finding::clear : finding::found;
    } else if constexpr (requires { typename T::element_type; } && std::is_copy_constructible_v<T>) {
      return std::is_const_v<typename T::element_type> ? finding::clear : finding::found;
    } else if constexpr (forms::is<std::remove_cv_t<T>, std::reference_wrapper>) {
      return std::is_const_v<typename T::type> ? finding::clear : finding::found;
    } else {
      return finding::look_inside;
    }
  }
};

/// A copy of a T can change what the original sees.
template <class T>
concept shares_state = contains<T, shared_part>::value;

}  // namespace lookback::detail
