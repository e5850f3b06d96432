#pragma once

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

// Which types can travel between ranks, and by which means.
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
}
|| (std::is_class_v<T> && !std::is_final_v<T> && !requires { &with_named_serialize<T>::serialize; });

}  // namespace probe

/// Boost.Serialization knows how to write a T.
template <class T>
concept has_serialize =
    probe::member_serialize<T> || probe::free_serialize<T> || std::same_as<T, std::string>;

/// The greatest `sizeof` of a value that travels between ranks. Several copies of it may be on the stack.
inline constexpr std::size_t largest_value = std::size_t{1} << 18;

/// A T can travel between ranks.
template <class T>
concept transferable = raw_copyable<T> ||(has_serialize<T>&& std::default_initializable<T>);

template <class T>
concept plain_element =
    raw_copyable<T> && std::default_initializable<T> && !has_serialize<T> && !std::same_as<T, bool>;

/// A string, or a vector of plain elements, which travels as one block of bytes.
template <class T>
concept flat_sequence = std::same_as<T, std::string> ||
    (std::same_as<T, std::vector<typename T::value_type>>&& plain_element<typename T::value_type>);

}  // namespace lookback::detail
