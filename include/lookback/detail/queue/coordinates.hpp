#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstdint>

// What the queue needs to know of its entries, which is not what they mean.
namespace lookback::detail {

/// An entry whose order begins with the words `coordinate(0)` to `coordinate(coordinates - 1)`, so that it
/// can be put in a bucket by arithmetic. "The coordinate" is the first of them, which for an event is its
/// VLT.
template <class Entry>
concept coordinated = requires(const Entry& entry) {
  { entry.coordinate(Entry::coordinates - 1) } -> std::same_as<std::uint64_t>;
  { entry < entry } -> std::same_as<bool>;
};

/// Stands for an entry in a sort or a heap, so that the entry need not move. It is read only to break a tie.
template <coordinated Entry>
struct entry_ref {
  std::uint64_t coordinate;
  const Entry* entry;

  bool operator<(const entry_ref& other) const {
    return coordinate != other.coordinate ? coordinate < other.coordinate : *entry < *other.entry;
  }
  bool operator>(const entry_ref& other) const { return other < *this; }
};

/// The closed range of some coordinates.
struct coordinate_range {
  std::uint64_t least = ~std::uint64_t{};
  std::uint64_t greatest = 0;

  void include(std::uint64_t coordinate) {
    least = std::min(least, coordinate);
    greatest = std::max(greatest, coordinate);
  }

  /// The shift that divides the range into at most 2^bits equal parts.
  int shift_for(int bits) const {
    return std::max(0, static_cast<int>(std::bit_width(greatest - least)) - bits);
  }

  std::size_t parts(int shift) const { return ((greatest - least) >> shift) + 1; }
};

}  // namespace lookback::detail
