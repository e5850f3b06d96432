#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "lookback/detail/formats/number_text.hpp"

// What a caller can tell a reader about a graph file, and what the reader reports. A reader finds out what is
// left to `detect`, and where the file allows two readings, its error names the option to set.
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

/// The names of a file's nodes. Their ids count from 0, in the order in which the file first names them.
class node_names {
 public:
  /// Adds a new name, and returns its id.
  std::uint64_t add(const std::string& name) {
    ids_.emplace(name, names_.size());
    names_.push_back(name);
    return names_.size() - 1;
  }

  std::optional<std::uint64_t> find(const std::string& name) const {
    const auto entry = ids_.find(name);
    return entry == ids_.end() ? std::nullopt : std::optional{entry->second};
  }

  const std::string& at(std::uint64_t id) const { return names_.at(id); }
  bool empty() const { return names_.empty(); }

 private:
  std::vector<std::string> names_;
  std::unordered_map<std::string, std::uint64_t> ids_;
};

/// How a file was read. It is the same on every rank; show it to the user, so that a misreading is noticed.
struct graph_file_summary {
  graph_format format = graph_format::detect;
  std::uint64_t nodes = 0;
  std::uint64_t edges = 0;              ///< a pair that is linked both ways by the reader counts once
  std::optional<edge_columns> columns;  ///< none for METIS
  node_names names;                     ///< empty if the file numbers its nodes

  /// What the file calls a node.
  std::string label_of(std::uint64_t id) const { return names.empty() ? std::to_string(id) : names.at(id); }

  /// The id for a name in the file or, if it numbers its nodes, for any whole number.
  std::optional<std::uint64_t> id_of(const std::string& label) const {
    return names.empty() ? detail::parse_node_number(label) : names.find(label);
  }
};

}  // namespace lookback
