#pragma once

#include <boost/serialization/nvp.hpp>
#include <boost/serialization/version.hpp>
#include <boost/version.hpp>
#include <optional>
#include <type_traits>

#if BOOST_VERSION >= 108400
#include <boost/serialization/optional.hpp>
#endif

// States often hold a std::optional, such as the time of a timer. Boost.Serialization knows it from 1.84 on,
// but loads into a new value, which resets the members that the value's `serialize` leaves out, and does not
// compile beside Boost's own shared_ptr.hpp. This writes the same bytes, and its constraint makes it
// preferred to Boost's.
namespace boost::serialization {

template <class Archive, class T>
  requires std::is_object_v<T>
void serialize(Archive& archive, std::optional<T>& value, unsigned /*version*/) {
  bool engaged = value.has_value();
  archive& make_nvp("initialized", engaged);
  if (!engaged) return value.reset();
  if (!value) value.emplace();
  archive& make_nvp("value", *value);
}

#if BOOST_VERSION < 108400
template <class T>
struct version<std::optional<T>> : mpl::int_<1> {};
#endif

}  // namespace boost::serialization
