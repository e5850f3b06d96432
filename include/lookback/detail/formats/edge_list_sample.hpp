#pragma once

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "lookback/detail/formats/table_row.hpp"
#include "lookback/io/line_reader.hpp"

namespace lookback::detail {

/// A line and its fields. At first it is split at its own most likely separator.
struct sampled_row {
  sampled_row(std::size_t number, std::string_view content) : line{number}, text{content} {
    split_at(row_splitter::separator_of(content));
  }

  void split_at(char chosen) {
    row_splitter splitter;
    const auto& parts = splitter.split(text, chosen);
    fields.assign(parts.begin(), parts.end());
    separator = chosen;
  }

  std::string_view field(std::size_t column) const {
    return column < fields.size() ? fields[column] : std::string_view{};
  }

  /// How many of the fields are numbers.
  std::size_t numbers() const {
    return static_cast<std::size_t>(std::count_if(fields.begin(), fields.end(), [](const std::string& each) {
      return !each.empty() && !is_name(each);
    }));
  }

  bool has_only_numbers() const { return numbers() == fields.size(); }

  std::size_t line;
  std::string text;
  char separator = ' ';
  std::vector<std::string> fields;
};

/// The first rows of an edge list, and what they suggest about its columns.
class edge_list_sample {
 public:
  explicit edge_list_sample(line_reader& lines) {
    while (rows_.size() < most_rows && lines.next()) {
      if (const auto comment = comment_in(lines.line())) {
        if (!rows_.empty()) continue;
        last_comment_.emplace(lines.number(), *comment);
        if (!first_comment_) first_comment_ = last_comment_;
      } else if (sampled_row row{lines.number(), lines.line()}; !row.fields.empty()) {
        rows_.push_back(std::move(row));
      }
    }
    find_usual_shape();
  }

  const std::vector<sampled_row>& rows() const { return rows_; }

  /// Of the comments above the first row.
  const std::optional<sampled_row>& first_comment() const { return first_comment_; }
  const std::optional<sampled_row>& last_comment() const { return last_comment_; }

  /// The usual shape: the separator and the number of fields that most rows have.
  char usual_separator() const { return usual_separator_; }
  std::size_t usual_width() const { return usual_width_; }

  /// Removes a row and all above it, and returns that row.
  sampled_row take_row(std::size_t index) {
    sampled_row taken = std::move(rows_[index]);
    rows_.erase(rows_.begin(), rows_.begin() + static_cast<std::ptrdiff_t>(index) + 1);
    return taken;
  }

  /// Undoes `take_row(0)`.
  void put_back(sampled_row first) { rows_.insert(rows_.begin(), std::move(first)); }

  void split_rows_at(char separator) {
    for (sampled_row& row : rows_) row.split_at(separator);
  }

  bool has_usual_shape(const sampled_row& row) const {
    return row.separator == usual_separator_ && row.fields.size() == usual_width_;
  }

  /// Whether a name in the row also stands in a different row of the usual shape, as nodes do.
  bool shares_a_name(const sampled_row& row) const {
    const std::set<std::string_view> own{row.fields.begin(), row.fields.end()};
    const auto shared = [&](const std::string& field) { return own.contains(field) && is_name(field); };
    return std::any_of(rows_.begin(), rows_.end(), [&](const sampled_row& other) {
      return has_usual_shape(other) && other.fields != row.fields &&
             std::any_of(other.fields.begin(), other.fields.end(), shared);
    });
  }

  /// Whether the two columns hold named nodes: two different rows have the same name, or names begin in the
  /// first row and go on. Otherwise a name among numbers is more likely a typing error, a title or a footer.
  bool holds_names(std::size_t source, std::size_t target) const {
    const auto has_name = [&](const sampled_row& row) {
      return is_name(row.field(source)) || is_name(row.field(target));
    };
    if (has_name(rows_.front()) &&
        (rows_.size() == 1 || std::any_of(rows_.begin() + 1, rows_.end(), has_name)))
      return true;
    std::map<std::string_view, const sampled_row*> first_seen;
    for (const sampled_row& row : rows_) {
      for (const std::string_view label : {row.field(source), row.field(target)}) {
        if (is_name(label) && first_seen.try_emplace(label, &row).first->second->fields != row.fields)
          return true;
      }
    }
    return false;
  }

  /// Whether the first column counts the rows, from 0 or from 1.
  bool counts_rows() const {
    std::uint64_t next = rows_.front().field(0) == "0" ? 0 : 1;
    return std::all_of(rows_.begin(), rows_.end(),
                       [&](const sampled_row& row) { return parse_digits(row.field(0)) == next++; });
  }

  /// Whether every value of a column could be a Unix time. Those have been at least 10^8 since 1973.
  bool holds_clock_times(std::size_t column) const {
    return std::all_of(rows_.begin(), rows_.end(), [&](const sampled_row& row) {
      const auto number = parse_decimal(row.field(column));
      return number && number->magnitude() >= 1e8;
    });
  }

  /// Whether the second and third columns look more like the nodes than the first and second do, as in rows
  /// of "time i j" or of "index source target".
  bool nodes_follow_first_column() const {
    const auto could_be_contact = [](const sampled_row& row) {
      return parse_node_number(row.field(2)) && row.field(1) != row.field(2);
    };
    if (!std::all_of(rows_.begin(), rows_.end(), could_be_contact)) return false;
    const auto is_loop = [](const sampled_row& row) { return row.field(0) == row.field(1); };
    if (rows_.size() > 1 && counts_rows() && std::any_of(rows_.begin(), rows_.end(), is_loop)) return true;
    const value_set first = values(0);
    const value_set second = values(1);
    const value_set third = values(2);
    // The two columns of nodes tend to share values, which a column of times does with neither.
    const double as_edges = similarity(first, second);
    if (as_edges == 0 && (holds_clock_times(0) ? !holds_clock_times(1) : is_periodic(first))) return true;
    if (first == value_set{"0"} || first == value_set{"1"}) return false;  // a star around one node
    const double as_contacts = similarity(second, third);
    // A weight may equal a node by chance, so the overlap must be sizeable, and clearly the greatest.
    return as_contacts >= 0.1 && as_contacts > 2 * std::max(as_edges, similarity(first, third));
  }

 private:
  using value_set = std::set<std::string_view>;

  /// Enough for nodes to recur in most files, and few enough to take no noticeable time.
  static constexpr std::size_t most_rows = 1000;

  /// Of two shapes that are equally frequent it takes the later, since titles come first.
  void find_usual_shape() {
    std::map<std::pair<char, std::size_t>, std::size_t> counts;
    std::size_t most = 0;
    for (const sampled_row& row : rows_) {
      const std::size_t count = ++counts[{row.separator, row.fields.size()}];
      if (row.fields.size() < 2 || count < most) continue;
      most = count;
      usual_separator_ = row.separator;
      usual_width_ = row.fields.size();
    }
  }

  value_set values(std::size_t column) const {
    value_set found;
    for (const sampled_row& row : rows_) found.insert(row.field(column));
    return found;
  }

  /// The Jaccard index: the share of all values that both sets have.
  static double similarity(const value_set& some, const value_set& others) {
    value_set all = some;
    all.insert(others.begin(), others.end());
    return static_cast<double>(some.size() + others.size() - all.size()) / static_cast<double>(all.size());
  }

  /// Whether the values are multiples of a period of 10 or more, as a sensor's times are.
  static bool is_periodic(const value_set& times) {
    std::uint64_t period = 0;
    for (const std::string_view each : times) period = std::gcd(period, parse_node_number(each).value_or(1));
    return times.size() > 1 && period >= 10;
  }

  std::vector<sampled_row> rows_;
  std::optional<sampled_row> first_comment_;
  std::optional<sampled_row> last_comment_;
  char usual_separator_ = ' ';
  std::size_t usual_width_ = 0;
};

}  // namespace lookback::detail
