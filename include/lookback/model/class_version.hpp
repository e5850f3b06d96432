#pragma once

#include <boost/serialization/version.hpp>

namespace lookback {

/// The oldest `BOOST_CLASS_VERSION` of T that a checkpoint may hold. Specialize it for a class whose
/// `serialize` looks at its version argument and reads the older forms.
template <class T>
inline constexpr unsigned oldest_readable_version = boost::serialization::version<T>::value;

}  // namespace lookback
