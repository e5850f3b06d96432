#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "lookback/detail/values/comparison.hpp"
#include "lookback/detail/values/serialization.hpp"
#include "lookback/model/key.hpp"

namespace lookback {

/// The default fold of a timeline: the later value replaces the earlier.
struct keep_latest {
  template <class Value>
  Value operator()(const Value& /*earlier*/, const Value& later) const {
    return later;
  }
};

/// A value with a past, for handlers that read it as of their look-back time.
///
/// Entries are folded in key order, whatever order they were recorded in, so `Fold` need not commute.
/// Entries that no event can still tell apart are folded away.
template <class Value, class Fold = keep_latest, time_type Time = double>
class timeline {
 public:
  timeline() = default;

  /// `widest_window` is the widest window of any event that reads this timeline.
  explicit timeline(Time widest_window, Value initial = {})
      : widest_window_{detail::checked_time<Time>(widest_window, "window")}, base_{std::move(initial)} {}

  /// Adds an entry at the time of the event being handled.
  void record(const auto& ctx, Value value) {
    forget_for(ctx);
    const event_key<Time> key = ctx.key();
    if (folded_ > forgotten_ && key < entries_[folded_ - 1].key) {
      detail::fail("a timeline is written at time ", key.time, " after it was read past that time");
    }
    auto place = entries_.end();
    while (place != entries_.begin() && key < place[-1].key) --place;
    entries_.insert(place, {key, std::move(value)});
  }

  /// The fold of the entries with times up to and including the event's look-back time.
  Value read(const auto& ctx) {
    const Time as_of = ctx.lookback_time();
    if (as_of < detail::earlier_by(ctx.now(), widest_window_)) {
      detail::fail("a timeline made for windows up to ", widest_window_, " is read as of ", as_of,
                   ": construct it with the widest window");
    }
    forget_for(ctx);
    const event_key<Time> last = last_as_of(as_of, ctx);
    fold_until(last);
    std::size_t end = folded_;
    while (end > forgotten_ && last < entries_[end - 1].key) --end;
    return fold_before(end);
  }

  /// The number of entries held.
  std::size_t size() const { return entries_.size() - forgotten_; }

  bool operator==(const timeline& other) const {
    return detail::equivalent(base_, other.base_) &&
           std::ranges::equal(held(), other.held(), detail::equivalent<entry>);
  }

 private:
  // The library reaches the members itself. A `serialize` of the model's reaches them through these below.
  friend struct detail::member_access;
  friend class boost::serialization::access;

  static auto members(auto& self) {
    return std::tie(self.widest_window_, self.base_, self.entries_, self.forgotten_, self.folded_);
  }

  struct entry {
    entry() = default;
    entry(const event_key<Time>& at, Value given) : key{at}, value{std::move(given)} {}

    static auto members(auto& self) { return std::tie(self.key, self.value); }

    event_key<Time> key{};
    Value value{};

    template <class Archive>
    void serialize(Archive& archive, unsigned /*version*/) {
      key.transfer_fields([&](auto& field) { archive & field; });
      archive & value;
    }
  };

  std::span<const entry> held() const { return std::span{entries_}.subspan(forgotten_); }
  const Value& fold_before(std::size_t end) const {
    return end > forgotten_ ? entries_[end - 1].value : base_;
  }

  /// Without a window, an event must not see what has overtaken it at its own time.
  static event_key<Time> last_as_of(Time time, const auto& ctx) {
    return time < ctx.now() ? event_key<Time>::after(time) : ctx.key();
  }

  void fold_until(const event_key<Time>& last) {
    for (; folded_ < entries_.size() && entries_[folded_].key <= last; ++folded_) {
      entries_[folded_].value = Fold{}(fold_before(folded_), entries_[folded_].value);
    }
  }

  /// Folds away the entries that no later read can tell apart. Any event that is handled after this one has a
  /// time after this one's look-back time, and reads at most the widest window back from there.
  void forget_for(const auto& ctx) {
    const event_key<Time> last = last_as_of(detail::earlier_by(ctx.lookback_time(), widest_window_), ctx);
    fold_until(last);
    for (; forgotten_ < folded_ && entries_[forgotten_].key <= last; ++forgotten_) {
      base_ = entries_[forgotten_].value;
    }
    // Erasing moves the rest, so it waits until that is paid for by what is erased.
    if (forgotten_ >= std::max<std::size_t>(4, size() / 2)) compact();
  }

  void compact() {
    entries_.erase(entries_.begin(), entries_.begin() + static_cast<std::ptrdiff_t>(forgotten_));
    folded_ -= std::exchange(forgotten_, 0);
  }

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    compact();
    archive & widest_window_ & base_ & entries_ & folded_;
  }

  // Entries before `forgotten_` wait to be erased and are summed up in `base_`. Those before `folded_` hold
  // the fold up to themselves; later ones hold their own value.
  Time widest_window_{};
  Value base_{};
  std::vector<entry> entries_;
  std::size_t forgotten_ = 0;
  std::size_t folded_ = 0;
};

}  // namespace lookback
