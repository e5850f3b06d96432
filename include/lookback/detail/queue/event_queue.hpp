#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "lookback/detail/queue/ladder.hpp"
#include "lookback/detail/queue/tournament.hpp"
#include "lookback/detail/support/function_ref.hpp"

namespace lookback::detail {

/// The future-event queue, in order of VLT and then of key.
///
/// It is one of two structures at a time. A `ladder` (Tang, Goh and Thng, TOMACS 2005) takes constant time
/// for each entry by sorting them a bucket at a time, but with few entries it has to start a new bucket too
/// often. A `tournament` is faster then, unless entries tie. The queue moves to the ladder as soon as the
/// tournament is full or meets a tie, and now and then tries to move back.
template <coordinated Entry>
class event_queue {
 public:
  std::size_t size() const { return ladder_.size() + in_tournament_; }

  /// Returns the stored copy. Until the next call, the caller may change its fields that the order ignores.
  [[gnu::always_inline]] Entry& push(const Entry& entry) {
    return uses_tournament_ ? push_to_tournament(entry) : ladder_.push(entry);
  }

  /// The least entry, or null. It stays valid across `pop` and `push`, until the next `top`.
  const Entry* top() {
    if (ladder_.top_is_at_hand()) [[likely]] {
      return ladder_.top();
    }
    return find_top();
  }

  /// Removes the entry that `top` has just returned.
  void pop() {
    if (!uses_tournament_) [[likely]] {
      return ladder_.pop();
    }
    --in_tournament_;
    tournament_.pop();
  }

  /// The usual case: the top is the next of the ladder's sorted entries. The two calls below then do the work
  /// of `top` and `pop` without asking where it is.
  bool top_is_at_hand() const { return ladder_.top_is_at_hand(); }
  const Entry& top_at_hand() const { return ladder_.top_at_hand(); }
  void pop_at_hand() { ladder_.pop_at_hand(); }

  /// An entry that will probably be the top after `distance` pops, or null: a hint for prefetching. Calling
  /// this after each `pop` also keeps the coming entries themselves in the cache.
  const Entry* upcoming(std::size_t distance) const { return ladder_.upcoming(distance); }

  /// Removes and visits entries whose coordinate is below `limit`, in any order, as far as that needs no
  /// sorting. It takes a bucket at a time, and stops once it has taken `enough`. Returns a lower bound on the
  /// coordinates that are left, which is 0 if it knows none.
  std::uint64_t drain_before(std::uint64_t limit, std::size_t enough, auto&& visit) {
    return uses_tournament_ ? 0 : ladder_.drain_before(limit, enough, visit);
  }

  /// The least of `bound` and all keys. With windows this need not be the key of the top.
  auto least_key(typename Entry::key_type bound) {
    if constexpr (Entry::windowed) {
      const auto lower = [&](const Entry& entry) {
        if (entry.time <= bound.time) bound = std::min(bound, entry.key());
      };
      if (in_tournament_ > 0) tournament_.for_each(lower);
      ladder_.for_each_candidate(lower, bound.time);
    } else if (const Entry* least = top()) {
      bound = std::min(bound, least->key());
    }
    return bound;
  }

  /// Visits every entry, in no particular order. Like `top`, it may move entries in memory.
  void for_each(function_ref<void(const Entry&)> visit) {
    move_to_ladder();
    ladder_.for_each(visit);
  }

  /// Removes the entries for which `erased` is true. It is called once for each.
  void erase_if(function_ref<bool(const Entry&)> erased) {
    move_to_ladder();
    ladder_.erase_if(erased);
  }

 private:
  /// Leaves a quarter of the tournament free, so that a queue which grows a little does not move back at
  /// once.
  static constexpr std::size_t few = tournament<Entry>::capacity * 3 / 4;

  /// A try that fails on a tie moves every entry twice. Spread over so many of the ladder's searches for its
  /// top, that costs little.
  static constexpr std::size_t searches_between_tries = 512;

  /// One compiled copy for the rare paths.
  [[gnu::noinline]] Entry& push_to_ladder(const Entry& entry) { return ladder_.push(entry); }

  [[gnu::noinline]] Entry& push_to_tournament(const Entry& entry) {
    if (tournament_.full()) {
      move_to_ladder();
      return push_to_ladder(entry);
    }
    ++in_tournament_;
    return tournament_.push(entry);
  }

  [[gnu::noinline]] const Entry* find_top() {
    if (!uses_tournament_ && ladder_.size() <= few && --searches_until_try_ == 0) move_to_tournament();
    if (!uses_tournament_) return ladder_.top();
    if (in_tournament_ == 0) return nullptr;
    if (const Entry* least = tournament_.top()) return least;
    move_to_ladder();
    return ladder_.top();
  }

  [[gnu::noinline]] void move_to_tournament() {
    searches_until_try_ = searches_between_tries;
    uses_tournament_ = true;
    tournament_.fit(ladder_.size());
    ladder_.erase_if([&](const Entry& entry) {
      push_to_tournament(entry);
      return true;
    });
  }

  [[gnu::noinline]] void move_to_ladder() {
    if (!std::exchange(uses_tournament_, false)) return;
    in_tournament_ = 0;
    tournament_.for_each([&](const Entry& entry) { push_to_ladder(entry); });
    tournament_.clear();
  }

  ladder<Entry> ladder_;
  bool uses_tournament_ = false;
  std::size_t in_tournament_ = 0;
  std::size_t searches_until_try_ = searches_between_tries;
  tournament<Entry> tournament_;
};

}  // namespace lookback::detail
