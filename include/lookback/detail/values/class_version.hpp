#pragma once

#include <boost/archive/binary_iarchive.hpp>
#include <boost/core/demangle.hpp>
#include <boost/serialization/serialization.hpp>
#include <boost/serialization/version.hpp>
#include <concepts>
#include <typeinfo>

#include "lookback/detail/support/fail.hpp"

namespace lookback {

/// The oldest `BOOST_CLASS_VERSION` of T that a checkpoint may hold. Specialize it for a class whose
/// `serialize` looks at its version argument and reads the older forms.
template <class T>
inline constexpr unsigned oldest_readable_version = boost::serialization::version<T>::value;

namespace detail {

/// Marks the library's own archives, since a host's may read any version that it likes.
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

}  // namespace detail
}  // namespace lookback

// Boost loads every class, however deeply nested, by an unqualified call of `serialize` with a
// `version_type`. An overload that takes this type exactly is preferred to those that take `unsigned`, so it
// sees each stored version before the class does.
namespace boost::serialization {

/// Is declared here so that a call with it finds the same overloads as one with `version_type`.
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
