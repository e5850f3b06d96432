#pragma once

#include "lookback/detail/values/comparison.hpp"

namespace lookback::detail {

/// A `serialize` is not enough to compare by, since it does not show what it omits.
template <class T>
void require_comparable() {
  if constexpr (!comparable<T>) {
    fail("the check mode cannot compare ", type_name<T>(), locate<T, incomparable_part>(),
         ": make it a plain struct, or give it or a struct that holds it an operator==, such as "
         "`bool operator==(const T&) const = default;`");
  }
}

}  // namespace lookback::detail
