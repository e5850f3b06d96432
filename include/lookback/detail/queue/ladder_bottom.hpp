#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>

#include "lookback/detail/containers/lean_vector.hpp"
#include "lookback/detail/queue/chunk_list.hpp"
#include "lookback/detail/queue/distribution_sort.hpp"
#include "lookback/detail/support/prefetch.hpp"

namespace lookback::detail {

/// The earliest entries of a `ladder`, and the only ones that it keeps in order. They are stored elsewhere.
///
/// The bottom is filled with one bucket, which is sorted into the *run* and then read from front to back. An
/// entry that is pushed into the bottom's range meanwhile is *late*. It joins the run if its place is near
/// the front, and otherwise goes to a heap.
template <coordinated Entry>
class ladder_bottom {
  using ref = entry_ref<Entry>;

 public:
  /// The bounds on the size of a bucket that is sorted whole. Dividing a smaller one would cost more than it
  /// saves, and the entries of a larger one would leave the cache between their sort and their turn.
  static constexpr std::size_t small_bucket = 24;
  static constexpr std::size_t large_bucket = 4096;

  std::size_t size() const { return left_in_run() + heap_.size(); }
  bool empty() const { return next_ == end_ && heap_.empty(); }

  /// Entries up to this coordinate belong here.
  std::uint64_t limit() const { return limit_; }

  /// Sorts a bucket into an empty bottom.
  void fill(const typename chunk_lists<Entry>::list& entries) {
    if (run_.size() < entries.size) run_.resize(entries.size);
    ref* place = next_ = run_.data();
    coordinate_range range;
    chunk_lists<Entry>::for_each(entries, [&](const Entry& entry) {
      range.include(entry.coordinate());
      *place++ = {entry.coordinate(), &entry};
    });
    end_ = fast_end_ = place;
    sort_({next_, end_}, range);
    limit_ = range.greatest;
    late_pushes_ = 0;
  }

  void clear() {
    next_ = end_ = fast_end_ = run_.data();
    heap_.clear();
    top_is_in_heap_ = false;
    late_pushes_ = limit_ = 0;
  }

  /// Adds a late entry.
  void push(const ref& late) {
    // The entries before it move one place forward, into the room of one that was popped.
    const bool joins_run = ++late_pushes_ <= tolerated_late_pushes(run_size()) && next_ != run_.data() &&
                           (end_ - next_ <= most_moved || late.coordinate < next_[most_moved].coordinate);
    if (joins_run) {
      ref* place = --next_;
      for (; place + 1 != end_ && place[1] < late; ++place) place[0] = place[1];
      *place = late;
    } else {
      ++heap_pushes_;
      heap_.emplace_back(late);
      std::push_heap(heap_.begin(), heap_.end(), std::greater<>{});
      fast_end_ = run_.data();
    }
  }

  /// The usual case, in one comparison: the heap is empty and the run is not, so `run_front` is the top.
  bool top_is_in_run() const { return next_ < fast_end_; }
  const Entry* run_front() const { return next_->entry; }
  void pop_run_front() { ++next_; }

  /// The least entry. There must be one.
  const Entry* top() {
    top_is_in_heap_ = heap_is_first();
    return top_is_in_heap_ ? heap_[0].entry : next_->entry;
  }

  /// Removes the entry that `top` or `run_front` has just returned.
  void pop() {
    if (!top_is_in_heap_) [[likely]] {
      pop_run_front();
    } else {
      pop_heap();
    }
  }

  /// Whether the heap has come to do most of the work, because the bucket covered too wide a range. Dividing
  /// the entries anew then costs less than the late pushes have.
  bool is_too_wide() const {
    constexpr std::size_t cheap_heap = 32;  // five levels cost little, however short the run is
    return (heap_.size() > cheap_heap + left_in_run() || late_pushes_ > tolerated_late_pushes(size())) &&
           heap_is_first();
  }

  /// The size that the next bucket should have at most.
  std::size_t bucket_size() const { return bucket_size_; }

  /// Learns from the last run; call it once before each `fill`. Large buckets are
  /// cheaper for each entry unless many late ones arrive. So the size halves if the heap took more than a
  /// sixteenth of the last run, and grows by a sixteenth if at most an eighth came late.
  void adapt_bucket_size() {
    if (std::exchange(heap_pushes_, 0) > run_size() / 16) {
      bucket_size_ = std::max(small_bucket, bucket_size_ / 2);
    } else if (late_pushes_ <= run_size() / 8) {
      bucket_size_ = std::min(bucket_size_ + bucket_size_ / 16, large_bucket);
    }
  }

  const Entry* upcoming(std::size_t distance) const {
    if (distance >= left_in_run()) return nullptr;
    // Only a run of ties, which cannot be divided, gets long enough for its entries to leave the cache. They
    // are fetched well before the caller reads them.
    constexpr std::size_t far_ahead = 64;
    if (left_in_run() > large_bucket) [[unlikely]] {
      prefetch_ends(*next_[far_ahead].entry);
    }
    return next_[distance].entry;
  }

  void for_each(auto&& visit) const {
    for (const ref* at = next_; at != end_; ++at) visit(*at->entry);
    for (const ref& late : heap_) visit(*late.entry);
  }

  /// As `ladder::for_each_candidate`. Only at `limit()` can very many entries tie. Ties are in the order of
  /// their keys, so there the search ends at the first.
  void for_each_candidate(auto& visit, const auto& bound) const {
    for_each_heap_candidate(0, visit);
    for (const ref* at = next_; at != end_ && at->entry->vlt() <= bound; ++at) {
      visit(*at->entry);
      if (at->coordinate == limit_) break;
    }
  }

 private:
  /// A late entry joins the run if it moves no more than so many others, which costs about as much as a push
  /// and a pop of the heap.
  static constexpr std::ptrdiff_t most_moved = 24;

  /// A few for each entry, so that they outweigh sorting all of them again, and some more for a tiny bucket.
  static std::size_t tolerated_late_pushes(std::size_t entries) { return 64 + 4 * entries; }

  std::size_t run_size() const { return static_cast<std::size_t>(end_ - run_.data()); }
  std::size_t left_in_run() const { return static_cast<std::size_t>(end_ - next_); }
  bool heap_is_first() const { return !heap_.empty() && (next_ == end_ || heap_[0] < *next_); }

  [[gnu::noinline]] void pop_heap() {
    std::pop_heap(heap_.begin(), heap_.end(), std::greater<>{});
    heap_.pop_back();
    top_is_in_heap_ = false;
    if (heap_.empty()) fast_end_ = end_;
  }

  void for_each_heap_candidate(std::size_t node, auto& visit) const {
    if (node >= heap_.size()) return;
    visit(*heap_[node].entry);
    if (heap_[node].coordinate == limit_) return;
    for (const std::size_t child : {2 * node + 1, 2 * node + 2}) for_each_heap_candidate(child, visit);
  }

  distribution_sort<Entry> sort_;
  std::uint64_t limit_ = 0;
  lean_vector<ref> run_;
  ref* next_ = nullptr;
  ref* end_ = nullptr;
  ref* fast_end_ = nullptr;  // `end_` while the heap is empty, and otherwise the start of the run
  lean_vector<ref> heap_;
  std::size_t late_pushes_ = 0;
  std::size_t heap_pushes_ = 0;
  std::size_t bucket_size_ = large_bucket;
  bool top_is_in_heap_ = false;
};

}  // namespace lookback::detail
