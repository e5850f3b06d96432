#pragma once

#include <concepts>
#include <cstdint>
#include <ostream>
#include <utility>

#include "lookback/detail/support/fail.hpp"

namespace lookback {

/// Names a logical process. Ids count from 0 in the order in which processes are added.
enum class process_id : std::uint32_t {};

inline std::ostream& operator<<(std::ostream& out, process_id id) {
  return out << static_cast<std::uint32_t>(id);
}

/// The consecutive ids of the processes of one type.
class process_range {
 public:
  process_range() = default;
  process_range(process_id first, std::uint32_t count)
      : first_{static_cast<std::uint32_t>(first)}, count_{count} {}

  std::size_t size() const { return count_; }
  bool contains(process_id id) const { return index_of(id) < count_; }

  /// The index that the process's factory was given.
  std::size_t index_of(process_id id) const { return static_cast<std::uint32_t>(id) - first_; }

  /// The id of the process with this index. Throws if there is none.
  template <std::integral Index>
  process_id operator[](Index index) const {
    if (std::cmp_less(index, 0) || std::cmp_greater_equal(index, count_)) {
      detail::fail("there is no process with index ", index, " among the ", count_, " of this type");
    }
    return unchecked(static_cast<std::uint32_t>(index));
  }

  /// As `[]`, for an index known to be in range.
  process_id unchecked(std::uint32_t index) const { return process_id{first_ + index}; }

 private:
  std::uint32_t first_ = 0;
  std::uint32_t count_ = 0;
};

}  // namespace lookback
