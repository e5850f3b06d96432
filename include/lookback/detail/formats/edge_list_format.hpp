#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "lookback/detail/formats/edge_list_layout.hpp"
#include "lookback/detail/formats/first_row_check.hpp"
#include "lookback/io/graph_file_types.hpp"

namespace lookback::detail {

/// Parses a table in which each row is an edge. It reads the first rows twice.
class edge_list_parser {
 public:
  edge_list_parser(line_reader& lines, const graph_file_options& options, node_names& names)
      : lines_{&lines}, options_{&options}, names_{&names}, layout_{layout_finder{lines, options}.find()} {
    lines.rewind();
  }

  /// What a part of the file holds, or the sum for all parts.
  struct tally {
    first_row_check::tally later_rows;
    bool has_weights = false;

    friend tally operator+(const tally& a, const tally& b) {
      return {a.later_rows + b.later_rows, a.has_weights || b.has_weights};
    }
  };

  /// Then the ids depend on all earlier rows, so the file cannot be parsed in parts.
  bool has_named_nodes() const { return layout_.named_nodes; }

  /// Calls `edge(from, to, weight)` for the first row, against which the others are checked.
  void parse_first(std::invocable<std::uint64_t, std::uint64_t, float> auto&& edge) {
    const row* const fields = next_row();
    if (fields == nullptr) return;
    const auto [from, to, has_name] = parse_row(*fields, edge);
    first_.emplace(first_row{{*fields, from, to}, excerpt(lines_->line()), has_name});
  }

  /// The same for each row that is left. They may be a part of the file.
  tally parse(std::invocable<std::uint64_t, std::uint64_t, float> auto&& edge) {
    first_row_check::tally rows;
    while (const row* const fields = first_ ? next_row() : nullptr) {
      const auto [from, to, has_name] = parse_row(*fields, edge);
      rows = rows + first_->check.of_row(from, to, has_name);
    }
    return {rows, has_weights_};
  }

  void check(const tally& all) const {
    if (layout_.header || options_->header != header_row::detect || !first_) return;
    if (first_->has_name ? first_->check.may_be_title(all.later_rows)
                         : !layout_.named_nodes && first_->check.may_be_sizes(all.later_rows)) {
      lines_->refuse_at(layout_.first_line,
                        concat("'", first_->text, "' may be an edge, or ",
                               first_->has_name ? "a title or header" : "the numbers of nodes and edges",
                               ": set the option header to absent if it is an edge, and to present if not"));
    }
  }

  /// The columns that were read, by name where the header has one.
  edge_columns columns(const tally& all) const {
    const auto described = [&](std::size_t column) -> file_column {
      if (is_name(layout_.heading(column))) return std::string{layout_.heading(column)};
      return static_cast<int>(column + 1);
    };
    edge_columns read{described(layout_.source), described(layout_.target)};
    if (all.has_weights) read.weight = described(*layout_.weight);
    return read;
  }

 private:
  using row = std::vector<std::string_view>;

  struct first_row {
    first_row_check check;
    std::string text;
    bool has_name;
  };

  /// Returns the two ids, and whether either node has a name.
  std::tuple<std::uint64_t, std::uint64_t, bool> parse_row(const row& fields, auto& edge) {
    const std::string_view source = fields[layout_.source];
    const std::string_view target = fields[layout_.target];
    const std::uint64_t from = id(source);
    const std::uint64_t to = id(target);
    edge(from, to, weight(fields));
    return {from, to, layout_.named_nodes && (is_name(source) || is_name(target))};
  }

  /// Null at the end.
  const row* next_row() {
    while (lines_->next()) {
      if (const auto comment = comment_in(lines_->line())) {
        if (layout_.named_nodes) refuse_if_edge(*comment);
        continue;
      }
      if (lines_->number() < layout_.first_line) continue;
      const row& fields = splitter_.split(lines_->line(), layout_.separator);
      if (fields.empty()) continue;
      if (const std::string_view last = fields.back();
          last.starts_with('"') && std::count(last.begin(), last.end(), '"') % 2 != 0)
        refuse_row("has a quote that does not close: keep each row on one line");
      if (fields.size() <= std::max(layout_.source, layout_.target)) {
        refuse_row(concat("has no column ", std::max(layout_.source, layout_.target) + 1,
                          ": a row needs two nodes, separated as in the first row"));
      }
      if (fields.size() > layout_.most_fields) {
        refuse_row(
            "has more fields than the first row or the header: quote a field that holds the separator, "
            "or set the option columns to skip the rest");
      }
      if (layout_.named_nodes && layout_.header &&
          fields[layout_.source] == layout_.heading(layout_.source) &&
          fields[layout_.target] == layout_.heading(layout_.target))
        refuse_row("repeats the header: remove it");
      return &fields;
    }
    return nullptr;
  }

  [[noreturn]] void refuse_row(const std::string& reason) const {
    lines_->refuse(concat("'", excerpt(lines_->line()), "' ", reason));
  }

  /// Where nodes have names, a line such as "#python,#java" may be an edge and not a comment.
  void refuse_if_edge(std::string_view comment) {
    if (comment.empty() || is_blank(comment.front())) return;
    if (layout_.header && lines_->number() <= layout_.header->line) return;
    const std::size_t fields = sampled_row{0, comment}.fields.size();
    const bool ends_in_tag = layout_.separator == ' ' && fields == 1 && comment.find(" #") != comment.npos;
    if (ends_in_tag || (fields > 1 && fields <= layout_.most_fields))
      refuse_row("may be a comment or an edge: put a space after the sign of a comment, or quote the name");
  }

  std::uint64_t id(std::string_view label) {
    if (layout_.named_nodes) return id_of_name(label);
    if (const auto number = parse_node_number(label)) return *number;
    refuse_node_number(label);
  }

  [[noreturn]] void refuse_node_number(std::string_view label) const {
    const bool may_be_title = lines_->number() == layout_.first_line && !layout_.header;
    lines_->refuse(concat(
        "the node '", excerpt(label), "' is not a whole number below 2^63 with all its digits: correct it, ",
        may_be_title ? "set the option header to present if this row is no edge, " : "",
        "set the option labels to names, or set the option columns if this column holds no nodes"));
  }

  std::uint64_t id_of_name(std::string_view label) {
    if (label.empty()) refuse_row("lacks a node: fill it in, or remove the row");
    if (options_->labels == node_labels::detect && marks_missing_value(label)) {
      lines_->refuse(
          concat("the node '", excerpt(label),
                 "' may stand for a missing value: correct it, or set the option labels to names"));
    }
    std::string name;  // with one quote for each doubled one, as CSV escapes them
    for (std::size_t at = 0; at < label.size(); at += label.substr(at, 2) == "\"\"" ? 2U : 1U)
      name += label[at];
    if (const auto known = names_->find(name)) return *known;
    const std::uint64_t added = names_->add(name);
    if (options_->labels == node_labels::detect) refuse_other_spelling(added);
    return added;
  }

  void refuse_other_spelling(std::uint64_t added) {
    const auto [earlier, is_new] = ids_by_lower_case_.try_emplace(lower_case(names_->at(added)), added);
    if (is_new) return;
    lines_->refuse(
        concat("the nodes '", excerpt(names_->at(added)), "' and '", excerpt(names_->at(earlier->second)),
               "' differ only in case: spell them alike, or set the option labels to names if they are two"));
  }

  static bool marks_missing_value(std::string_view label) {
    constexpr std::array<std::string_view, 9> marks{"NA",   "N/A",  "<NA>", "NaN", "nan",
                                                    "NULL", "null", "None", "\\N"};
    return begins_with_error_cell(label) || std::find(marks.begin(), marks.end(), label) != marks.end();
  }

  float weight(const row& fields) {
    if (!layout_.weight) return 1;
    const bool absent = *layout_.weight >= fields.size();
    if (absent && layout_.weight_may_be_absent) return 1;
    std::optional<std::string_view> text = absent ? "" : fields[*layout_.weight];
    if (text->starts_with('{') && text->ends_with('}')) text = weight_in_dictionary(*text);
    if (!text) return 1;
    has_weights_ = true;
    const auto number = parse_decimal(*text);
    if (number && !number->negative && !may_group_thousands(*text, ',')) {
      if (const auto value = as_weight(number->magnitude())) return *value;
    }
    lines_->refuse(
        concat("the weight '", excerpt(*text),
               "' is not a plain number from 0 up, such as 1250 or 1.25: correct it, or set the option "
               "columns to those of the nodes alone, such as ",
               layout_.source + 1, ",", layout_.target + 1));
  }

  /// NetworkX writes an edge's attributes as {'weight': 4, 'colour': 'red'} or {'weight': np.float64(4.0)}.
  static std::optional<std::string_view> weight_in_dictionary(std::string_view text) {
    const std::size_t key = text.find("'weight':");
    if (key == text.npos) return std::nullopt;
    text.remove_prefix(text.find(':', key) + 1);
    text = text.substr(0, text.find_first_of(",)}"));
    return text.substr(text.find_last_of(" (") + 1);
  }

  line_reader* lines_;
  const graph_file_options* options_;
  node_names* names_;
  edge_list_layout layout_;
  row_splitter splitter_;
  std::optional<first_row> first_;
  std::unordered_map<std::string, std::uint64_t> ids_by_lower_case_;
  bool has_weights_ = false;
};

}  // namespace lookback::detail
