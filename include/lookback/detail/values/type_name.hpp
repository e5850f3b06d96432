#pragma once

#include <boost/core/demangle.hpp>
#include <string>
#include <typeinfo>

namespace lookback::detail {

[[gnu::noinline]] inline std::string type_name(const std::type_info& type) {
  return boost::core::demangle(type.name());
}

template <class T>
std::string type_name() {
  return type_name(typeid(T));
}

}  // namespace lookback::detail
