#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

#include "lookback/detail/values/serialization.hpp"
#include "lookback/detail/values/type_name.hpp"

// A model's values as checkpoints hold them: each on its own, with an archive of its own if it needs one.

namespace lookback::detail {

/// A type that has given up its `serialize` keeps it as `load_format_1(archive, value)`, to open old
/// checkpoints.
template <class T>
concept loads_format_1 =
    requires(boost::archive::binary_iarchive& archive, T& value) { load_format_1(archive, value); };

struct part_unknown_to_boost {
  template <class T>
  static constexpr finding at() {
    if constexpr (archived<T> || loads_format_1<T> || form_of<T> == form::scalar)
      return finding::clear;
    else
      return has_serialize<T> && !lists_members<T> && form_of<T> != form::owner && form_of<T> != form::opaque
                 ? finding::look_inside
                 : finding::found;
  }
};

/// Format 1 holds a value as one Boost archive if Boost could write it, and else as its bytes.
template <class T>
concept archived_in_format_1 = form_of<T> != form::scalar && !contains<T, part_unknown_to_boost>::value;

/// The structure of a T as text, with the names of members: "{jobs:[{size:f8}],served:u8}". A type with a
/// `serialize` is only named, since it answers for its own versions. `Outer` are the types that enclose T.
template <class T, class... Outer>
std::string shape_of() {
  using bare = std::remove_cv_t<T>;
  constexpr form is = form_of<T>;
  if constexpr (archived<T> || (std::same_as<bare, Outer> || ...)) {
    return "*";
  } else if constexpr (is == form::scalar) {
    return concat(std::is_floating_point_v<T> ? "f" : std::is_signed_v<T> ? "i" : "u", sizeof(T));
  } else if constexpr (is == form::opaque || is == form::constant) {
    return is == form::constant ? "constant" : concat("bytes", sizeof(T));
  } else {
    std::string parts;
    mp::mp_for_each<mp::mp_iota<mp::mp_size<parts_of<T>>>>([&](auto index) {
      if (index > 0) parts += is == form::variant ? '|' : ',';
      if constexpr (is == form::aggregate && !lists_members<bare>)
        parts += concat(member_names<bare>[index], ":");
      parts += shape_of<mp::mp_at<parts_of<T>, decltype(index)>, bare, Outer...>();
    });
    if constexpr (is == form::array)
      return concat("[", parts, " x ", sizeof(T) / sizeof(mp::mp_front<parts_of<T>>), "]");
    if (is == form::optional || is == form::owner) return parts + '?';
    if (is == form::aggregate || is == form::tuple || is == form::variant) return concat("{", parts, "}");
    return concat(hashed_container<bare> ? "#[" : "[", parts, "]");
  }
}

/// Describes a T in a checkpoint of the given format, which is refused if the description differs from the
/// program's.
template <class T>
std::string stored_form(std::uint32_t format) {
  const std::string size = concat(" (", sizeof(T), " bytes)");
  if (format == 1)
    return type_name<T>() + (archived_in_format_1<T> ? ""
                             : plain_data<T>         ? size
                                                     : " (without serialize or load_format_1)");
  if (form_of<T> == form::scalar) return type_name<T>() + size;
  return archived<T> ? type_name<T>() : concat(type_name<T>(), " ", shape_of<T>(), flat<T> ? size : "");
}

/// Loads all that is left to read over a value.
template <storable T>
void load_rest(reader& in, T& value, std::uint32_t format) {
  if (format > 1) {
    in.load(value);
  } else if constexpr (archived_in_format_1<T>) {
    in.deserialize(value);
  } else if constexpr (plain_data<T>) {
    std::memcpy(static_cast<void*>(&value), in.read_bytes(sizeof(T)).data(), sizeof(T));
  }
  if (!in.done()) fail("a value reads less than it wrote: make its save and load agree");
}

}  // namespace lookback::detail

namespace boost::serialization {

template <lookback::detail::loads_format_1 T>
void serialize(boost::archive::binary_iarchive& archive, T& value, unsigned /*version*/) {
  load_format_1(archive, value);
}

}  // namespace boost::serialization
