#pragma once

#include <concepts>
#include <cstdint>
#include <iterator>
#include <map>
#include <optional>
#include <tuple>
#include <utility>

#include "lookback/detail/values/serialization.hpp"
#include "lookback/model/key.hpp"

namespace lookback {
namespace detail {
struct timer_access;
}

/// Any number of timers, each known by a key. A process that has them as its member `timers` gets
/// `wake(key, ctx)` when one is due. They are a value in the state, and are rolled back and saved with it.
///
/// Timers of one time and priority fire in the order of setting. Each call takes logarithmic time.
template <std::totally_ordered Key, time_type Time = double>
class timers {
 public:
  using key_type = Key;
  using time = Time;

  /// Sets a timer, or moves the one with this key. It precedes the events of its time; if that is `now()`, it
  /// follows the present event, as a send with no delay would.
  void set(const Key& key, detail::arithmetic auto when) {
    put(key, when, detail::tiebreak::first().priority());
  }

  /// The same, but the timer takes its place among the events of its time by priority. So one with
  /// `priority{1}` can still be cancelled by an ordinary event of that time.
  void set(const Key& key, detail::arithmetic auto when, priority order) {
    put(key, when, detail::checked_priority(order));
  }

  /// Returns whether there was such a timer.
  bool cancel(const Key& key) {
    require_in_order();
    const auto found = places_.find(key);
    if (found == places_.end()) return false;
    keys_.erase(found->second);
    places_.erase(found);
    return true;
  }

  void clear() {
    require_in_order();
    places_.clear();
    keys_.clear();
  }

  /// When a timer is due, if it is set.
  std::optional<Time> due(const Key& key) const {
    const auto found = places_.find(key);
    return found == places_.end() ? std::nullopt : std::optional{found->second.time};
  }

  /// Cancels the next timer if it is due now, and gives its key: for a `wake` that handles several at once.
  std::optional<Key> take_due() {
    require_in_order();
    return keys_.empty() || keys_.begin()->first.time > present_.now ? std::nullopt
                                                                     : std::optional{take_first()};
  }

  bool contains(const Key& key) const { return places_.contains(key); }
  std::size_t size() const { return places_.size(); }
  bool empty() const { return places_.empty(); }

  bool operator==(const timers& other) const { return keys_ == other.keys_; }

 private:
  friend struct detail::member_access;
  friend struct detail::timer_access;
  friend class boost::serialization::access;

  struct place {
    Time time;
    std::uint32_t depth;
    std::int32_t priority;
    std::uint64_t serial;  ///< counts up among those that tie so far

    auto operator<=>(const place&) const = default;
  };

  /// The event being handled, which the engine gives before each handler. It is no part of the value, so
  /// assigning other timers leaves it.
  struct present_event {
    Time now{};
    std::uint32_t next_depth = 0;
    bool has_window = false;

    present_event() = default;
    present_event(const present_event&) = default;
    present_event& operator=(const present_event& /*other*/) noexcept { return *this; }
  };

  static auto members(auto& self) { return std::tie(self.places_, self.keys_); }

  void put(const Key& key, auto when, int priority) {
    require_in_order();
    const Time at = detail::checked_time<Time>(when, "timer's time") + Time{};  // -0 becomes +0
    if (at < present_.now)
      detail::fail("a timer is set for the past time ", at, ": set it for now() or later");
    place made{at, at == present_.now ? present_.next_depth : 0, priority, ~std::uint64_t{}};
    const auto [own, added] = places_.try_emplace(key);
    if (!added) keys_.erase(own->second);
    const auto after = keys_.upper_bound(made);
    made.serial = 0;
    if (after != keys_.begin() && std::prev(after)->first >= made)
      made.serial = std::prev(after)->first.serial + 1;
    keys_.emplace_hint(after, made, key);
    own->second = made;
  }

  Key take_first() {
    auto first = keys_.extract(keys_.begin());
    places_.erase(first.mapped());
    return std::move(first.mapped());
  }

  void require_in_order() const {
    if (present_.has_window)
      detail::fail("an event with a window changes a timer, but their order matters: remove the window");
  }

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    std::uint64_t count = places_.size();
    archive & count;
    if constexpr (Archive::is_loading::value) *this = {};
    for (auto saved = places_.begin(); count > 0; --count) {
      std::pair<Key, place> each{};
      if constexpr (!Archive::is_loading::value) each = *saved++;
      archive & each.first & each.second.time & each.second.depth & each.second.priority & each.second.serial;
      if constexpr (Archive::is_loading::value) keys_.emplace(places_.insert(each).first->second, each.first);
    }
  }

  std::map<Key, place> places_;
  std::map<place, Key> keys_;

  present_event present_;
};

namespace detail {

/// How the engine reaches a process's timers.
struct timer_access {
  template <class Timers>
  static void begin_event(Timers& own, const key<typename Timers::time>& at, bool has_window) {
    own.present_.now = at.time;
    own.present_.next_depth = at.tie.depth() + 1;
    own.present_.has_window = has_window;
  }

  /// The place of the next timer, or null.
  static const auto* first(const auto& own) {
    return own.keys_.empty() ? nullptr : &own.keys_.begin()->first;
  }
  static auto take_first(auto& own) { return own.take_first(); }
};

template <class T>
inline constexpr bool is_timers = false;
template <class Key, class Time>
inline constexpr bool is_timers<timers<Key, Time>> = true;

}  // namespace detail
}  // namespace lookback
