#pragma once

#include <array>
#include <charconv>
#include <exception>
#include <string>
#include <string_view>
#include <type_traits>

#include "lookback/error.hpp"

namespace lookback::detail {

[[gnu::noinline]] inline void append_text(std::string& text, std::string_view part) { text += part; }

/// Numbers and ids take the shortest form that reads back exactly, whatever the locale.
template <class Number>
requires std::is_arithmetic_v<Number> || std::is_enum_v<Number>
[[gnu::noinline]] void append_text(std::string& text, Number number) {
  if constexpr (std::is_enum_v<Number>) {
    append_text(text, static_cast<std::underlying_type_t<Number>>(number));
  } else if constexpr (std::is_same_v<Number, bool>) {
    text += number ? '1' : '0';
  } else {
    std::array<char, 64> digits{};
    text.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr);
  }
}

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  (append_text(text, parts), ...);
  return text;
}

/// Out of line and by value, so that a check costs its caller one compare.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Parts... parts) {
  throw error{concat(parts...)};
}

/// The message of the exception being handled. It is never empty.
[[gnu::noinline]] inline std::string current_message() {
  try {
    throw;
  } catch (const std::exception& thrown) {
    return *thrown.what() == 0 ? "an exception without a message" : thrown.what();
  } catch (...) {
    return "an exception that is not a std::exception";
  }
}

/// Runs local work and returns the message of what it threw, which is never empty, or else "".
std::string attempt(auto&& work) {
  try {
    work();
    return {};
  } catch (...) {
    return current_message();
  }
}

}  // namespace lookback::detail
