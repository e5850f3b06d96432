#pragma once

#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

#include "lookback/detail/support/fail.hpp"

namespace lookback {

/// Simulated time: `double`, `float`, or an integer of 32 or 64 bits. It starts at zero.
template <class Time>
concept time_type = std::is_arithmetic_v<Time> && (sizeof(Time) == 4 || sizeof(Time) == 8);

/// Later than every time: an end that is never reached, or a window without bound.
template <time_type Time = double>
inline constexpr Time forever =
    std::floating_point<Time> ? std::numeric_limits<Time>::infinity() : std::numeric_limits<Time>::max();

namespace detail {

/// No later than any time.
template <time_type Time>
inline constexpr Time long_ago =
    std::floating_point<Time> ? -forever<Time> : std::numeric_limits<Time>::lowest();

/// time + span, or `forever` if that does not fit. The span is not negative.
template <time_type Time>
constexpr Time later_by(Time time, Time span) {
  if constexpr (std::integral<Time>) {
    if (time > forever<Time> - span) return forever<Time>;
  }
  return time + span;
}

/// time - span, or `long_ago` if that does not fit. The span is not negative.
template <time_type Time>
constexpr Time earlier_by(Time time, Time span) {
  if (span == forever<Time>) return long_ago<Time>;
  if constexpr (std::integral<Time>) {
    if (time < long_ago<Time> + span) return long_ago<Time>;
  }
  return time - span;
}

/// The earliest time at which an event that is sent at `now` may reach another process. It allows for a few
/// roundings in how the model has computed that time, and never decreases as `now` grows.
template <time_type Time>
constexpr Time earliest_arrival(Time now, Time lookahead) {
  constexpr Time allowance = 4 * std::numeric_limits<Time>::epsilon();  // 0 for integers
  return later_by(now, lookahead) * (1 - allowance);
}

/// The least time that is later than `time`.
template <time_type Time>
Time just_after(Time time) {
  if constexpr (std::integral<Time>) {
    return later_by<Time>(time, 1);
  } else {
    return std::nextafter(time, forever<Time>);
  }
}

/// The greatest time that is earlier than `time`, or 0.
template <time_type Time>
Time just_before(Time time) {
  if constexpr (std::integral<Time>) {
    return time > 0 ? time - 1 : time;
  } else {
    return std::nextafter(time, Time{});
  }
}

/// The least multiple of a positive interval that is later than `time`.
template <time_type Time>
Time next_multiple(Time time, Time interval) {
  if constexpr (std::integral<Time>) {
    return later_by<Time>(time - time % interval, interval);
  } else {
    // The division and the product both round, so the multiple may be any of the next three.
    const Time steps = std::floor(time / interval);
    for (const Time more : {Time{0}, Time{1}, Time{2}}) {
      if (const Time multiple = (steps + more) * interval; multiple > time) return multiple;
    }
    return just_after(time);
  }
}

template <class T>
concept arithmetic = std::is_arithmetic_v<T>;

/// Converts a number that a model gave as a time or a span. Throws if it is negative, not a number, or too
/// large for an integer Time. `role` is what the message calls it.
template <time_type Time, arithmetic Number>
Time checked_time(Number number, const char* role) {
  static_assert(
      std::floating_point<Time> || std::integral<Number>,
      "lookback: with integer time, delays, times and windows must be integers: round them yourself");
  if (!(number >= 0))
    fail("the ", role, " ", number, " is negative or not a number: it must be zero or more");
  if constexpr (std::integral<Time> && std::integral<Number>) {
    if (!std::in_range<Time>(number))
      fail("the ", role, " ", number, " overflows the time type: use a wider one");
  }
  return static_cast<Time>(number);
}

template <time_type Time>
using bits_type = std::conditional_t<sizeof(Time) == 8, std::uint64_t, std::uint32_t>;

template <time_type Time>
constexpr std::uint64_t bits_of(Time time) {
  return std::bit_cast<bits_type<Time>>(time);
}

/// As `ordered_bits`, but cheaper, for a time that is not negative.
template <time_type Time>
constexpr std::uint64_t magnitude_bits(Time time) {
  if constexpr (std::floating_point<Time>) {
    return std::bit_cast<std::uint64_t>(static_cast<double>(time)) << 1 >> 1;  // -0 becomes +0
  } else {
    return static_cast<std::uint64_t>(time);
  }
}

/// Maps times to words in the same order. Floating-point times come out on a roughly logarithmic scale.
template <time_type Time>
constexpr std::uint64_t ordered_bits(Time time) {
  constexpr std::uint64_t sign = std::uint64_t{1} << 63;
  if constexpr (std::floating_point<Time>) {
    const auto bits = std::bit_cast<std::int64_t>(static_cast<double>(time) + 0.0);  // -0 becomes +0
    // Flips every bit of a negative number, and only the sign of others.
    return static_cast<std::uint64_t>(bits) ^ (static_cast<std::uint64_t>(bits >> 63) | sign);
  } else if constexpr (std::is_signed_v<Time>) {
    return static_cast<std::uint64_t>(time) ^ sign;
  } else {
    return time;
  }
}

}  // namespace detail
}  // namespace lookback
