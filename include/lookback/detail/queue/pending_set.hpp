#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "lookback/detail/containers/index_map.hpp"
#include "lookback/detail/containers/lean_vector.hpp"
#include "lookback/detail/event/payloads.hpp"
#include "lookback/detail/queue/event_queue.hpp"
#include "lookback/detail/queue/limits.hpp"
#include "lookback/detail/queue/ready_list.hpp"
#include "lookback/detail/support/function_ref.hpp"

namespace lookback::detail {

/// A rank's pending events and anti-messages, taken in order of virtual look-back time (VLT) as far as the
/// `limits` allow. An entry is in one of three places:
///
/// - the priority queue, normally;
/// - the ready list, unsorted, if it depends on nothing pending;
/// - a heap by key, if its VLT has come but its key is beyond the cap. In the queue it would block the top.
template <class Model>
class pending_set {
  using time = typename Model::time;
  using entry = event<Model>;

 public:
  explicit pending_set(payloads<Model>& values) : values_{&values} {}

  std::size_t size() const { return queue_.size() + postponed_.size() + ready_.size(); }

  /// Calls `prefetch(entry)` for the entry that will probably be taken after `distance` others.
  void look_ahead(std::size_t distance, auto&& prefetch) const {
    const entry* soon = any_order() ? ready_.upcoming(distance / 2) : nullptr;  // ready lists are short
    if (soon == nullptr) soon = queue_.upcoming(distance);
    if (soon != nullptr) prefetch(*soon);
  }

  /// Returns the stored copy, in which what does not bear on the order may be changed at once.
  [[gnu::always_inline]] entry& push(const entry& pending) {
    if (any_order()) {
      if (is_ready(pending)) return ready_.push(pending);
      queue_unsafe_ &= pending.vlt() >= limits_.safe.time && pending.time > limits_.safe.time;
    }
    return queue_.push(pending);
  }

  /// Whether an entry should be *deferred*: queued by its own time, in spite of its window.
  ///
  /// A speculating rank would handle an event with a wide window at once, however far ahead it is. The
  /// history is freed from its start, so that one entry would keep all later ones there, and soon stop the
  /// rank. And a rank that is alone gains from a window only if the event can skip the queue.
  bool too_wide(const entry& pending) const {
    return Model::windowed && limits_.widest_window != forever<time> &&
           pending.vlt() < earlier_by(pending.time, limits_.widest_window) && !pending.is_anti() &&
           !is_ready(pending);
  }

  void defer_if_too_wide(entry& pending) {
    if constexpr (Model::windowed) {
      if (!too_wide(pending)) return;
      pending.lookback = pending.time;
      pending.status = event_status::deferred;
      any_deferred_ = true;
    }
  }

  /// Calls `restore(entry)` on those that are deferred, and queues them again.
  void restore_deferred(function_ref<void(entry&)> restore) {
    any_deferred_ = false;
    change_where([](const entry& pending) { return pending.status == event_status::deferred; }, restore);
  }

  /// Whether entries are deferred that no longer need be.
  bool any_to_restore() const {
    return Model::windowed && any_deferred_ && limits_.widest_window == forever<time>;
  }

  /// As `push`, for an event that has been taken before. It is out of line, since that is rare.
  [[gnu::noinline]] void requeue(const entry& taken) {
    queue_.push(taken);
    queue_unsafe_ = false;
  }

  void set_limits(const limits<time>& next) {
    if (next.ready < limits_.ready || next.cap < limits_.cap) queue_the_ready();
    queue_unsafe_ &= next.safe.time <= limits_.safe.time;
    const bool more_are_ready = next.ready > limits_.ready;
    limits_ = next;
    free_before_ = std::min(next.cap.time, std::max(next.safe.time, next.horizon));
    for (; !postponed_.empty() && postponed_[0].key() < next.cap; postponed_.pop_back()) {
      std::pop_heap(postponed_.begin(), postponed_.end(), later);
      requeue(postponed_.back());
    }
    // With a lookahead, the events that are ready now were already safe, and have been handled.
    if (any_order() && more_are_ready && next.safe.time == next.ready) gather_the_ready();
  }

  void lower_cap(const key<time>& cap) {
    limits<time> narrowed = limits_;
    narrowed.cap = std::min(narrowed.cap, cap);
    set_limits(narrowed);
  }

  const limits<time>& current_limits() const { return limits_; }

  /// Removes the next event that the limits allow, if its VLT is before `awaited`. It stays valid until the
  /// next call that reads.
  [[gnu::always_inline]] const entry* take(time awaited) {
    if (any_order()) {
      if (const entry* any = ready_.take()) return any;
      if (queue_unsafe_) return nullptr;
    }
    if (queue_.top_is_at_hand()) [[likely]] {
      const entry& next = queue_.top_at_hand();
      if (next.vlt() < awaited && plainly_allowed(next)) [[likely]] {
        queue_.pop_at_hand();
        return &next;
      }
    }
    const entry* next = queue_.top();
    if (next == nullptr || next->vlt() >= awaited) return nullptr;
    if (!plainly_allowed(*next)) [[unlikely]] {
      if ((next = next_allowed(awaited)) == nullptr) return nullptr;
    }
    queue_.pop();
    return next;
  }

  /// Removes the event that an anti-message cancels, if it is still pending. The anti-message must just have
  /// been taken, so that its event is the top of the queue.
  bool annihilate(const entry& anti) {
    const entry* twin = queue_.top();
    if (twin == nullptr || !twin->same_send(anti)) return false;
    values_->release(*twin);
    queue_.pop();
    return true;
  }

  /// The least of `bound` and all keys.
  key<time> least_key(const key<time>& bound) {
    queue_the_ready();
    return queue_.least_key(postponed_.empty() ? bound : std::min(bound, postponed_[0].key()));
  }

  [[gnu::noinline]] void for_each(function_ref<void(const entry&)> visit) {
    queue_the_ready();
    queue_.for_each(visit);
    for (const entry& pending : postponed_) visit(pending);
  }

  /// Removes the entries for which `stays` is false. It may change what does not bear on the order.
  void sift(function_ref<bool(entry&)> stays) {
    queue_the_ready();
    erase_if([&](const entry& pending) { return !stays(const_cast<entry&>(pending)); });
  }

  /// Takes away the windows of all entries.
  void narrow_all() {
    if constexpr (Model::windowed)
      change_where([](const entry& pending) { return pending.has_window(); },
                   [](entry& pending) { pending.lookback = pending.time; });
  }

  /// Garbage is what will be dropped when it is taken: stale wake-ups, anti-messages and their events. The
  /// count may be too high.
  void count_garbage(std::ptrdiff_t change) { garbage_ = std::max<std::ptrdiff_t>(0, garbage_ + change); }
  bool may_be_all_garbage() const { return static_cast<std::size_t>(garbage_) >= size(); }
  /// A purge visits every entry, so it waits until it removes half of them, and enough to pay for starting.
  bool mostly_garbage() const {
    return static_cast<std::size_t>(garbage_) > least_worth_purging + size() / 2;
  }

  /// Drops the entries that are `stale`, and every anti-message together with its event.
  void purge(function_ref<bool(const entry&)> stale) {
    // An event and its anti-message share a fingerprint. Two other sends would do so once in 2^64 times.
    const auto fingerprint = [](const entry& pending) { return mix(pending.id, pending.serial); };
    enum : std::uint32_t { anti_alone, both };
    index_map copies;
    for_each([&](const entry& pending) {
      if (pending.is_anti()) copies.assign(fingerprint(pending), anti_alone);
    });
    for_each([&](const entry& pending) {
      if (!pending.is_anti() && copies.find(fingerprint(pending)) == anti_alone)
        copies.assign(fingerprint(pending), both);
    });
    const auto drop = [&](const entry& pending) {
      if (copies.find(fingerprint(pending)) != both && !stale(pending)) {
        if (pending.is_anti()) count_garbage(2);
        return false;
      }
      values_->release(pending);
      return true;
    };
    garbage_ = 0;
    erase_if(drop);
  }

 private:
  static constexpr std::size_t least_worth_purging = 256;
  static constexpr auto later = [](const entry& left, const entry& right) {
    return left.key() > right.key();
  };

  bool any_order() const { return Model::windowed && limits_.ready > long_ago<time>; }

  bool is_ready(const entry& pending) const {
    return pending.vlt() < limits_.ready && pending.time < limits_.cap.time;
  }

  /// A shortcut for `next_allowed` that compares only times.
  bool plainly_allowed(const entry& next) const {
    return next.time < free_before_ ||
           (Model::windowed && next.vlt() < limits_.safe.time && next.time < limits_.cap.time);
  }

  [[gnu::noinline]] const entry* next_allowed(time awaited) {
    while (const entry* next = queue_.top()) {
      if (next->vlt() >= awaited) break;
      if (next->vlt_key() >= limits_.safe && next->time >= limits_.horizon) break;
      if (next->key() < limits_.cap) return next;
      if (next->vlt_key() >= limits_.cap) break;  // all that follow it are capped too
      postpone(*next);
      queue_.pop();
    }
    return nullptr;
  }

  /// Spares the queue from sorting events whose order does not matter.
  [[gnu::noinline]] void gather_the_ready() {
    bool any_anti = false;
    const std::uint64_t least =
        queue_.drain_before(ordered_bits(limits_.ready), limits_.quota, [&](const entry& found) {
          if (found.time >= limits_.cap.time && found.key() >= limits_.cap) return postpone(found);
          any_anti |= found.is_anti();
          ready_.push(found);
        });
    queue_unsafe_ = least > ordered_bits(limits_.safe.time);
    if (any_anti) queue_the_ready();  // an anti-message must come directly before its event
  }

  void queue_the_ready() {
    if constexpr (Model::windowed) ready_.drain([&](const entry& found) { requeue(found); });
  }

  [[gnu::noinline]] void change_where(function_ref<bool(const entry&)> chosen,
                                      function_ref<void(entry&)> change) {
    lean_vector<entry> changed;
    queue_the_ready();
    erase_if([&](const entry& pending) {
      return chosen(pending) && (change(changed.emplace_back(pending)), true);
    });
    for (const entry& pending : changed) requeue(pending);
  }

  /// The ready list must be empty.
  [[gnu::noinline]] void erase_if(function_ref<bool(const entry&)> erased) {
    queue_.erase_if(erased);
    postponed_.erase_if(erased);
    std::make_heap(postponed_.begin(), postponed_.end(), later);
  }

  /// Keeps a capped event out of the way.
  [[gnu::noinline]] void postpone(const entry& capped) {
    postponed_.emplace_back(capped);
    std::push_heap(postponed_.begin(), postponed_.end(), later);
  }

  payloads<Model>* values_;
  event_queue<entry> queue_;
  lean_vector<entry> postponed_;  // a heap by key
  ready_list<entry> ready_;
  limits<time> limits_{};
  time free_before_{};         // every event before this time is allowed
  bool queue_unsafe_ = false;  // nothing in the queue is safe, so it need not sort to find its top
  bool any_deferred_ = false;
  std::ptrdiff_t garbage_ = 0;
};

}  // namespace lookback::detail
