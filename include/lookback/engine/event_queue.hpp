#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "lookback/engine/chunk_list.hpp"
#include "lookback/engine/distribution_sort.hpp"

namespace lookback::detail {

/// The future-event queue: a ladder of buckets (after Tang, Goh and Thng, TOMACS 2005) that needs no tuning.
///
/// From earliest to latest, an entry is in the open bucket, in a rung (finest first), or in `far_`. The open
/// bucket is a sorted run with a heap for late arrivals. A bucket too large to open is cut into a new rung,
/// over exactly the range that it holds, so the queue follows any scale and any outlier.
template <coordinated Entry>
class event_queue {
 public:
  event_queue() = default;
  event_queue(const event_queue&) = delete;
  event_queue& operator=(const event_queue&) = delete;

  std::size_t size() const { return size_; }

  /// Returns the stored copy, in which what does not bear on the order may be changed at once.
  [[gnu::always_inline]] Entry& push(const Entry& entry) {
    ++size_;
    const std::uint64_t at = entry.coordinate();
    if (at <= open_limit_) [[unlikely]] {
      return push_late(at, entry);
    }
    return file(bucket_for(at), entry);
  }

  /// The least entry, or null. It stays valid across `pop` and `push`, until the next `top`.
  [[gnu::always_inline]] const Entry* top() {
    if (next_ < plain_end_) [[likely]] {
      return next_->entry;
    }
    return top_otherwise();
  }

  /// Removes the entry that `top` has just returned.
  void pop() {
    --size_;
    if (!top_is_late_) [[likely]] {
      ++next_;
    } else {
      pop_late();
    }
  }

  /// An entry that will probably be the top after `distance` pops, or null: a hint for prefetching.
  const Entry* upcoming(std::ptrdiff_t distance) const {
    return distance < end_ - next_ ? next_[distance].entry : nullptr;
  }

  /// The least of `bound` and all keys. With windows this need not be the key of the top.
  auto least_key(typename Entry::key_type bound) {
    if constexpr (!Entry::windowed) {
      const Entry* least = top();
      return least != nullptr ? std::min(bound, least->key()) : bound;
    } else {
      const auto lower = [&](const Entry* entry) {
        if (entry != nullptr && entry->time <= bound.time) bound = std::min(bound, entry->key());
      };
      for (const auto& late : late_) lower(late.entry);
      for (auto at = next_; at != end_ && at->entry->vlt() <= bound.time; ++at) lower(at->entry);
      for_each_bucket([&](const bucket& closed) { lower(closed.least); });
      return bound;
    }
  }

  /// Visits every entry, in no particular order.
  void for_each(auto&& visit) {
    for_each_open(visit);
    for_each_bucket([&](const bucket& closed) { chunks_.for_each(closed.entries, visit); });
  }

  /// Removes the entries for which `doomed` is true. It is called once for each.
  void erase_if(auto&& doomed) {
    bucket kept;
    const auto keep = [&](const Entry& entry) {
      if (!doomed(entry)) file(kept, entry);
    };
    close_into(keep);
    for_each_bucket([&](bucket& closed) { chunks_.drain(std::exchange(closed, {}).entries, keep); });
    depth_ = 0;
    far_ = kept;
    size_ = kept.entries.size;
    if (size_ > 0) open(take_next_bucket());  // entries at coordinate zero are always in the open bucket
  }

 private:
  static constexpr std::size_t most_rungs = 16;
  static constexpr std::size_t narrowest = 24;
  static constexpr std::ptrdiff_t near = 24;
  static constexpr int most_bucket_bits = 10;

  struct bucket {
    typename chunk_lists<Entry>::list entries;
    const Entry* least = nullptr;  ///< by key; kept only with windows
  };

  /// Equal buckets over a range. Those before `next` have been opened; their late entries go to `next`.
  struct rung {
    extent range;
    int shift = 0;
    std::size_t next = 0;
    std::vector<bucket> buckets;

    bucket& bucket_for(std::uint64_t at) {
      return buckets[std::max<std::size_t>((std::max(at, range.least) - range.least) >> shift, next)];
    }
  };

  [[gnu::always_inline]] bucket& bucket_for(std::uint64_t at) {
    for (std::size_t level = depth_; level-- > 0;) {
      if (at <= rungs_[level].range.greatest) return rungs_[level].bucket_for(at);
    }
    return far_;
  }

  [[gnu::always_inline]] Entry& file(bucket& into, const Entry& entry) {
    Entry& filed = chunks_.append(into.entries, entry);
    if constexpr (Entry::windowed) {
      const Entry* least = into.least;
      if (least == nullptr || (filed.time <= least->time && filed.key() < least->key())) into.least = &filed;
    }
    return filed;
  }

  [[gnu::noinline]] Entry& push_late(std::uint64_t at, const Entry& entry) {
    Entry& filed = chunks_.append(open_, entry);
    const handle<Entry> made{at, &filed};
    // Near the front of the run, it is cheapest to move the entries before it into the room of a popped one.
    const bool fits = ++late_pushes_ <= 64 + 4 * static_cast<std::size_t>(end_ - run_.data()) &&
                      next_ != run_.data() && (end_ - next_ <= near || at < next_[near].coordinate);
    if (fits) {
      handle<Entry>* place = --next_;
      for (; place + 1 != end_ && place[1] < made; ++place) place[0] = place[1];
      *place = made;
    } else {
      ++heap_pushes_;
      late_.push_back(made);
      std::push_heap(late_.begin(), late_.end(), std::greater<>{});
      plain_end_ = run_.data();
    }
    return filed;
  }

  [[gnu::noinline]] void pop_late() {
    std::pop_heap(late_.begin(), late_.end(), std::greater<>{});
    late_.pop_back();
    top_is_late_ = false;
    if (late_.empty()) plain_end_ = end_;
  }

  [[gnu::noinline]] const Entry* top_otherwise() {
    top_is_late_ = false;
    if (size_ == 0) return nullptr;
    const std::size_t left = static_cast<std::size_t>(end_ - next_);
    if (late_.empty()) {
      open(take_next_bucket());
    } else if (left == 0 || late_.front() < *next_) {
      // When the heap does most of the work, the open bucket was too wide. Refiling is paid for by the
      // pushes.
      if (late_.size() <= 32 + left && late_pushes_ <= 64 + 4 * (left + late_.size())) {
        top_is_late_ = true;
        return late_.front().entry;
      }
      bucket all;
      close_into([&](const Entry& entry) { file(all, entry); });
      open(all);
    }
    return next_->entry;
  }

  /// Empties the open bucket into `keep`.
  void close_into(auto&& keep) {
    for_each_open(keep);
    chunks_.clear(open_);
    next_ = end_ = plain_end_ = run_.data();
    late_.clear();
    top_is_late_ = false;
    late_pushes_ = open_limit_ = 0;
  }

  bucket take_next_bucket() {
    if (depth_ == 0) return std::exchange(far_, {});
    rung& finest = rungs_[depth_ - 1];
    while (finest.buckets[finest.next].entries.size == 0) ++finest.next;  // its last bucket is never empty
    const bucket taken = std::exchange(finest.buckets[finest.next], {});
    if (++finest.next == finest.buckets.size()) --depth_;
    return taken;
  }

  void open(bucket earliest) {
    // Wide buckets are cheaper to cut and to sort, unless many entries then arrive inside them.
    const auto sorted = static_cast<std::size_t>(end_ - run_.data());
    if (std::exchange(heap_pushes_, 0) > sorted / 2) {
      widest_ = std::max(narrowest, widest_ / 2);
    } else if (late_pushes_ <= sorted / 2) {
      widest_ = std::min<std::size_t>(widest_ + widest_ / 16, 4096);
    }
    const std::size_t large = std::clamp(size_ / 8, narrowest, widest_);
    while (earliest.entries.size > large && cut(earliest)) earliest = take_next_bucket();
    chunks_.clear(open_);
    open_ = earliest.entries;
    if (run_.size() < open_.size) run_.resize(open_.size);
    handle<Entry>* place = next_ = run_.data();
    chunks_.for_each(open_, [&](const Entry& entry) { *place++ = {entry.coordinate(), &entry}; });
    end_ = plain_end_ = place;
    sort_({next_, end_});
    open_limit_ = end_[-1].coordinate;
    late_pushes_ = 0;
  }

  /// Spreads a bucket over a new rung, unless all its entries tie or the ladder is at its height.
  bool cut(const bucket& large) {
    extent range;
    chunks_.for_each(large.entries, [&](const Entry& entry) { range.include(entry.coordinate()); });
    if (range.least == range.greatest || depth_ == most_rungs) return false;
    rung& made = rungs_[depth_++];
    const std::size_t wanted = std::max(large.entries.size / 256, std::min(size_, large.entries.size * 8) /
                                                                      std::min<std::size_t>(64, widest_));
    const int bits =
        std::clamp(static_cast<int>(std::bit_width(wanted)), depth_ == 1 ? 5 : 2, most_bucket_bits);
    made.range = range;
    made.shift = range.shift_for(bits);
    made.next = 0;
    made.buckets.assign(((range.greatest - range.least) >> made.shift) + 1, {});
    chunks_.drain(large.entries,
                  [&](const Entry& entry) { file(made.bucket_for(entry.coordinate()), entry); });
    return true;
  }

  void for_each_open(auto&& visit) {
    for (auto at = next_; at != end_; ++at) visit(*at->entry);
    for (const auto& late : late_) visit(*late.entry);
  }

  void for_each_bucket(auto&& visit) {
    for (std::size_t level = 0; level < depth_; ++level) {
      rung& step = rungs_[level];
      for (auto at = step.next; at < step.buckets.size(); ++at) visit(step.buckets[at]);
    }
    visit(far_);
  }

  chunk_lists<Entry> chunks_;
  distribution_sort<Entry> sort_;
  std::size_t size_ = 0;

  typename chunk_lists<Entry>::list open_;  // holds the entries of both `run_` and `late_`
  std::uint64_t open_limit_ = 0;
  std::vector<handle<Entry>> run_;
  handle<Entry>* next_ = nullptr;
  handle<Entry>* end_ = nullptr;
  handle<Entry>* plain_end_ = nullptr;  // `end_`, unless `late_` must be looked at too
  std::vector<handle<Entry>> late_;
  std::size_t late_pushes_ = 0;
  std::size_t heap_pushes_ = 0;
  std::size_t widest_ = 4096;
  bool top_is_late_ = false;

  std::array<rung, most_rungs> rungs_;
  std::size_t depth_ = 0;
  bucket far_;
};

}  // namespace lookback::detail
