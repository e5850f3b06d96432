#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "lookback/detail/formats/table_row.hpp"

namespace lookback::detail {

/// In an edge list without a header, the first row is read as an edge. This watches the other rows for signs
/// that it was a title or a line of sizes instead.
class first_row_check {
 public:
  first_row_check(const std::vector<std::string_view>& fields, std::uint64_t from, std::uint64_t to)
      : nodes_{from, to},
        is_weighted_{fields.size() > 2 && (fields.back().starts_with('{') || !is_name(fields.back()))},
        promised_rows_{fields.size() == 2 || from == to ? parse_digits(fields.back()).value_or(0) : 0} {}

  /// What some of the other rows show, or all of them.
  struct tally {
    std::uint64_t rows = 0;
    std::uint64_t highest = 0;
    bool meets_named_row = false;

    friend tally operator+(const tally& a, const tally& b) {
      return {a.rows + b.rows, std::max(a.highest, b.highest), a.meets_named_row || b.meets_named_row};
    }
  };

  tally of_row(std::uint64_t from, std::uint64_t to, bool has_name) const {
    return {1, std::max(from, to),
            has_name && (from == nodes_[0] || from == nodes_[1] || to == nodes_[0] || to == nodes_[1])};
  }

  /// For a first row with a name in it. A title or a header has no node in common with the named edges below
  /// it.
  bool may_be_title(const tally& all) const { return all.rows > 0 && !is_weighted_ && !all.meets_named_row; }

  /// For a first row of numbers: whether, as "nodes edges" or "nodes nodes edges", it fits the rows below it.
  bool may_be_sizes(const tally& all) const {
    return all.rows > 1 && all.rows == promised_rows_ && all.highest <= nodes_[0] &&
           (nodes_[0] == nodes_[1] || all.highest + 1 >= nodes_[0]);
  }

 private:
  std::array<std::uint64_t, 2> nodes_;
  bool is_weighted_;
  std::uint64_t promised_rows_;
};

}  // namespace lookback::detail
