#pragma once

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "lookback/engine/event_queue.hpp"
#include "lookback/model/payloads.hpp"
#include "lookback/support/index_map.hpp"
#include "lookback/support/ring.hpp"

namespace lookback::detail {

/// Which events may be handled now.
template <time_type Time>
struct limits {
  key<Time> safe;  ///< an event whose VLT is before this cannot be violated
  Time horizon;    ///< an unsafe event runs only if its time is before this
  key<Time> cap;   ///< no event from this key on runs, however early its VLT
  Time ready =
      long_ago<Time>;  ///< events whose VLT is before this depend on nothing pending, and run in any order
};

/// A rank's pending events and anti-messages, taken in order of VLT.
template <class Model>
class agenda {
  using time = typename Model::time;
  using entry = event<Model>;

 public:
  explicit agenda(payloads<Model>& values) : values_{&values} {}

  std::size_t size() const { return queue_.size() + postponed_.size() + ready_.size(); }
  const entry* upcoming(std::ptrdiff_t distance) const { return queue_.upcoming(distance); }

  /// Returns the stored copy, in which what does not bear on the order may be changed at once.
  [[gnu::always_inline]] entry& push(const entry& pending) {
    if (Model::windowed && pending.vlt() < limits_.ready && pending.time < limits_.cap.time)
      return ready_.append() = pending;
    return queue_.push(pending);
  }

  void set_limits(const limits<time>& next) {
    if (next.ready < limits_.ready || next.cap < limits_.cap) queue_the_ready();
    limits_ = next;
    free_before_ = std::min(next.cap.time, std::max(next.safe.time, next.horizon));
    for (; !postponed_.empty() && postponed_.front().key() < next.cap; postponed_.pop_back()) {
      std::pop_heap(postponed_.begin(), postponed_.end(), later);
      queue_.push(postponed_.back());
    }
  }

  const limits<time>& current_limits() const { return limits_; }

  /// Removes the next event that the limits allow, if its VLT is before `awaited`. It stays valid until the
  /// next call that reads.
  [[gnu::always_inline]] const entry* take(time awaited) {
    if (Model::windowed && !ready_.empty()) {
      taken_ = ready_[ready_.begin()];
      ready_.drop_before(ready_.begin() + 1);
      return &taken_;
    }
    const entry* next = queue_.top();
    if (next == nullptr || next->vlt() >= awaited) return nullptr;
    if (!plainly_allowed(*next)) [[unlikely]] {
      if ((next = next_allowed(awaited)) == nullptr) return nullptr;
    }
    queue_.pop();
    return next;
  }

  /// Removes the event that an anti-message, just taken, cancels. If it is pending, it is the next.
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

  void for_each(const std::function<void(const entry&)>& visit) {
    queue_the_ready();
    queue_.for_each(visit);
    for (const entry& pending : postponed_) visit(pending);
  }

  /// Garbage is what will be dropped when it is taken: stale wake-ups, anti-messages and their events.
  void count_garbage(std::ptrdiff_t change) { garbage_ = std::max<std::ptrdiff_t>(0, garbage_ + change); }
  bool mostly_garbage() const { return static_cast<std::size_t>(garbage_) > 256 + size() / 2; }

  /// Drops the entries that are `stale`, and every anti-message together with its event.
  void purge(auto&& stale) {
    // An event and its anti-message share a fingerprint. Two other sends would do so once in 2^64 times.
    const auto fingerprint = [](const entry& pending) { return mix(pending.id, pending.serial); };
    index_map copies;
    for_each([&](const entry& pending) {
      if (pending.anti) copies.assign(fingerprint(pending), 1);
    });
    for_each([&](const entry& pending) {
      if (!pending.anti && copies.find(fingerprint(pending)) == 1) copies.assign(fingerprint(pending), 2);
    });
    const auto doomed = [&](const entry& pending) {
      if (copies.find(fingerprint(pending)) != 2 && !stale(pending)) return false;
      values_->release(pending);
      return true;
    };
    queue_.erase_if(doomed);
    std::erase_if(postponed_, doomed);
    std::make_heap(postponed_.begin(), postponed_.end(), later);
    garbage_ = 0;
  }

 private:
  static bool later(const entry& left, const entry& right) { return left.key() > right.key(); }

  /// A shortcut for `next_allowed` that compares only times.
  [[gnu::always_inline]] bool plainly_allowed(const entry& next) const {
    return next.time < free_before_ ||
           (Model::windowed && next.vlt() < limits_.safe.time && next.time < limits_.cap.time);
  }

  [[gnu::noinline]] const entry* next_allowed(time awaited) {
    while (const entry* next = queue_.top()) {
      if (next->vlt() >= awaited) break;
      if (next->vlt_key() >= limits_.safe && next->time >= limits_.horizon) break;
      if (next->key() < limits_.cap) return next;
      if (!postpone(*next)) break;
    }
    return nullptr;
  }

  void queue_the_ready() {
    for (; !ready_.empty(); ready_.drop_before(ready_.begin() + 1)) queue_.push(ready_[ready_.begin()]);
  }

  /// Moves a capped event out of the way, unless all that follow it are capped too.
  bool postpone(const entry& next) {
    if (next.vlt_key() >= limits_.cap) return false;
    postponed_.push_back(next);
    std::push_heap(postponed_.begin(), postponed_.end(), later);
    queue_.pop();
    return true;
  }

  payloads<Model>* values_;
  event_queue<entry> queue_;
  std::vector<entry> postponed_;  // a heap by key
  ring<entry> ready_;
  entry taken_{};
  limits<time> limits_{};
  time free_before_{};
  std::ptrdiff_t garbage_ = 0;
};

}  // namespace lookback::detail
