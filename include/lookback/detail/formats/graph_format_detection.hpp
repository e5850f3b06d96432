#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lookback/detail/formats/matrix_market_format.hpp"
#include "lookback/detail/formats/metis_format.hpp"
#include "lookback/io/graph_file_types.hpp"

// Each function here leaves the reader at the start of the file.
namespace lookback::detail {

inline bool has_matrix_market_banner(line_reader& lines) {
  const bool found = matrix_market_parser::find_banner(lines);
  lines.rewind();
  return found;
}

/// A METIS file has no mark, but its counts and its symmetry hardly ever hold by chance. An edge list usually
/// breaks them within a few lines.
inline bool is_valid_metis(line_reader& lines) {
  bool has_edges = false;
  try {
    metis_parser file{lines};
    file.check(file.parse([](auto...) {}, [&](auto...) { has_edges = true; }));
  } catch (const error&) {
    has_edges = false;
  }
  lines.rewind();
  return has_edges;
}

inline bool has_two_or_three_columns(line_reader& lines) {
  std::vector<std::string_view> words;
  bool fits = true;
  while (fits && lines.next_words(words, line_reader::empty_lines::skipped))
    fits = words.size() == 2 || words.size() == 3;
  lines.rewind();
  return fits;
}

/// The format that the caller chose, or else the one that the extension and the content show.
inline graph_format format_of(line_reader& lines, std::string_view extension,
                              const graph_file_options& options) {
  const graph_format chosen =
      options.format == graph_format::detect && options.columns ? graph_format::edge_list : options.format;
  if (options.columns && chosen != graph_format::edge_list)
    fail(lines.name(), ": the option columns applies only to edge lists");
  if (has_matrix_market_banner(lines)) {
    if (chosen == graph_format::detect || chosen == graph_format::matrix_market)
      return graph_format::matrix_market;
    fail(lines.name(),
         " is a Matrix Market file: read it as a graph of any format, without format or columns");
  }
  if (chosen != graph_format::detect) return chosen;
  const std::string ending = folded(extension);
  if (ending == "mtx") return graph_format::matrix_market;
  if (ending == "graph" || ending == "mgraph" || ending == "metis") return graph_format::metis;
  if (!is_valid_metis(lines)) return graph_format::edge_list;
  if (!has_two_or_three_columns(lines)) return graph_format::metis;
  fail(lines.name(),
       " is valid both as a METIS file and as an edge list: set the option format to say which");
}

}  // namespace lookback::detail
