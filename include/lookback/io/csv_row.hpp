#pragma once

#include <string>
#include <string_view>
#include <type_traits>

#include "lookback/detail/support/fail.hpp"

namespace lookback {
namespace detail {

/// Quotes as RFC 4180 asks. Text that a spreadsheet would run as a formula gets an apostrophe before it.
inline void append_field(std::string& row, std::string_view text) {
  const bool formula =
      !text.empty() && std::string_view{"=+-@\t\r"}.find(text.front()) != std::string_view::npos;
  if (!formula && text.find_first_of(",;\"\r\n") == std::string_view::npos) return append_text(row, text);
  row += formula ? "\"'" : "\"";
  for (const char letter : text) row.append(letter == '"' ? 2 : 1, letter);
  row += '"';
}

template <class Number>
  requires std::is_arithmetic_v<Number> || std::is_enum_v<Number>
void append_field(std::string& row, Number number) {
  if constexpr (std::is_same_v<Number, char>) {
    append_field(row, std::string_view{&number, 1});
  } else {
    append_text(row, number);
  }
}

}  // namespace detail

/// Appends a line of comma-separated numbers, ids and text. Numbers read back exactly.
template <class First, class... Rest>
void append_csv_row(std::string& text, const First& first, const Rest&... rest) {
  detail::append_field(text, first);
  ((text += ',', detail::append_field(text, rest)), ...);
  text += '\n';
}

}  // namespace lookback
