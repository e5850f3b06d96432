#pragma once

#include <compare>
#include <cstdint>
#include <limits>

#include "lookback/model/time.hpp"

namespace lookback {

/// Orders events of one time and depth: lower goes first. From -2000 to 2000; the default is 0.
enum class priority : int {};

namespace detail {

// Priority takes 12 bits of a word and depth the other 20. These are the round numbers that fit.
inline constexpr int greatest_priority = 2000;
inline constexpr std::uint32_t greatest_depth = 1'000'000;

/// Depth and priority, packed into one word that compares as the pair does. The lowest priority belongs to
/// wake-ups, which so precede the ordinary events of their depth.
class tiebreak {
 public:
  tiebreak() = default;
  constexpr tiebreak(std::uint32_t depth, int priority)
      : word_{depth << priority_bits | static_cast<std::uint32_t>(priority + priority_offset)} {}

  static constexpr tiebreak first(std::uint32_t depth = 0) { return {depth, -priority_offset}; }
  static constexpr tiebreak last() { return {(1U << (32 - priority_bits)) - 1, priority_offset - 1}; }

  constexpr std::uint32_t depth() const { return word_ >> priority_bits; }
  constexpr int priority() const { return static_cast<int>(word_ % (1U << priority_bits)) - priority_offset; }
  constexpr std::uint32_t word() const { return word_; }

  constexpr auto operator<=>(const tiebreak&) const = default;

 private:
  static constexpr int priority_bits = 12;
  static constexpr int priority_offset = 1 << (priority_bits - 1);

  std::uint32_t word_;
};

/// Refuses a depth that only an endless loop would reach.
inline std::uint32_t checked_depth(std::uint32_t depth) {
  if (depth > greatest_depth) {
    fail("a chain of zero-delay events has passed the limit of ", greatest_depth,
         ": the model is probably in an endless loop; give it a delay, or let wake() clear or advance its "
         "timer");
  }
  return depth;
}

inline int checked_priority(priority order) {
  const int value = static_cast<int>(order);
  if (value < -greatest_priority || value > greatest_priority)
    fail("the priority ", value, " is outside the range ", -greatest_priority, " to ", greatest_priority);
  return value;
}

/// An event's place in the total order (time, depth, priority, order). Nothing in it depends on ranks.
template <time_type Time>
struct key {
  Time time;
  tiebreak tie;
  std::uint64_t order;  ///< see `link_order`

  /// Before, and after, every event of the given time.
  static constexpr key before(Time time) { return {time, tiebreak::first(), 0}; }
  static constexpr key after(Time time) {
    return {time, tiebreak::last(), std::numeric_limits<std::uint64_t>::max()};
  }

  /// The boundary between this key's depth and the next. Every event of this time and depth is before it, and
  /// nothing that they send is.
  constexpr key next_depth() const { return {time, tiebreak::first(tie.depth() + 1), 0}; }

  /// The least key of an empty set.
  static constexpr key none() { return after(forever<Time>); }

  constexpr auto operator<=>(const key&) const = default;

  /// The same as the above gives, but small enough to be inlined.
  constexpr bool operator<(const key& other) const {
    if (time != other.time) return time < other.time;
    return tie != other.tie ? tie.word() < other.tie.word() : order < other.order;
  }

  /// Calls `transfer(field)`, which may read or write it, for each field as checkpoints hold it.
  void transfer_fields(auto&& transfer) {
    std::uint32_t depth = tie.depth();
    std::int32_t priority = tie.priority();
    transfer(time);
    transfer(depth);
    transfer(priority);
    transfer(order);
    tie = {depth, priority};
  }
};

}  // namespace detail

/// What `ctx.key()` returns. A model may store and compare keys.
template <time_type Time = double>
using event_key = detail::key<Time>;

}  // namespace lookback
