#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "lookback/model/process_id.hpp"

namespace lookback::detail {

/// A process's type, and its index within that type.
struct address {
  std::uint8_t type;
  std::uint32_t index;
};

/// The ids of all processes. Each type has one range, and the ranges follow one another from 0.
template <std::size_t Types>
class address_book {
 public:
  address_book() { starts_.fill(std::numeric_limits<std::uint32_t>::max()); }

  /// Gives the next ids to a type that has none yet.
  const process_range& add(std::size_t type, std::uint32_t count) {
    starts_[added_] = size_;
    types_[added_++] = static_cast<std::uint8_t>(type);
    ranges_[type] = {process_id{size_}, count};
    size_ += count;
    return ranges_[type];
  }

  std::uint32_t size() const { return size_; }
  bool contains(process_id id) const { return static_cast<std::uint32_t>(id) < size_; }
  const process_range& of_type(std::size_t type) const { return ranges_[type]; }

  /// The id must exist. This counts the ranges that start at or before it, which takes no branch.
  address find(process_id id) const {
    const auto number = static_cast<std::uint32_t>(id);
    if constexpr (Types == 1) return {0, number};
    std::size_t place = 0;
    for (std::size_t later = 1; later < Types; ++later) place += number >= starts_[later];
    return {types_[place], number - starts_[place]};
  }

 private:
  std::uint32_t size_ = 0;
  std::array<std::uint32_t, Types> starts_;  // in the order of adding, as is `types_`
  std::array<std::uint8_t, Types> types_{};
  std::size_t added_ = 0;
  std::array<process_range, Types> ranges_;
};

}  // namespace lookback::detail
