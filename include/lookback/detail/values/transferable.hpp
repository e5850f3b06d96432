#pragma once

#include <array>
#include <bit>
#include <boost/archive/binary_oarchive.hpp>
#include <boost/serialization/serialization.hpp>
#include <boost/serialization/string.hpp>
#include <boost/serialization/utility.hpp>
#include <boost/serialization/vector.hpp>
#include <concepts>
#include <cstddef>
#include <string>
#include <type_traits>
#include <vector>

#include "lookback/detail/values/bytes.hpp"
#include "lookback/detail/values/serialize_optional.hpp"
#include "lookback/detail/values/structure.hpp"

// Which types can travel between ranks, and by which means.

// The end of a compile error, which must be one literal.
#define LOOKBACK_CANNOT_TRAVEL                                                                             \
  "holds what cannot leave its rank: a pointer, reference, string_view or other view, a shared_ptr, a "    \
  "const member, or a class that is no plain struct. Hold it by value, keep constants in sim.share(), or " \
  "give the class a default constructor and serialize(archive, version)"

namespace lookback::detail {

namespace probe {

// Boost declares a `serialize` for every type. This one is just as general, so a call is ambiguous between
// the two unless the type has a more specific overload.
template <class Archive, class T>
void serialize(Archive&, T&, unsigned) = delete;

template <class T>
concept free_serialize = requires(boost::archive::binary_oarchive& archive, T& value) {
  serialize(archive, value, boost::serialization::version_type{0});
};

struct named_serialize {
  void serialize();
};
template <class T>
struct with_named_serialize : T, named_serialize {};

// A private `serialize` cannot be called from here. It still shows: in a class derived from both T and
// `named_serialize`, the name is ambiguous exactly if T declares it too.
template <class T>
concept member_serialize = requires(boost::archive::binary_oarchive& archive, T& value) {
  value.serialize(archive, 0U);
} || (std::is_class_v<T> && !std::is_final_v<T> && !requires { &with_named_serialize<T>::serialize; });

}  // namespace probe

/// Boost.Serialization knows how to write a T.
template <class T>
concept has_serialize =
    probe::member_serialize<T> || probe::free_serialize<T> || std::same_as<T, std::string>;

/// The greatest `sizeof` of a value that travels between ranks. Several copies of it may be on the stack.
inline constexpr std::size_t largest_value = std::size_t{1} << 18;

/// The bytes of a T mean the same in another run. The test is that `bit_cast` to it is a constant expression,
/// which it is not if T holds a pointer or a union.
template <class T>
concept plain_data = raw_copyable<T> && requires {
  typename std::bool_constant<(static_cast<void>(std::bit_cast<T>(std::array<char, sizeof(T)>{})), true)>;
};

namespace probe {

/// Boost's `serialize` for a container or a pointer is declared for any contents, but compiles only for some.
template <class T>
constexpr bool boost_can_write() {
  if constexpr (!requires { sizeof(T); }) {
    return false;
  } else if constexpr (form_of<T> == form::scalar || !has_serialize<T>) {
    return form_of<T> == form::scalar;
  } else if constexpr (forms::named<T>("std::") || forms::named<T>("boost::")) {
    return []<class... Parts>(mp::mp_list<Parts...>) {
      return (boost_can_write<std::remove_cv_t<Parts>>() && ...);
    }(decltype(named_contents<T>()){});
  } else {
    return true;
  }
}

template <class T>
constexpr bool own_serialize() {
  if constexpr (form_of<T> == form::owner) {
    return has_serialize<T> && own_serialize<mp::mp_front<parts_of<T>>>();
  } else if constexpr ((form_of<T> == form::aggregate && !lists_members<T>) || form_of<T> == form::opaque) {
    return boost_can_write<T>();
  } else {
    return false;
  }
}

}  // namespace probe

/// A T is written by Boost.Serialization, since it has a `serialize` of its own. The standard containers are
/// not, whichever of Boost's headers a program includes.
template <class T>
concept archived = probe::own_serialize<std::remove_cv_t<T>>();

/// Something whose bytes mean nothing on another rank.
struct address_part {
  template <class T>
  static constexpr finding at() {
    if constexpr (form_of<T> == form::address || form_of<T> == form::constant)
      return finding::found;
    else if constexpr (plain_struct<T> && !std::is_const_v<T> && !std::is_copy_assignable_v<T>)
      return plain_data<T> ? finding::clear : finding::found;  // it has a reference
    else
      return finding::look_inside;
  }
};

/// A T travels between ranks as its bytes.
template <class T>
concept travels_raw = plain_data<T> || (raw_copyable<T> && !contains<T, address_part>::value);

/// Something whose bytes depend on the standard library, or that has a form of its own in a checkpoint.
struct structured_part {
  template <class T>
  static constexpr finding at() {
    constexpr form is = form_of<T>;
    return archived<T> || is == form::optional || is == form::variant ? finding::found : finding::look_inside;
  }
};

/// A T is written as its bytes, wherever it stands.
template <class T>
concept flat = travels_raw<T> && !contains<T, structured_part>::value;

/// A T can be made, for reading into.
template <class T>
concept has_blank = std::default_initializable<T> || raw_copyable<T>;

template <class T>
using lacks_blank = std::bool_constant<!has_blank<T>>;

/// Something that cannot be written and read back. With `ForCheckpoint`, also a class that may hide a
/// pointer: that would be no error between the ranks of one run either, but cannot be told from a union,
/// which works.
template <bool ForCheckpoint>
struct unwritable_part {
  template <class T>
  static constexpr finding at() {
    constexpr form is = form_of<T>;
    if constexpr (archived<T>)
      return std::is_const_v<T> ? finding::found : finding::clear;
    else if constexpr (std::is_const_v<T> || is == form::address)
      return finding::found;
    else if constexpr (is == form::opaque)
      return flat<T> && (!ForCheckpoint || plain_data<T> || plain_struct<T> || std::is_union_v<T>)
                 ? finding::clear
                 : finding::found;
    else if constexpr (is == form::aggregate && !std::is_copy_assignable_v<T> && flat<T>)
      return finding::clear;
    else if constexpr (is == form::owner && std::is_copy_constructible_v<T>)
      return shares_state<T> || !has_blank<typename T::element_type> ? finding::found : finding::look_inside;
    else if constexpr (is == form::aggregate || is == form::tuple || is == form::array)
      return finding::look_inside;
    else
      return mp::mp_any_of<parts_of<T>, lacks_blank>::value ? finding::found : finding::look_inside;
  }
};

/// A T can travel between ranks.
template <class T>
concept transferable = travels_raw<T> || (has_blank<T> && !contains<T, unwritable_part<false>>::value);

/// A T can be saved, and loaded over another.
template <class T>
concept storable = !contains<T, unwritable_part<true>>::value;

struct constant_part {
  template <class T>
  static constexpr finding at() {
    return form_of<T> == form::constant ? finding::found
           : archived<T>                ? finding::clear
                                        : finding::look_inside;
  }
};

struct archived_part {
  template <class T>
  static constexpr finding at() {
    return archived<T> ? finding::found : finding::look_inside;
  }
};

/// Whether a T arrives whole depends on a `serialize` that the model has written.
template <class T>
concept travels_by_serialize = !travels_raw<T> && contains<T, archived_part>::value;

/// A string or a vector whose elements are written as one block of bytes.
template <class T>
concept flat_sequence =
    form_of<T> == form::sequence && flat<typename T::value_type> &&
    std::default_initializable<typename T::value_type> && requires(T& all) { all.data(); };

/// A T for reading into.
template <has_blank T>
T blank() {
  if constexpr (std::default_initializable<T>) {
    return T{};
  } else {
    return std::bit_cast<T>(std::array<char, sizeof(T)>{});
  }
}

}  // namespace lookback::detail
