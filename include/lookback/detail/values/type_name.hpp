#pragma once

#include <boost/core/demangle.hpp>
#include <string>
#include <typeinfo>

namespace lookback::detail {

template <class T>
std::string type_name() {
  return boost::core::demangle(typeid(T).name());
}

}  // namespace lookback::detail
