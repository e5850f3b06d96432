#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <functional>
#include <span>
#include <utility>

#include "lookback/detail/containers/lean_vector.hpp"
#include "lookback/detail/queue/coordinates.hpp"

namespace lookback::detail {

/// Sorts in linear time. A counting sort spreads the items over slots by their coordinate, with more slots
/// than items, and an insertion sort then orders the few that share a slot. A crowded slot is sorted again in
/// the same way, by the next coordinate if all its items tie. The object only keeps memory for reuse.
template <coordinated Entry>
class distribution_sort {
  using item = entry_ref<Entry>;

 public:
  /// The items hold their entries' coordinate number `level`, and `range` is the range of those.
  void operator()(std::span<item> items, coordinate_range range, int level = 0) {
    if (items.size() <= few) return sort_few(items);
    if (range.least == range.greatest) return sort_ties(items, level);

    const int shift = range.shift_for(slot_bits(items.size()));
    const auto slot = [=](const item& each) { return (each.coordinate - range.least) >> shift; };
    starts_.assign(range.parts(shift), 0);
    std::uint32_t counts = 0;  // OR-ed together, which is below `few` exactly if each of them is
#pragma GCC unroll 4
    for (const item& each : items) counts |= starts_[slot(each)]++;
    std::uint32_t total = 0;
#pragma GCC unroll 8
    for (std::uint32_t& start : starts_) total += std::exchange(start, total);
    if (scattered_.size() < items.size()) scattered_.resize(items.size());
#pragma GCC unroll 4
    for (const item& each : items) scattered_[starts_[slot(each)]++] = each;

    if (counts < few) return insertion_sort({scattered_.data(), items.size()}, items);
    std::memcpy(items.data(), scattered_.data(), items.size_bytes());
    for (std::size_t begin = 0, end = 0; begin != items.size(); begin = end) {
      while (end != items.size() && slot(items[end]) == slot(items[begin])) ++end;
      sort_part(items.subspan(begin, end - begin), level);
    }
  }

 private:
  /// So many items are sorted by comparing all pairs, which costs less than setting up slots. A power of two.
  static constexpr std::size_t few = 16;

  /// The logarithm of the number of slots for so many items.
  static int slot_bits(std::size_t items) {
    // 2^14 items, their copy and their slots take less than 1 MB, and so stay in the cache.
    constexpr int cached_bits = 14;
    // More are first divided into parts of about 2^11, which fit with room for an uneven spread. There are at
    // least 2^6 parts, so that the pass is worth making, and at most 2^10, so that the places to which it
    // writes stay in the cache too.
    constexpr int part_bits = 11;
    const int bits = static_cast<int>(std::bit_width(items));
    return bits <= cached_bits ? bits + 1 : std::clamp(bits - part_bits, 6, 10);
  }

  [[gnu::noinline]] void sort_part(std::span<item> items, int level) {
    coordinate_range range;
    for (const item& each : items) range.include(each.coordinate);
    (*this)(items, range, level);
  }

  /// Linear on what is nearly sorted. The spans may be the same.
  static void insertion_sort(std::span<const item> from, std::span<item> to) {
    for (std::size_t next = 0; next < from.size(); ++next) {
      const item inserted = from[next];
      std::size_t place = next;
      for (; place > 0 && inserted < to[place - 1]; --place) to[place] = to[place - 1];
      to[place] = inserted;
    }
  }

  /// Places each item by counting the lesser coordinates, which takes no branch that could be mispredicted.
  /// It is faster inline, where the compiler knows that the items are few.
  [[gnu::always_inline]] static void sort_few(std::span<item> items) {
    std::array<item, few> placed;
    std::uint64_t taken = 0;  // a bit for each place
    for (const item& each : items) {
      std::size_t place = 0;
      for (const item& other : items) place += other.coordinate < each.coordinate ? 1U : 0U;
      place += static_cast<std::size_t>(std::countr_one(taken >> place));  // a tie takes the next free place
      taken |= std::uint64_t{1} << place;
      placed[place] = each;
    }
    insertion_sort({placed.data(), items.size()}, items);  // orders the ties
  }

  void sort_ties(std::span<item> items, int level) {
    if (level + 1 == Entry::coordinates) return heap_sort(items.data(), items.data() + items.size());
    const std::uint64_t shared = items.front().coordinate;
    for (item& each : items) each.coordinate = each.entry->coordinate(level + 1);
    sort_part(items, level + 1);
    for (item& each : items) each.coordinate = shared;
  }

  /// For many entries that agree in every coordinate, which is rare. Unlike `std::sort`, this compiles to
  /// little besides the heap functions that `ladder_bottom` needs anyway.
  [[gnu::cold, gnu::noinline]] static void heap_sort(item* begin, item* end) {
    std::make_heap(begin, end, std::greater<>{});
    std::sort_heap(begin, end, std::greater<>{});
    std::reverse(begin, end);
  }

  lean_vector<std::uint32_t> starts_;  // for each slot its count, and then where its next item goes
  lean_vector<item> scattered_;
};

}  // namespace lookback::detail
