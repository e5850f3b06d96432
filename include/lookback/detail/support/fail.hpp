#pragma once

#include <array>
#include <charconv>
#include <cstdint>
#include <exception>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>

#include "lookback/error.hpp"

// Messages and errors. Every program compiles dozens of them, so all but the listing of their parts is code
// that they share.
namespace lookback::detail {

[[gnu::noinline]] inline void append_text(std::string& text, std::string_view part) { text += part; }

template <class Number>
[[gnu::noinline]] void append_digits(std::string& text, Number number) {
  std::array<char, 64> digits{};  // the longest, a long double, takes under 50
  const char* end = std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr;
  append_text(text, {digits.data(), static_cast<std::size_t>(end - digits.data())});
}

/// Numbers and ids take the shortest form that reads back exactly, whatever the locale.
template <class Number>
  requires std::is_arithmetic_v<Number> || std::is_enum_v<Number>
void append_text(std::string& text, Number number) {
  if constexpr (std::is_enum_v<Number>) {
    append_text(text, static_cast<std::underlying_type_t<Number>>(number));
  } else if constexpr (std::is_integral_v<Number> && sizeof(Number) <= sizeof(std::uint64_t)) {
    append_digits<std::conditional_t<std::is_signed_v<Number>, std::int64_t, std::uint64_t>>(text, number);
  } else {
    append_digits(text, number);
  }
}

/// Refers to a text, a number or an id of any type, for the length of a call.
class text_part {
 public:
  explicit text_part(const char* text) : value_{text}, append_{append_literal} {}

  template <class T>
  explicit text_part(const T& part) : value_{&part}, append_{append<T>} {}

  void append_to(std::string& text) const { append_(text, value_); }

 private:
  static void append_literal(std::string& to, const void* text) {
    append_text(to, static_cast<const char*>(text));
  }

  template <class T>
  static void append(std::string& to, const void* part) {
    append_text(to, *static_cast<const T*>(part));
  }

  const void* value_;
  void (*append_)(std::string&, const void*);
};

[[gnu::noinline]] inline std::string joined(std::initializer_list<text_part> parts) {
  std::string text;
  for (const text_part& part : parts) part.append_to(text);
  return text;
}

[[noreturn, gnu::cold, gnu::noinline]] inline void throw_joined(std::initializer_list<text_part> parts) {
  throw error{joined(parts)};
}

/// Texts, numbers and ids, one after the other.
template <class... Parts>
std::string concat(const Parts&... parts) {
  return joined({text_part{parts}...});
}

/// Throws an `error` whose message is `concat(parts...)`. It is out of line and takes its parts by value, so
/// that they can stay in the caller's registers, and a check that passes costs one comparison.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Parts... parts) {
  throw_joined({text_part{parts}...});
}

/// The message of the exception being handled. It is never empty.
[[gnu::cold, gnu::noinline]] inline std::string current_message() {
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
