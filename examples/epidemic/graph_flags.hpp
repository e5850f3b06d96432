#pragma once

#include <boost/algorithm/string/replace.hpp>
#include <lookback/graph.hpp>
#include <lookback/io/program.hpp>
#include <sstream>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace epidemic {

/// The flags that say which graph file to read and how, and the report of how it was read.
class graph_flags {
 public:
  explicit graph_flags(lookback::program& program) : program_{&program} {
    using lookback::header_row, lookback::node_labels;
    CLI::Option* file =
        program.input_file("--graph", path_, "An edge list, a METIS file or a Matrix Market file");
    program.choice("--format", options_.format, formats_, "The format of the file")->needs(file);
    program
        .option("--columns", columns_, "Source, target and any weight, by name or position: from,to or 2,3,4")
        ->delimiter(',')
        ->expected(2, 3)
        ->needs(file);
    program
        .choice("--header", options_.header,
                {{"detect", header_row::detect},
                 {"present", header_row::present},
                 {"absent", header_row::absent}},
                "Whether a row above the edges describes them")
        ->needs(file);
    program
        .choice("--labels", options_.labels,
                {{"detect", node_labels::detect},
                 {"numbers", node_labels::numbers},
                 {"names", node_labels::names}},
                "Whether the file numbers or names its nodes")
        ->needs(file);
  }

  bool has_file() const { return !path_.empty(); }

  /// Collective: reads the file, and links each pair both ways.
  lookback::graph_file_summary read(auto& graph, lookback::node_factory auto make) const {
    try {
      auto summary = read_graph(graph, path_, lookback::direction::both_ways, make, options());
      report(summary);
      return summary;
    } catch (const lookback::error& refusal) {
      // Each of the reader's options is a flag of the same name here.
      throw lookback::error{boost::replace_all_copy(std::string{refusal.what()}, "the option ", "--")};
    }
  }

 private:
  static lookback::file_column column(const std::string& text) {
    if (int position = 0; std::istringstream{text} >> position && std::to_string(position) == text)
      return position;
    return text;
  }

  lookback::graph_file_options options() const {
    lookback::graph_file_options all = options_;
    if (columns_.size() > 1) all.columns = lookback::edge_columns{column(columns_[0]), column(columns_[1])};
    if (columns_.size() > 2) all.columns->weight = column(columns_[2]);
    return all;
  }

  void report(const lookback::graph_file_summary& summary) const {
    nlohmann::ordered_json& report = program_->report();
    for (const auto& [name, format] : formats_) {
      if (format == summary.format) report["format"] = name;
    }
    report["nodes"] = summary.nodes;
    report["edges"] = summary.edges;
    report["labels"] = summary.names.empty() ? "numbers" : "names";
    if (!summary.columns) return;
    const auto add = [&](const char* role, const lookback::file_column& read) {
      std::visit([&](const auto& value) { report["columns"][role] = value; }, read);
    };
    add("source", summary.columns->source);
    add("target", summary.columns->target);
    if (summary.columns->weight) add("weight", *summary.columns->weight);
  }

  const std::vector<std::pair<std::string, lookback::graph_format>> formats_{
      {"detect", lookback::graph_format::detect},
      {"edge-list", lookback::graph_format::edge_list},
      {"metis", lookback::graph_format::metis},
      {"matrix-market", lookback::graph_format::matrix_market}};
  lookback::program* program_;
  std::string path_;
  std::vector<std::string> columns_;
  lookback::graph_file_options options_;
};

}  // namespace epidemic
