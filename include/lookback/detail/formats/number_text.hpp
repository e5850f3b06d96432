#pragma once

#include <charconv>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

// Numbers as data files spell them, whatever the locale.
namespace lookback::detail {

/// The value of a text that is all digits.
inline std::optional<std::uint64_t> parse_digits(std::string_view text) {
  std::uint64_t value = 0;
  const auto [stop, fault] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (fault != std::errc{} || stop != text.data() + text.size()) return std::nullopt;
  return value;
}

/// The number `digits` * 10^`exponent`, to 19 digits. Unlike a double, it shows how many digits were written.
struct decimal {
  std::uint64_t digits = 0;
  std::int64_t exponent = 0;
  bool negative = false;

  double magnitude() const {
    const auto value = static_cast<double>(digits);
    if (digits == 0 || exponent == 0) return value;
    const double scale = std::pow(10.0, std::abs(static_cast<double>(exponent)));
    return exponent < 0 ? value / scale : value * scale;
  }
};

/// Removes a leading sign, and says whether it was a minus.
inline bool take_sign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

/// Reads numbers such as -12, 0.5, 0,5 and 1e+05. Not every standard library has `std::from_chars` for these.
inline std::optional<decimal> parse_decimal(std::string_view text) {
  constexpr std::uint64_t full = 1'000'000'000'000'000'000;  // one more digit might not fit
  decimal number{.negative = take_sign(text)};
  bool has_digit = false;
  bool in_fraction = false;
  for (; !text.empty(); text.remove_prefix(1)) {
    if (const char letter = text.front(); letter >= '0' && letter <= '9') {
      has_digit = true;
      if (in_fraction) --number.exponent;
      if (number.digits < full) {
        number.digits = 10 * number.digits + static_cast<std::uint64_t>(letter - '0');
      } else {
        ++number.exponent;
      }
    } else if ((letter == '.' || letter == ',') && !in_fraction) {
      in_fraction = true;
    } else {
      break;
    }
  }
  if (!has_digit) return std::nullopt;
  if (text.empty()) return number;
  if (text.front() != 'e' && text.front() != 'E') return std::nullopt;
  text.remove_prefix(1);
  const std::int64_t sign = take_sign(text) ? -1 : 1;
  const auto power = parse_digits(text);
  if (!power || *power > 9999) return std::nullopt;  // far beyond any double, and safe from overflow
  number.exponent += sign * static_cast<std::int64_t>(*power);
  return number;
}

/// Whether `mark` may group thousands, as in 1,250, and not begin a fraction.
inline bool may_group_thousands(std::string_view text, char mark) {
  return text.size() > 4 && text.size() < 8 && text[text.size() - 4] == mark && text.front() != '0';
}

/// A whole number that was written from a floating-point one, such as 7.0, NumPy's 7.000e+00 or R's 1e+05.
/// Empty if it may have been rounded on the way, since two ids could then have become one.
inline std::optional<std::uint64_t> parse_whole_float(std::string_view text) {
  auto number = parse_decimal(text);
  if (!number || number->negative || may_group_thousands(text, '.') || text.find(',') != text.npos)
    return std::nullopt;
  // A spreadsheet shortens a long id to 1.23E+11, and printf's %g to 1.23457e+11.
  if (number->exponent > 0 && (text.find('E') != text.npos || number->digits >= 100'000)) return std::nullopt;
  for (; number->exponent < 0 && number->digits % 10 == 0; ++number->exponent) number->digits /= 10;
  if (number->exponent < 0 || number->magnitude() >= 0x1p53) return std::nullopt;
  return static_cast<std::uint64_t>(number->magnitude());
}

/// A whole number below 2^63.
inline std::optional<std::uint64_t> parse_node_number(std::string_view text) {
  const auto plain = parse_digits(text);
  return plain && *plain >> 63 == 0 ? plain : parse_whole_float(text);
}

/// A magnitude as the weight of an edge, if it fits.
inline std::optional<float> as_weight(double magnitude) {
  if (magnitude > std::numeric_limits<float>::max()) return std::nullopt;
  return static_cast<float>(magnitude);
}

}  // namespace lookback::detail
