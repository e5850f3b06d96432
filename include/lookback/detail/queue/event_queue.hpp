#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "lookback/detail/queue/ladder.hpp"
#include "lookback/detail/queue/tournament.hpp"

namespace lookback::detail {

/// The future-event queue. All its entries are in a tournament while they are few and do not tie, and
/// otherwise in a ladder.
template <coordinated Entry>
class event_queue {
 public:
  std::size_t size() const { return many_.size() + in_few_; }

  /// Returns the stored copy, in which what does not bear on the order may be changed at once.
  [[gnu::always_inline]] Entry& push(const Entry& entry) {
    return in_few_ > 0 ? push_among_few(entry) : many_.push(entry);
  }

  /// The least entry, or null. It stays valid across `pop` and `push`, until the next `top`.
  [[gnu::always_inline]] const Entry* top() {
    if (many_.top_is_plain()) [[likely]] {
      return many_.top();
    }
    return top_otherwise();
  }

  /// Removes the entry that `top` has just returned.
  [[gnu::always_inline]] void pop() {
    if (in_few_ == 0) [[likely]] {
      return many_.pop();
    }
    --in_few_;
    few_.pop();
  }

  /// An entry that will probably be the top after `distance` pops, or null: a hint for prefetching.
  const Entry* upcoming(std::size_t distance) const { return many_.upcoming(distance); }

  [[gnu::always_inline]] void prefetch() const { many_.prefetch(); }

  /// Removes and visits entries before `limit` that can be had without sorting, a bucket at a time until they
  /// are `enough`. Returns a lower bound on the coordinates that are left, which is 0 if it knows none.
  std::uint64_t drain_before(std::uint64_t limit, std::size_t enough, auto&& visit) {
    return in_few_ > 0 ? 0 : many_.drain_before(limit, enough, visit);
  }

  /// The least of `bound` and all keys. With windows this need not be the key of the top.
  auto least_key(typename Entry::key_type bound) {
    if constexpr (Entry::windowed) {
      const auto lower = [&](const Entry& entry) {
        if (entry.time <= bound.time) bound = std::min(bound, entry.key());
      };
      if (in_few_ > 0) few_.for_each(lower);
      many_.for_each_candidate(lower, bound.time);
    } else if (const Entry* least = top()) {
      bound = std::min(bound, least->key());
    }
    return bound;
  }

  /// Visits every entry, in no particular order. That moves them, as `top` may.
  void for_each(auto&& visit) {
    move_to_many();
    many_.for_each(visit);
  }

  /// Removes the entries for which `doomed` is true. It is called once for each.
  void erase_if(auto&& doomed) {
    move_to_many();
    many_.erase_if(doomed);
  }

 private:
  static constexpr std::size_t few = tournament<Entry>::capacity * 3 / 4;
  static constexpr std::size_t openings_between_tries = 512;

  [[gnu::noinline]] Entry& push_among_few(const Entry& entry) {
    if (few_.full()) {
      move_to_many();
      return many_.push(entry);
    }
    ++in_few_;
    return few_.push(entry);
  }

  [[gnu::noinline]] const Entry* top_otherwise() {
    if (in_few_ == 0 && many_.size() <= few && --patience_ == 0) move_to_few();
    if (in_few_ == 0) return many_.top();
    if (const Entry* least = few_.top()) return least;
    move_to_many();
    return many_.top();
  }

  [[gnu::noinline]] void move_to_few() {
    patience_ = openings_between_tries;
    many_.erase_if([&](const Entry& entry) {
      push_among_few(entry);
      return true;
    });
  }

  [[gnu::noinline]] void move_to_many() {
    if (std::exchange(in_few_, 0) == 0) return;
    few_.for_each([&](const Entry& entry) { many_.push(entry); });
    few_.clear();
  }

  ladder<Entry> many_;
  std::size_t in_few_ = 0;
  std::size_t patience_ = openings_between_tries;
  tournament<Entry> few_;
};

}  // namespace lookback::detail
