#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <utility>

#include "lookback/detail/containers/lean_vector.hpp"
#include "lookback/detail/event/event.hpp"
#include "lookback/detail/queue/chunk_list.hpp"
#include "lookback/detail/queue/ladder_bottom.hpp"
#include "lookback/detail/support/function_ref.hpp"

namespace lookback::detail {

/// A queue for many entries, with the interface of `event_queue`: a ladder queue, after Tang, Goh and Thng
/// (TOMACS 2005).
///
/// A push appends to an unsorted *bucket*, and a bucket is sorted only when its turn comes: it then becomes
/// the *bottom*. One that is too large for that is first divided into a new *rung*, a row of equal buckets
/// over exactly the range that it holds. So the queue follows any scale of time and any outlier. From
/// earliest to latest, entries are in the bottom and then in the rungs from the newest to the first.
template <coordinated Entry>
class ladder {
 public:
  [[gnu::cold]] ladder() {
    rung& first = rungs_[0];
    first.range = {latest, latest};
    first.floor = latest;
    first.buckets.assign(1, {});
  }
  ladder(const ladder&) = delete;
  ladder& operator=(const ladder&) = delete;

  std::size_t size() const { return size_; }

  /// This and its parts are forced inline: with windows, g++ makes calls of them, which adds a few percent to
  /// the instructions of a simple model.
  [[gnu::always_inline]] Entry& push(const Entry& entry) {
    ++size_;
    const std::uint64_t at = entry.coordinate();
    if (at <= bottom_.limit()) [[unlikely]] {
      return push_to_bottom(at, entry);
    }
    return append(bucket_for(at), entry);
  }

  const Entry* top() { return top_is_at_hand() ? bottom_.run_front() : find_top(); }

  /// Whether `top` has only to read the next of the sorted entries.
  bool top_is_at_hand() const { return bottom_.top_is_in_run(); }
  const Entry& top_at_hand() const { return *bottom_.run_front(); }

  void pop_at_hand() {
    --size_;
    bottom_.pop_run_front();
  }

  void pop() {
    --size_;
    bottom_.pop();
  }

  const Entry* upcoming(std::size_t distance) const { return bottom_.upcoming(distance); }

  std::uint64_t drain_before(std::uint64_t limit, std::size_t enough, auto&& visit) {
    if (limit <= bottom_.limit() || bottom_.size() > enough) return 0;
    const std::size_t size_before = size_;
    const auto take = [&](const Entry& entry) {
      --size_;
      visit(entry);
    };
    drain_bottom(take);
    while (size_ > 0 && size_before - size_ < enough) {
      bucket& front = next_bucket();
      const std::size_t most = largest_undivided(std::min(enough, bottom::large_bucket));
      if (front.entries.size > most) {
        const bucket large = take_next_bucket();
        if (spawn_rung(large, most)) continue;
        fill_bottom(large);
        break;
      }
      bucket kept;
      std::uint64_t least = latest;
      chunks_.partition(
          front.entries, [=](const Entry& entry) { return entry.coordinate() < limit; }, take,
          [&](const Entry& entry) {
            least = std::min(least, entry.coordinate());
            append(kept, entry);
          });
      if (kept.entries.size > 0 && kept.entries.size <= kept_per_taken * (size_before - size_)) {
        front = kept;
        return least;
      }
      take_next_bucket();
      if (kept.entries.size == 0) continue;
      fill_bottom(kept);
      break;
    }
    return 0;
  }

  /// Visits some entries, among which is the one of least key if its time is not after `bound`. The visitor
  /// may lower `bound`.
  void for_each_candidate(auto&& visit, const auto& bound)
    requires Entry::windowed
  {
    bottom_.for_each_candidate(visit, bound);
    for (auto level = newest_ - rungs_.data(); level >= 0; --level) {
      const rung* row = rungs_.data() + level;
      for (auto at = row->index_of(row->floor); at < row->buckets.size();) {
        const earliest_entry& earliest = row->buckets[at].earliest;
        if (earliest.at <= bound && earliest.entry != nullptr) visit(*earliest.entry);
        // No entry's time is before its VLT, so later buckets have no candidate.
        if (++at < row->buckets.size() && row->start_of(at) > ordered_bits(bound)) return;
      }
    }
  }

  [[gnu::noinline]] void for_each(function_ref<void(const Entry&)> visit) {
    bottom_.for_each(visit);
    for_each_bucket([&](const bucket& each) { chunks_.for_each(each.entries, visit); });
  }

  /// Gathers the entries that stay in one bucket, from which the ladder is built anew.
  [[gnu::noinline]] void erase_if(function_ref<bool(const Entry&)> erased) {
    bucket kept;
    const auto keep = [&](const Entry& entry) {
      if (!erased(entry)) append(kept, entry);
    };
    chunks_.drain(take_bottom().entries, keep);
    for_each_bucket([&](bucket& each) { chunks_.drain(std::exchange(each, {}).entries, keep); });
    newest_ = rungs_.data();
    size_ = kept.entries.size;
    if (size_ > 0) fill_bottom(kept);  // at once, since a push at coordinate 0 goes even to an empty bottom
  }

 private:
  using time = decltype(Entry::time);
  using bottom = ladder_bottom<Entry>;

  static constexpr std::uint64_t latest = ~std::uint64_t{};

  /// Bounds the search in `bucket_for`. With so many rungs, a large bucket is sorted as it is.
  static constexpr std::size_t most_rungs = 17;

  /// `drain_before` leaves the rest of a bucket unsorted, to be read again by the next call, only if it has
  /// taken an entry for every so many of them. That keeps the cost of each taken entry constant.
  static constexpr std::size_t kept_per_taken = 8;

  /// With windows, the entry of least key may be anywhere in the order of VLT, so each bucket knows its own.
  struct earliest_entry {
    time at = forever<time>;
    const Entry* entry = nullptr;

    [[gnu::always_inline]] void consider(const Entry& stored) {
      if (stored.time == at) [[unlikely]] {
        if (entry == nullptr || stored.key() < entry->key()) entry = &stored;
      }
      entry = std::array{entry, &stored}[stored.time < at];  // a branch could not be predicted
      at = std::min(at, stored.time);
    }
  };

  struct bucket {
    typename chunk_lists<Entry>::list entries;
    [[no_unique_address]] only_if<Entry::windowed, earliest_entry> earliest;
  };

  /// Buckets of 2^shift coordinates each. Those below `floor` have been taken, and an entry that would belong
  /// in one of them goes to the bucket at `floor`. The first rung has one bucket, for all beyond the others.
  struct rung {
    coordinate_range range;
    std::uint64_t floor = 0;
    int shift = 0;
    lean_vector<bucket> buckets;

    std::size_t index_of(std::uint64_t at) const { return (at - range.least) >> shift; }
    std::uint64_t start_of(std::size_t index) const { return range.least + (index << shift); }
  };

  [[gnu::always_inline]] bucket& bucket_for(std::uint64_t at) {
    rung* row = newest_;
    while (at > row->range.greatest) --row;
    return row->buckets[row->index_of(std::max(at, row->floor))];
  }

  [[gnu::always_inline]] Entry& append(bucket& to, const Entry& entry) {
    Entry& stored = chunks_.append(to.entries, entry);
    if constexpr (Entry::windowed) to.earliest.consider(stored);
    return stored;
  }

  [[gnu::noinline]] Entry& push_to_bottom(std::uint64_t at, const Entry& entry) {
    Entry& stored = chunks_.append(bottom_entries_, entry);
    bottom_.push({at, &stored});
    return stored;
  }

  [[gnu::noinline]] const Entry* find_top() {
    if (size_ == 0) return nullptr;
    if (bottom_.empty()) {
      fill_bottom(take_next_bucket());
    } else if (bottom_.is_too_wide()) {
      fill_bottom(take_bottom());
    }
    return bottom_.top();
  }

  void drain_bottom(auto&& visit) {
    bottom_.for_each(visit);
    bottom_.clear();
    chunks_.clear(bottom_entries_);
  }

  /// Turns what is left of the bottom back into a bucket.
  [[gnu::noinline]] bucket take_bottom() {
    bucket all;
    drain_bottom([&](const Entry& entry) { append(all, entry); });
    return all;
  }

  /// The earliest bucket with entries. There must be one.
  bucket& next_bucket() {
    bucket* next = &newest_->buckets[newest_->index_of(newest_->floor)];
    while (next->entries.size == 0) ++next;  // a rung's last bucket holds the entry that ends its range
    return *next;
  }

  bucket take_next_bucket() {
    bucket& next = next_bucket();
    if (newest_ != rungs_.data()) {
      newest_->floor = newest_->start_of(static_cast<std::size_t>(&next - newest_->buckets.data()) + 1);
      if (&next == &newest_->buckets.back()) --newest_;
    }
    return std::exchange(next, {});
  }

  /// The size above which a bucket is divided. If the bottom held more than a third of the queue, many of the
  /// pushes would fall into it.
  std::size_t largest_undivided(std::size_t wanted) const {
    return std::max(bottom::small_bucket, std::min(size_ / 3, wanted));
  }

  /// Fills the empty bottom with the earliest bucket, or with its first part if it is large.
  void fill_bottom(bucket earliest) {
    bottom_.adapt_bucket_size();
    const std::size_t most = largest_undivided(bottom_.bucket_size());
    while (earliest.entries.size > most && spawn_rung(earliest, most)) earliest = take_next_bucket();
    chunks_.clear(bottom_entries_);
    bottom_entries_ = earliest.entries;
    bottom_.fill(bottom_entries_);
  }

  /// Divides a bucket into a new rung, aiming at buckets of at most `most` entries. False if all its entries
  /// tie, or there is no room for a rung.
  bool spawn_rung(const bucket& large, std::size_t most) {
    coordinate_range range;
    chunks_.for_each(large.entries, [&](const Entry& entry) { range.include(entry.coordinate()); });
    if (range.least == range.greatest || newest_ == &rungs_.back()) return false;
    const int bits = bucket_bits(large.entries.size, most);
    rung& made = *++newest_;
    made.range = range;
    made.floor = range.least;
    made.shift = range.shift_for(bits);
    made.buckets.assign(range.parts(made.shift), {});
    chunks_.drain(large.entries, [&](const Entry& entry) {
      append(made.buckets[made.index_of(entry.coordinate())], entry);
    });
    return true;
  }

  /// The logarithm of the number of buckets in the next rung, which starts with so many entries.
  int bucket_bits(std::size_t entries, std::size_t most) const {
    const auto bits_for = [](std::size_t buckets, int fewest) {
      constexpr int most_bits = 10;  // the chunk that each bucket is filling should stay in the cache
      return std::clamp(static_cast<int>(std::bit_width(buckets)), fewest, most_bits);
    };
    // A rung that spans the whole queue will take in many times what it starts with, and mostly near its
    // front. So it starts with at least 2^6 buckets, of at most 64 entries on average.
    if (newest_ == rungs_.data())
      return bits_for(size_ / std::min<std::size_t>(64, bottom_.bucket_size()), 6);
    // Others start a quarter full, so that an uneven spread seldom needs a further rung.
    return bits_for(4 * entries / most, 2);
  }

  void for_each_bucket(auto&& visit) {
    for (rung* row = rungs_.data(); row <= newest_; ++row) {
      for (auto at = row->index_of(row->floor); at < row->buckets.size(); ++at) visit(row->buckets[at]);
    }
  }

  chunk_lists<Entry> chunks_;
  std::size_t size_ = 0;
  bottom bottom_;
  typename chunk_lists<Entry>::list bottom_entries_;  // popped ones too, until the bottom is filled again
  std::array<rung, most_rungs> rungs_;
  rung* newest_ = rungs_.data();
};

}  // namespace lookback::detail
