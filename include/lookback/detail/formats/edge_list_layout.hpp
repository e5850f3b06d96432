#pragma once

#include <algorithm>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "lookback/detail/formats/edge_list_header.hpp"

namespace lookback::detail {

/// Where an edge list keeps its edges. Columns count from 0.
struct edge_list_layout {
  std::size_t first_line = 0;
  char separator = ' ';
  std::size_t source = 0;
  std::size_t target = 1;
  std::optional<std::size_t> weight;
  bool weight_may_be_absent = false;
  std::size_t most_fields = std::numeric_limits<std::size_t>::max();
  bool named_nodes = false;
  std::optional<sampled_row> header;

  std::string_view heading(std::size_t column) const { return header ? header->field(column) : ""; }
};

/// Finds the layout from the caller's options, else from the header, else from the first rows.
class layout_finder {
 public:
  layout_finder(line_reader& lines, const graph_file_options& options)
      : lines_{&lines}, options_{&options}, sample_{lines} {}

  edge_list_layout find() {
    layout_.header = header_finder{sample_, *options_}.take();
    if (sample_.rows().empty())
      fail(lines_->name(), " has no edges: write a source and a target on each line");
    layout_.first_line = first().line;
    layout_.separator = separator();
    sample_.split_rows_at(layout_.separator);
    if (layout_.header && layout_.header->has_only_numbers()) layout_.header.reset();
    if (options_->columns) {
      use_chosen_columns(*options_->columns);
    } else if (layout_.header) {
      use_header();
    } else {
      use_first_columns();
    }
    layout_.named_nodes = options_->labels == node_labels::detect
                              ? sample_.holds_names(layout_.source, layout_.target)
                              : options_->labels == node_labels::names;
    return layout_;
  }

 private:
  const sampled_row& first() const { return sample_.rows().front(); }

  /// The header's separator is trusted most, since the name of a node may contain another, such as a comma.
  char separator() const {
    const char of_header = layout_.header ? layout_.header->separator : ' ';
    return of_header != ' ' && first().text.find(of_header) != std::string::npos ? of_header
                                                                                 : sample_.usual_separator();
  }

  [[noreturn]] void ask_for_columns(const sampled_row& row, const std::string& reason) const {
    lines_->refuse_at(row.line,
                      concat("in '", excerpt(row.text), "', ", reason,
                             ": set the option columns to the names or positions of the source, the "
                             "target and any weight, such as 2,3 or 1,2,3"));
  }

  /// R and pandas may begin each row with its name, and leave that column out of the header.
  void add_heading_for_row_names() {
    sampled_row& header = *layout_.header;
    if (header.fields.size() >= first().fields.size()) return;
    const bool quoted = header.text.starts_with('"') && first().text.starts_with('"');
    const bool indented = header.text.starts_with(' ') && !first().text.starts_with(' ');
    const bool counted = sample_.counts_rows() &&
                         (indented || header.fields.size() > 2 || sample_.nodes_follow_first_column());
    if (header.fields.size() + 1 != first().fields.size() || !(quoted || counted))
      ask_for_columns(first(),
                      concat("there are more fields than the header on line ", header.line, " names"));
    header.fields.emplace(header.fields.begin());
  }

  void use_chosen_columns(const edge_columns& chosen) {
    if (std::holds_alternative<std::string>(chosen.source) && layout_.header) add_heading_for_row_names();
    if (layout_.header && layout_.header->fields.size() < first().fields.size()) layout_.header.reset();
    layout_.source = position_of(chosen.source);
    layout_.target = position_of(chosen.target);
    if (chosen.weight) layout_.weight = position_of(*chosen.weight);
    if (layout_.source == layout_.target || layout_.weight == layout_.source ||
        layout_.weight == layout_.target)
      fail(lines_->name(), ": the option columns has one column twice");
    if (layout_.header) layout_.most_fields = layout_.header->fields.size();
  }

  std::size_t position_of(const file_column& column) const {
    if (const int* position = std::get_if<int>(&column)) {
      if (*position < 1) fail(lines_->name(), " has no column ", *position, ": columns count from 1");
      return static_cast<std::size_t>(*position - 1);
    }
    const auto& name = std::get<std::string>(column);
    if (!layout_.header) ask_for_columns(first(), concat("there is no header with the column '", name, "'"));
    std::vector<std::size_t> found;
    for (std::size_t each = 0; each < layout_.header->fields.size(); ++each) {
      if (folded(layout_.heading(each)) == folded(name)) found.push_back(each);
    }
    if (found.size() != 1)
      ask_for_columns(*layout_.header, concat(found.size(), " columns are called '", name, "'"));
    return found[0];
  }

  void use_header() {
    add_heading_for_row_names();
    const sampled_row& header = *layout_.header;
    const column_roles roles{header};
    if (roles.sources.size() > 1 || roles.targets.size() > 1 || roles.weights.size() > 1)
      ask_for_columns(header, "two columns have names that mean the same");
    if (!roles.weights.empty()) layout_.weight = roles.weights[0];
    layout_.most_fields = header.fields.size();
    std::vector<std::size_t> nodes;
    if (roles.has_nodes()) {
      nodes = {roles.sources[0], roles.targets[0]};
    } else {
      for (std::size_t column = 0; column < header.fields.size(); ++column) {
        if (!header.fields[column].empty() && column != layout_.weight) nodes.push_back(column);
      }
    }
    if (nodes.size() != 2) ask_for_columns(header, "the header does not say which columns hold the nodes");
    layout_.source = nodes[0];
    layout_.target = nodes[1];
  }

  /// Source, target and perhaps a weight, unless the rows look like something else.
  void use_first_columns() {
    // KONECT's first comment tells the kind of network. Its columns are source, target, weight and time.
    const auto& comment = sample_.first_comment();
    const std::string_view kind = comment ? comment->field(0) : "";
    if (kind == "bip") {
      lines_->refuse_at(comment->line,
                        "'bip' means that each column numbers its own nodes: give the two kinds different "
                        "names, or set the option columns to 1,2 if equal numbers are one node");
    }
    const bool is_konect = kind == "sym" || kind == "asym";
    layout_.weight_may_be_absent = is_blank(layout_.separator);
    if (layout_.weight_may_be_absent || first().fields.size() > 2) layout_.weight = 2;
    layout_.most_fields = is_konect ? 4 : layout_.weight ? 3 : 2;
    if (is_konect) return;
    if (first().fields.size() > 3) ask_for_columns(first(), "no header says which columns hold the nodes");
    if (sample_.nodes_follow_first_column())
      ask_for_columns(first(), "the first column may be a time or a row number, and not the source");
    if (sample_.holds_clock_times(2))
      ask_for_columns(first(), "the third column may be a time, and not a weight; 1,2 would skip it");
  }

  line_reader* lines_;
  const graph_file_options* options_;
  edge_list_sample sample_;
  edge_list_layout layout_;
};

}  // namespace lookback::detail
