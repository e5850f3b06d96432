#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace lookback::detail {

/// An entry whose order begins with the words `coordinate(0)` to `coordinate(coordinates - 1)`.
template <class Entry>
concept coordinated = requires(const Entry& entry) {
  { entry.coordinate(Entry::coordinates - 1) } -> std::same_as<std::uint64_t>;
  { entry < entry } -> std::same_as<bool>;
};

/// Stands for an entry in a sort or a heap. It looks at the entry only to break a tie.
template <coordinated Entry>
struct handle {
  std::uint64_t coordinate;
  const Entry* entry;

  bool operator<(const handle& other) const {
    return coordinate != other.coordinate ? coordinate < other.coordinate : *entry < *other.entry;
  }
  bool operator>(const handle& other) const { return other < *this; }
};

/// The closed range of some coordinates.
struct extent {
  std::uint64_t least = ~std::uint64_t{};
  std::uint64_t greatest = 0;

  void include(std::uint64_t coordinate) {
    least = std::min(least, coordinate);
    greatest = std::max(greatest, coordinate);
  }

  /// The shift that cuts the range into at most 2^bits equal parts.
  int shift_for(int bits) const {
    return std::max(0, static_cast<int>(std::bit_width(greatest - least)) - bits);
  }
};

/// Sorts in linear time: a counting sort on the coordinate, then again within any crowded slot, moving on
/// to the next coordinate where all tie.
template <coordinated Entry>
class distribution_sort {
 public:
  /// `range` is that of the items' coordinates.
  void operator()(std::span<handle<Entry>> items, extent range, int level = 0) {
    if (items.size() <= crowd) return sort_few(items);
    if (range.least == range.greatest) return sort_ties(items, level);

    // What is too long for the cache is first cut into parts that fit.
    const int bits = static_cast<int>(std::bit_width(items.size()));
    const int shift = range.shift_for(
        bits <= cached_bits ? bits + 1 : std::clamp(bits - part_bits, fewest_cut_bits, most_cut_bits));
    const auto slot = [=](const handle<Entry>& item) { return (item.coordinate - range.least) >> shift; };
    starts_.assign(((range.greatest - range.least) >> shift) + 1, 0);
    std::uint32_t counts = 0;  // of all that went before any item in its slot, bit by bit
#pragma GCC unroll 4
    for (const auto& item : items) counts |= starts_[slot(item)]++;
    std::uint32_t total = 0;
#pragma GCC unroll 8
    for (std::uint32_t& start : starts_) total += std::exchange(start, total);
    if (scattered_.size() < items.size()) scattered_.resize(items.size());
#pragma GCC unroll 4
    for (const auto& item : items) scattered_[starts_[slot(item)]++] = item;

    const auto scattered = std::span{scattered_}.first(items.size());
    if (counts < crowd) return insert_all(scattered, items);
    std::copy_n(scattered.data(), items.size(), items.data());
    for (auto begin = items.begin(); begin != items.end();) {
      const auto end =
          std::find_if(begin, items.end(), [&](auto& item) { return slot(item) != slot(*begin); });
      sort_part({begin, end}, level);
      begin = end;
    }
  }

 private:
  static constexpr std::size_t crowd = 16;
  static constexpr int cached_bits = 14;
  static constexpr int part_bits = 11;
  static constexpr int fewest_cut_bits = 6;
  static constexpr int most_cut_bits = 10;

  void sort_part(std::span<handle<Entry>> items, int level) {
    extent range;
    for (const auto& item : items) range.include(item.coordinate);
    (*this)(items, range, level);
  }

  /// Insertion sort, which is linear on what is nearly sorted. The spans may be the same.
  static void insert_all(std::span<const handle<Entry>> from, std::span<handle<Entry>> to) {
    for (std::size_t next = 0; next < from.size(); ++next) {
      const handle<Entry> item = from[next];
      std::size_t place = next;
      for (; place > 0 && item < to[place - 1]; --place) to[place] = to[place - 1];
      to[place] = item;
    }
  }

  /// Places each item by counting those before it, which takes no branch that could be mispredicted.
  static void sort_few(std::span<handle<Entry>> items) {
    std::array<handle<Entry>, crowd> placed;
    std::uint64_t taken = 0;
    for (const auto& item : items) {
      std::size_t place = 0;
      for (const auto& other : items) place += other.coordinate < item.coordinate ? 1U : 0U;
      place += static_cast<std::size_t>(std::countr_one(taken >> place));  // ties follow one another
      taken |= std::uint64_t{1} << place;
      placed[place] = item;
    }
    insert_all({placed.data(), items.size()}, items);
  }

  void sort_ties(std::span<handle<Entry>> items, int level) {
    if (level + 1 == Entry::coordinates) return std::sort(items.begin(), items.end());
    const std::uint64_t shared = items.front().coordinate;
    for (auto& item : items) item.coordinate = item.entry->coordinate(level + 1);
    sort_part(items, level + 1);
    for (auto& item : items) item.coordinate = shared;
  }

  std::vector<std::uint32_t> starts_;
  std::vector<handle<Entry>> scattered_;
};

}  // namespace lookback::detail
