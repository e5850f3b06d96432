#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "lookback/detail/event/event.hpp"
#include "lookback/detail/queue/chunk_list.hpp"
#include "lookback/detail/queue/distribution_sort.hpp"
#include "lookback/detail/support/prefetch.hpp"

namespace lookback::detail {

/// An `event_queue` for many entries: a ladder of buckets, after Tang, Goh and Thng (TOMACS 2005).
///
/// From earliest to latest, an entry is in the open bucket or in a rung, finest first. The open
/// bucket is a sorted run with a heap for late arrivals. A bucket too large to open is cut into a new rung,
/// over exactly the range that it holds, so the queue follows any scale and any outlier.
template <coordinated Entry>
class ladder {
 public:
  ladder() {
    rung& last = rungs_[0];
    last.range = {latest, latest};
    last.floor = latest;
    last.buckets.resize(1);
  }
  ladder(const ladder&) = delete;
  ladder& operator=(const ladder&) = delete;

  std::size_t size() const { return size_; }

  [[gnu::always_inline]] Entry& push(const Entry& entry) {
    ++size_;
    const std::uint64_t at = entry.coordinate();
    if (at <= open_limit_) [[unlikely]] {
      return push_late(at, entry);
    }
    return file(bucket_for(at), entry);
  }

  [[gnu::always_inline]] const Entry* top() { return top_is_plain() ? next_->entry : top_otherwise(); }

  /// Whether the top is simply the next of the sorted run.
  bool top_is_plain() const { return next_ < plain_end_; }

  void pop() {
    --size_;
    if (!top_is_late_) [[likely]] {
      ++next_;
    } else {
      pop_late();
    }
  }

  const Entry* upcoming(std::size_t distance) const {
    return distance < left_in_run() ? next_[distance].entry : nullptr;
  }

  /// Only a run of ties gets long enough for its entries to leave the cache.
  [[gnu::always_inline]] void prefetch() const {
    if (left_in_run() > widest) [[unlikely]] {
      prefetch_ends(*next_[prefetch_distance].entry);
    }
  }

  /// As `event_queue::drain_before`. The bucket that holds `limit` stays closed only if what was taken pays
  /// for refiling its other entries.
  std::uint64_t drain_before(std::uint64_t limit, std::size_t enough, auto&& visit) {
    if (limit <= open_limit_ || left_in_run() + late_.size() > enough) return 0;
    const std::size_t size_before = size_;
    const auto take = [&](const Entry& entry) {
      --size_;
      visit(entry);
    };
    close_into(take);
    while (size_ > 0 && size_before - size_ < enough) {
      bucket& front = next_bucket();
      if (const std::size_t large = large_for(std::min(enough, widest)); front.entries.size > large) {
        const bucket wide = take_next_bucket();
        if (cut(wide, large)) continue;
        open(wide);
        break;
      }
      bucket kept;
      std::uint64_t least = latest;
      chunks_.split(
          front.entries, [=](const Entry& entry) { return entry.coordinate() < limit; }, take,
          [&](const Entry& entry) {
            least = std::min(least, entry.coordinate());
            file(kept, entry);
          });
      if (kept.entries.size > 0 && kept.entries.size <= kept_per_taken * (size_before - size_)) {
        front = kept;
        return least;
      }
      take_next_bucket();
      if (kept.entries.size == 0) continue;
      open(kept);
      break;
    }
    return 0;
  }

  /// Visits some entries, among which is the one of least key if its time is not after `bound`. The visitor
  /// may lower `bound`.
  void for_each_candidate(auto&& visit, const auto& bound) requires Entry::windowed {
    // Only the last coordinate can have very many entries, and the first of them has the least key.
    for_each_late_before_ties(0, visit);
    for (auto at = next_; at != end_ && at->entry->vlt() <= bound; ++at) {
      visit(*at->entry);
      if (at->coordinate == open_limit_) break;
    }
    for (auto level = finest_ - rungs_.data(); level >= 0; --level) {
      const rung* step = rungs_.data() + level;
      for (auto at = step->index_of(step->floor); at < step->buckets.size();) {
        const earliest_entry& earliest = step->buckets[at].earliest;
        if (earliest.at <= bound && earliest.entry != nullptr) visit(*earliest.entry);
        // No entry's time is before its VLT, so later buckets have no candidate.
        if (++at < step->buckets.size() && step->start_of(at) > ordered_bits(bound)) return;
      }
    }
  }

  void for_each(auto&& visit) {
    for_each_open(visit);
    for_each_bucket([&](const bucket& closed) { chunks_.for_each(closed.entries, visit); });
  }

  void erase_if(auto&& doomed) {
    bucket kept;
    const auto keep = [&](const Entry& entry) {
      if (!doomed(entry)) file(kept, entry);
    };
    close_into(keep);
    for_each_bucket([&](bucket& closed) { chunks_.drain(std::exchange(closed, {}).entries, keep); });
    finest_ = rungs_.data();
    far() = kept;
    size_ = kept.entries.size;
    if (size_ > 0) open(take_next_bucket());  // entries at coordinate zero are always in the open bucket
  }

 private:
  static constexpr std::uint64_t latest = ~std::uint64_t{};
  static constexpr std::size_t most_rungs = 17;
  static constexpr std::size_t narrowest = 24;
  static constexpr std::size_t widest = 4096;
  static constexpr std::ptrdiff_t near = 24;
  static constexpr std::ptrdiff_t prefetch_distance = 64;
  static constexpr std::size_t kept_per_taken = 8;
  static constexpr int most_bucket_bits = 10;

  using time = decltype(Entry::time);

  /// With windows, the entry of least key may be anywhere, so each bucket remembers its own.
  struct earliest_entry {
    time at = forever<time>;
    const Entry* entry = nullptr;

    [[gnu::always_inline]] void consider(const Entry& filed) {
      if (filed.time == at) [[unlikely]] {
        if (entry == nullptr || filed.key() < entry->key()) entry = &filed;
      }
      entry = std::array{entry, &filed}[filed.time < at];  // a branch could not be predicted
      at = std::min(at, filed.time);
    }
  };

  struct bucket {
    typename chunk_lists<Entry>::list entries;
    [[no_unique_address]] only_if<Entry::windowed, earliest_entry> earliest;
  };

  /// Equal buckets over a range. Those below `floor` have been opened; their late entries go to the next.
  struct rung {
    extent range;
    std::uint64_t floor = 0;
    int shift = 0;
    std::vector<bucket> buckets;

    std::size_t index_of(std::uint64_t at) const { return (at - range.least) >> shift; }
    std::uint64_t start_of(std::size_t index) const { return range.least + (index << shift); }
  };

  std::size_t left_in_run() const { return static_cast<std::size_t>(end_ - next_); }

  /// The only bucket of the first rung, which takes whatever is beyond the others.
  bucket& far() { return rungs_[0].buckets[0]; }

  [[gnu::always_inline]] bucket& bucket_for(std::uint64_t at) {
    rung* step = finest_;
    while (at > step->range.greatest) --step;
    return step->buckets[step->index_of(std::max(at, step->floor))];
  }

  [[gnu::always_inline]] Entry& file(bucket& into, const Entry& entry) {
    Entry& filed = chunks_.append(into.entries, entry);
    if constexpr (Entry::windowed) into.earliest.consider(filed);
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
    const std::size_t left = left_in_run();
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

  /// The earliest closed bucket with entries. There must be one.
  bucket& next_bucket() {
    bucket* next = &finest_->buckets[finest_->index_of(finest_->floor)];
    while (next->entries.size == 0) ++next;  // the last bucket is never empty
    return *next;
  }

  bucket take_next_bucket() {
    bucket& next = next_bucket();
    if (finest_ != rungs_.data()) {
      finest_->floor = finest_->start_of(static_cast<std::size_t>(&next - finest_->buckets.data()) + 1);
      if (&next == &finest_->buckets.back()) --finest_;
    }
    return std::exchange(next, {});
  }

  /// The size above which a bucket is cut.
  std::size_t large_for(std::size_t most) const { return std::max(narrowest, std::min(size_ / 3, most)); }

  void open(bucket earliest) {
    // Wide buckets are cheaper to cut and to sort, unless many entries then arrive inside them.
    const auto sorted = static_cast<std::size_t>(end_ - run_.data());
    if (std::exchange(heap_pushes_, 0) > sorted / 16) {
      widest_ = std::max(narrowest, widest_ / 2);
    } else if (late_pushes_ <= sorted / 8) {
      widest_ = std::min<std::size_t>(widest_ + widest_ / 16, widest);
    }
    const std::size_t large = large_for(widest_);
    while (earliest.entries.size > large && cut(earliest, large)) earliest = take_next_bucket();
    chunks_.clear(open_);
    open_ = earliest.entries;
    if (run_.size() < open_.size) run_.resize(open_.size);
    handle<Entry>* place = next_ = run_.data();
    extent range;
    chunks_.for_each(open_, [&](const Entry& entry) {
      range.include(entry.coordinate());
      *place++ = {entry.coordinate(), &entry};
    });
    end_ = plain_end_ = place;
    sort_({next_, end_}, range);
    open_limit_ = range.greatest;
    late_pushes_ = 0;
  }

  /// Spreads a bucket over a new rung, unless all its entries tie or the ladder is at its height.
  bool cut(const bucket& wide, std::size_t large) {
    extent range;
    chunks_.for_each(wide.entries, [&](const Entry& entry) { range.include(entry.coordinate()); });
    if (range.least == range.greatest || finest_ == &rungs_.back()) return false;
    // The top rung will take in many times what it starts with, and mostly near its front.
    const bool top = finest_ == rungs_.data();
    const std::size_t wanted =
        top ? size_ / std::min<std::size_t>(64, widest_) : 4 * wide.entries.size / large;
    const int bits = std::clamp(static_cast<int>(std::bit_width(wanted)), top ? 6 : 2, most_bucket_bits);
    rung& made = *++finest_;
    made.range = range;
    made.floor = range.least;
    made.shift = range.shift_for(bits);
    made.buckets.assign(((range.greatest - range.least) >> made.shift) + 1, {});
    chunks_.drain(wide.entries,
                  [&](const Entry& entry) { file(made.buckets[made.index_of(entry.coordinate())], entry); });
    return true;
  }

  /// Visits the heap from `node` down, except below entries at the open bucket's last coordinate.
  void for_each_late_before_ties(std::size_t node, auto& visit) const {
    if (node >= late_.size()) return;
    visit(*late_[node].entry);
    if (late_[node].coordinate == open_limit_) return;
    for (const std::size_t child : {2 * node + 1, 2 * node + 2}) for_each_late_before_ties(child, visit);
  }

  void for_each_open(auto&& visit) {
    for (auto at = next_; at != end_; ++at) visit(*at->entry);
    for (const auto& late : late_) visit(*late.entry);
  }

  void for_each_bucket(auto&& visit) {
    for (rung* step = rungs_.data(); step <= finest_; ++step) {
      for (auto at = step->index_of(step->floor); at < step->buckets.size(); ++at) visit(step->buckets[at]);
    }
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
  std::size_t widest_ = widest;
  bool top_is_late_ = false;

  std::array<rung, most_rungs> rungs_;
  rung* finest_ = rungs_.data();
};

}  // namespace lookback::detail
