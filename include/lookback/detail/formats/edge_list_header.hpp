#pragma once

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "lookback/detail/formats/edge_list_sample.hpp"
#include "lookback/io/graph_file_types.hpp"

// Tells the titles and the header of an edge list from its edges.
namespace lookback::detail {

/// The columns that a header calls by one of some names. Case, punctuation and a final "node" or "id" do not
/// count, so FromNodeId is "from".
inline std::vector<std::size_t> columns_called(const sampled_row& header,
                                               std::initializer_list<std::string_view> names) {
  std::vector<std::size_t> found;
  for (std::size_t column = 0; column < header.fields.size(); ++column) {
    std::string word = folded(header.fields[column]);
    for (const std::string_view ending : {"id", "node"}) {
      if (word.size() > ending.size() && word.ends_with(ending)) word.resize(word.size() - ending.size());
    }
    if (std::find(names.begin(), names.end(), word) != names.end()) found.push_back(column);
  }
  return found;
}

/// The columns of a header that have a customary name for each role.
struct column_roles {
  explicit column_roles(const sampled_row& header)
      : sources{columns_called(header, {"source", "from", "src", "node1", "id1"})},
        targets{columns_called(header, {"target", "to", "dst", "dest", "destination", "node2", "id2"})},
        weights{columns_called(header, {"weight", "weights", "w"})},
        by_letters{sources.empty() || targets.empty()} {
    if (!by_letters) return;
    sources = columns_called(header, {"u", "i"});
    targets = columns_called(header, {"v", "j"});
  }

  bool has_nodes() const { return !sources.empty() && !targets.empty(); }

  std::vector<std::size_t> sources, targets, weights;
  bool by_letters;  ///< the columns are called u and v, or i and j, which could also be names of nodes
};

/// Removes the titles and the header from the rows of a sample.
class header_finder {
 public:
  header_finder(edge_list_sample& sample, const graph_file_options& options)
      : sample_{&sample}, options_{&options} {}

  /// The header, if there is one. It may be a comment, as SNAP and NumPy write it.
  std::optional<sampled_row> take() {
    if (options_->header == header_row::absent) return std::nullopt;
    if (const auto index = customary_header()) return sample_->take_row(*index);
    const std::size_t least_edges = options_->header == header_row::present ? 0 : 1;
    for (std::size_t titles = 0; titles < most_titles && rows().size() > least_edges; ++titles) {
      sampled_row first = sample_->take_row(0);
      if (is_header(first)) return first;
      if (is_title(first)) continue;
      if (options_->header == header_row::present) return first;
      sample_->put_back(std::move(first));
      break;
    }
    const auto& comment = sample_->last_comment();
    return comment && is_commented_header(*comment) ? comment : std::nullopt;
  }

 private:
  /// More than people write above a table, and few enough that a file of prose is not skipped in silence.
  static constexpr std::size_t most_titles = 20;

  const std::vector<sampled_row>& rows() const { return sample_->rows(); }

  bool is_surely_edge(const sampled_row& row) const {
    if (row.has_only_numbers()) return row.numbers() > 1;
    if (row.separator != sample_->usual_separator()) return false;
    if (!sample_->has_usual_shape(row)) return !is_name(row.field(0)) && row.numbers() > 1;
    return row.numbers() > 1 || sample_->shares_a_name(row);
  }

  /// The row that has customary names for its columns, or one that the caller gave. Any titles may be above
  /// it.
  std::optional<std::size_t> customary_header() const {
    for (std::size_t index = 0; index < std::min(rows().size(), most_titles + 1); ++index) {
      const sampled_row& row = rows()[index];
      const bool is_sentence =
          row.separator == ' ' && (!is_blank(sample_->usual_separator()) ||
                                   row.fields.size() > std::max<std::size_t>(sample_->usual_width(), 3));
      if (!is_sentence && row.numbers() == 0) {
        const column_roles roles{row};
        const bool may_be_nodes = roles.by_letters && (index > 0 || sample_->shares_a_name(row));
        if (has_chosen_name(row) || (roles.has_nodes() && !may_be_nodes)) return index;
      }
      if (is_surely_edge(row)) break;
    }
    return std::nullopt;
  }

  /// Whether the row has the name that the option `columns` gives for the source.
  bool has_chosen_name(const sampled_row& row) const {
    const auto* name = options_->columns ? std::get_if<std::string>(&options_->columns->source) : nullptr;
    return name != nullptr && std::any_of(row.fields.begin(), row.fields.end(), [&](const std::string& each) {
             return folded(each) == folded(*name);
           });
  }

  /// Whether a row that has been taken from the sample is a header with unknown names, judged by those left.
  bool is_header(const sampled_row& row) const {
    const sampled_row& next = rows().front();
    if (row.separator != next.separator) return false;
    if (row.field(0).empty() && !next.field(0).empty() && (is_name(row.field(1)) || row.field(1) == "0"))
      return true;  // R and pandas leave the column of row names unnamed
    if (row.numbers() > 0 || row.fields.size() < 2 || sample_->shares_a_name(row)) return false;
    if (row.fields.size() + 1 == next.fields.size()) {  // or they leave that column out of the header
      return (row.text.starts_with('"') && next.text.starts_with('"')) ||
             (sample_->counts_rows() && parse_node_number(next.field(2)));
    }
    return row.fields.size() == next.fields.size() && next.numbers() > 0 && has_numeric_column();
  }

  bool has_numeric_column() const {
    for (std::size_t column = 0; column < rows().front().fields.size(); ++column) {
      const auto numeric = [&](const sampled_row& row) {
        return parse_decimal(row.field(column)).has_value();
      };
      if (std::all_of(rows().begin(), rows().end(), numeric)) return true;
    }
    return rows().front().numbers() > 1;
  }

  /// Whether a row cannot be an edge like those that follow it.
  bool is_title(const sampled_row& row) const {
    if (is_surely_edge(row) || sample_->has_usual_shape(row)) return false;
    if (row.separator != sample_->usual_separator()) return !row.has_only_numbers();
    if (row.has_only_numbers() || sample_->shares_a_name(row)) return false;
    if (row.fields.size() < 2 || row.fields.size() > 3) return true;
    const bool above_numbers = rows().back().has_only_numbers();
    const bool has_no_weight = is_name(row.field(2)) && !row.field(2).starts_with('{');
    return has_no_weight || (above_numbers && is_name(row.field(0)) && is_name(row.field(1)));
  }

  bool is_commented_header(const sampled_row& comment) const {
    if (comment.fields.size() != sample_->usual_width()) return false;
    if (has_chosen_name(comment)) return true;
    // A sentence may hold "from" and "to" too, so the first word must be a column's name.
    const column_roles roles{comment};
    const auto others = columns_called(comment, {"t", "time", "timestamp", "id", "index", "weight", "w"});
    return roles.has_nodes() &&
           (roles.sources[0] == 0 || roles.targets[0] == 0 || (!others.empty() && others[0] == 0));
  }

  edge_list_sample* sample_;
  const graph_file_options* options_;
};

}  // namespace lookback::detail
