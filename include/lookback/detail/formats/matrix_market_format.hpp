#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lookback/detail/formats/table_row.hpp"
#include "lookback/io/line_reader.hpp"

namespace lookback::detail {

/// Parses a square matrix in the Matrix Market format of NIST. The entry in row i and column j is an edge
/// from i to j, which weighs the entry's magnitude. Nodes count from 1.
class matrix_market_parser {
 public:
  explicit matrix_market_parser(line_reader& lines) : lines_{&lines} {
    read_banner();
    if (!next_row() || words_.size() != (dense_ ? 2 : 3))
      lines.refuse(concat("the banner must be followed by: rows columns", dense_ ? "" : " entries"));
    nodes_ = whole(0);
    if (whole(1) != nodes_) {
      lines.refuse(
          concat("a matrix of ", nodes_, " by ", whole(1),
                 " is not square: list its entries as edges, with different names for rows and columns"));
    }
    const std::uint64_t side = std::min<std::uint64_t>(nodes_, 1U << 31);  // no file is long enough for more
    entries_ = !dense_ ? whole(2) : !symmetric_ ? side * side : side * (side + 1) / 2 - (skew_ ? side : 0);
  }

  /// Moves past the banner, if the file has one. Network Repository writes it with a single %.
  static bool find_banner(line_reader& lines) {
    while (lines.number() < latest_banner_line && lines.next()) {
      const std::string_view line = lines.line();
      if (line.starts_with("%%MatrixMarket") ||
          (comment_in(line) && folded(line).starts_with("matrixmarketmatrix")))
        return true;
    }
    return false;
  }

  std::uint64_t nodes() const { return nodes_; }
  bool has_values() const { return values_ > 0; }

  /// Whether each entry stands for its mirror image too.
  bool is_symmetric() const { return symmetric_; }

  /// The number of entries in a part of the file, or in all parts.
  using tally = std::uint64_t;

  /// Calls `edge(from, to, weight)` for each entry that is listed. A zero in a dense matrix is no edge. The
  /// lines may be a part of the file, before which some entries lie.
  tally parse(std::invocable<std::uint64_t, std::uint64_t, float> auto&& edge,
              std::uint64_t entries_before = 0) {
    std::uint64_t column = 1;
    std::uint64_t in_column = entries_before;  // the entries above the next one, in a dense matrix
    tally found = 0;
    for (; next_row(); ++found, ++in_column) {
      if (entries_before + found >= entries_)
        lines_->refuse("there are more entries than the size line promises");
      require_numbers(dense_ ? 0 : 2);
      if (!dense_) {
        edge(node(0), node(1), magnitude(2));
        continue;
      }
      for (; first_row_of(column) + in_column > nodes_; ++column)
        in_column -= nodes_ + 1 - first_row_of(column);
      if (const float weight = magnitude(0); weight != 0)
        edge(first_row_of(column) + in_column, column, weight);
    }
    return found;
  }

  /// At the end of the file.
  void check(tally all) const {
    if (all < entries_) lines_->refuse("the file ends before all the entries that the size line promises");
  }

 private:
  static constexpr std::size_t latest_banner_line = 20;  // it belongs on line 1, but people add titles

  void read_banner() {
    if (!find_banner(*lines_))
      lines_->refuse_at(1,
                        "the banner is missing, such as: %%MatrixMarket matrix coordinate pattern symmetric");
    const std::string banner = folded(lines_->line());
    std::string_view rest = banner;
    const auto take = [&](std::string_view word) {
      const bool found = rest.starts_with(word);
      if (found) rest.remove_prefix(word.size());
      return found;
    };
    const bool is_matrix = take("matrixmarketmatrix");
    dense_ = take("array");
    const bool has_storage = dense_ || take("coordinate");
    values_ = take("complex") ? 2 : take("real") || take("double") || take("integer") ? 1 : 0;
    const bool has_field = values_ > 0 || (!dense_ && take("pattern"));
    skew_ = take("skewsymmetric");
    symmetric_ = skew_ || take("symmetric") || take("hermitian");
    if (is_matrix && has_storage && has_field && (symmetric_ || take("general"))) return;
    lines_->refuse(concat("'", excerpt(lines_->line()),
                          "' is not: %%MatrixMarket matrix coordinate|array pattern|integer|real|complex "
                          "general|symmetric|skew-symmetric|hermitian"));
  }

  bool next_row() { return lines_->next_words(words_, line_reader::empty_lines::skipped); }

  std::uint64_t first_row_of(std::uint64_t column) const { return symmetric_ ? column + (skew_ ? 1 : 0) : 1; }

  void require_numbers(std::size_t indices) const {
    if (words_.size() != indices + values_) {
      lines_->refuse(concat("'", excerpt(lines_->line()), "' does not have the ", indices + values_,
                            " numbers that the banner calls for: correct one or the other"));
    }
  }

  std::uint64_t whole(std::size_t index) const {
    if (const auto value = parse_node_number(words_[index])) return *value;
    lines_->refuse(concat("'", excerpt(words_[index]), "' is not a whole number below 2^63"));
  }

  std::uint64_t node(std::size_t index) const {
    const std::uint64_t value = whole(index);
    if (value < 1 || value > nodes_)
      lines_->refuse(concat("the index ", value, " is not between 1 and ", nodes_));
    return value;
  }

  float magnitude(std::size_t first) const {
    double length = has_values() ? 0 : 1;
    for (std::size_t index = first; index < words_.size(); ++index) {
      const auto part = parse_decimal(words_[index]);
      if (part) length = std::hypot(length, part->magnitude());
      if (!part || may_group_thousands(words_[index], ',') || !as_weight(length))
        lines_->refuse(
            concat("the value '", excerpt(words_[index]), "' is not a plain number that fits a float"));
    }
    return static_cast<float>(length);
  }

  line_reader* lines_;
  std::vector<std::string_view> words_;
  std::uint64_t nodes_ = 0;
  std::uint64_t entries_ = 0;
  std::size_t values_ = 0;  // in each entry
  bool dense_ = false;
  bool symmetric_ = false;
  bool skew_ = false;
};

}  // namespace lookback::detail
