#pragma once

#include <boost/archive/binary_iarchive.hpp>
#include <boost/core/demangle.hpp>
#include <boost/serialization/serialization.hpp>
#include <boost/serialization/version.hpp>
#include <concepts>
#include <typeinfo>

#include "lookback/detail/support/fail.hpp"
#include "lookback/model/class_version.hpp"

namespace lookback::detail {

/// An archive flag, well above Boost's own, that marks this library's archives. Those that the user's program
/// makes for itself are not checked.
inline constexpr unsigned checks_class_versions = boost::archive::flags_last << 8;

[[noreturn, gnu::cold]] inline void refuse_class_version(const std::type_info& type, unsigned stored,
                                                         unsigned current) {
  const std::string name = boost::core::demangle(type.name());
  fail("the checkpoint holds version ", stored, " of ", name, ", but this program has version ", current,
       ": resume with the program that saved it",
       stored > current ? ""
                        : concat(", or make serialize read that version and set "
                                 "lookback::oldest_readable_version<",
                                 name, "> to ", stored));
}

}  // namespace lookback::detail

// Boost loads every class, however deeply nested, by an unqualified call of `serialize` with a
// `version_type`. An overload that takes this type exactly is preferred to those that take `unsigned`, so it
// sees each stored version before the class does.
namespace boost::serialization {

/// A version that has been checked, with which the call is repeated. It is in Boost's namespace so that
/// argument-dependent lookup finds the same overloads as for `version_type`.
struct lookback_checked_version {
  unsigned value;

  operator unsigned() const { return value; }  // NOLINT(google-explicit-constructor)
};

template <std::same_as<archive::binary_iarchive> Archive, class T, std::same_as<version_type> Version>
void serialize(Archive& archive, T& value, Version stored_version) {
  constexpr unsigned current = version<T>::value;
  const unsigned stored = stored_version;
  if ((stored < lookback::oldest_readable_version<T> || stored > current) &&
      (archive.get_flags() & lookback::detail::checks_class_versions) != 0) {
    lookback::detail::refuse_class_version(typeid(T), stored, current);
  }
  serialize(archive, value, lookback_checked_version{stored});
}

}  // namespace boost::serialization
