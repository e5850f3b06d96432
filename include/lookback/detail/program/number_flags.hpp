#pragma once

#include <CLI/CLI.hpp>
#include <cmath>
#include <concepts>
#include <limits>
#include <string>
#include <type_traits>

#include "lookback/detail/support/fail.hpp"

// CLI11 lets numbers wrap around, NaN through, and a leading zero mean octal. These rewrite a flag's text
// first.
namespace lookback::detail {

template <class T>
concept number = std::is_arithmetic_v<T> && !std::same_as<T, bool> && !std::same_as<T, char>;

/// The one way to write the T that the text stands for.
template <number T>
std::string canonical_number(const std::string& text) {
  using range = std::numeric_limits<T>;
  long double given = 0;
  if (!CLI::detail::lexical_cast(text, given) || std::isnan(given))
    throw CLI::ValidationError{text + " is not a number"};
  if (!(range::has_infinity && std::isinf(given)) && (given < range::lowest() || given > range::max()))
    throw CLI::ValidationError{concat(text, " is not between ", range::lowest(), " and ", range::max())};
  if (std::integral<T> && given != std::trunc(given))
    throw CLI::ValidationError{text + " is not a whole number"};
  return concat(static_cast<T>(given));
}

/// For a number with a unit, such as "010MB", which `canonical_number` cannot read.
inline std::string without_leading_zeros(std::string text) {
  while (text.size() > 1 && text[0] == '0' && text[1] >= '0' && text[1] <= '9') text.erase(0, 1);
  return text;
}

}  // namespace lookback::detail
