#pragma once

#include <optional>
#include <string>
#include <variant>

// What a caller can say about a graph file. A reader finds out what is left to `detect`, and where the file
// allows two readings, its error names the option to set.
namespace lookback {

enum class direction {
  one_way,    ///< each row is one edge; METIS files and symmetric matrices still link both ways
  both_ways,  ///< each pair of nodes in the file is linked once in each direction
};

enum class graph_format { detect, edge_list, metis, matrix_market };

/// Whether a row above the edges describes them.
enum class header_row { detect, present, absent };

/// Whether nodes are whole numbers, which become their ids, or any text.
enum class node_labels { detect, numbers, names };

/// A column's position in the rows of edges, from 1, or its name in the header.
using file_column = std::variant<int, std::string>;

/// The columns to read. All others are skipped, and without a weight column every edge weighs 1.
struct edge_columns {
  file_column source;
  file_column target;
  std::optional<file_column> weight{};
};

/// All but `format` apply only to edge lists.
struct graph_file_options {
  graph_format format = graph_format::detect;
  std::optional<edge_columns> columns{};
  header_row header = header_row::detect;
  node_labels labels = node_labels::detect;
};

}  // namespace lookback
