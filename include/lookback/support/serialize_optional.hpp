#pragma once

#include <boost/version.hpp>
#include <optional>

// Timers make std::optional common in states. Boost.Serialization knows it from 1.84 on; this writes the same
// bytes with older ones.
#if BOOST_VERSION >= 108400
#include <boost/serialization/optional.hpp>
#else
#include <boost/serialization/version.hpp>

namespace boost::serialization {

template <class Archive, class T>
void serialize(Archive& archive, std::optional<T>& value, unsigned /*version*/) {
  bool engaged = value.has_value();
  archive& engaged;
  if (!engaged) return value.reset();
  if (!value) value.emplace();
  archive&* value;
}

template <class T>
struct version<std::optional<T>> : mpl::int_<1> {};

}  // namespace boost::serialization
#endif
