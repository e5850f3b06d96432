#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <vector>

#include "lookback/detail/containers/index_map.hpp"
#include "lookback/detail/formats/edge_list_format.hpp"
#include "lookback/detail/formats/graph_format_detection.hpp"
#include "lookback/io/graph_file_types.hpp"
#include "lookback/partition/partition.hpp"

// The readers of graph files. Every rank parses the whole file, and keeps its own share. `format_of` chooses
// the parser. METIS and Matrix Market files have a fixed form. An edge list has none, so its layout is
// inferred from a sample of its first rows; where two readings are plausible, the reader does not guess, but
// throws an error that names the option which decides.
namespace lookback::detail {

struct listed_node {
  std::uint64_t id;
  float weight;
};

struct listed_edge {
  std::uint64_t from, to;
  float weight;
};

/// One rank's nodes in a graph file, and the edges that leave them. The summary counts only these.
class graph_file_share {
 public:
  graph_file_share(int rank, int ranks, std::uint64_t memory, direction ways)
      : rank_{rank}, ranks_{ranks}, memory_{memory}, both_ways_{ways == direction::both_ways} {}

  void read(line_reader& lines, std::string_view extension, const graph_file_options& options) {
    summary.format = format_of(lines, extension, options);
    if (summary.format == graph_format::edge_list) read_edge_list(lines, options);
    if (summary.format == graph_format::metis) read_metis(lines);
    if (summary.format == graph_format::matrix_market) read_matrix_market(lines);
    summary.nodes = nodes.size();
    const auto counts = [&](const listed_edge& each) { return !both_ways_ || each.from <= each.to; };
    summary.edges = static_cast<std::uint64_t>(std::count_if(edges.begin(), edges.end(), counts));
  }

  graph_file_summary summary;
  std::vector<listed_node> nodes;
  std::vector<listed_edge> edges;

 private:
  /// A rough figure for a node in this share and in the graph. It only serves to refuse an absurd size line.
  static constexpr std::uint64_t least_bytes_per_node = 100;

  bool is_in_own_block(std::uint64_t id, std::uint64_t count) const {
    return partition::block().owner(id - 1, count, ranks_) == rank_;
  }

  void read_metis(line_reader& lines) {
    metis_parser file{lines};
    both_ways_ = true;
    bool own = false;
    const auto vertex = [&](std::uint64_t id, float weight) {
      own = is_in_own_block(id, file.vertices());
      if (own) nodes.push_back({id, weight});
    };
    file.parse(vertex, [&](std::uint64_t from, std::uint64_t to, float weight) {
      if (own) edges.push_back({from, to, weight});
    });
  }

  void read_matrix_market(line_reader& lines) {
    matrix_market_parser file{lines};
    // Nodes without edges take no room in the file, so its length does not bound their number.
    if (file.nodes() / static_cast<std::uint64_t>(ranks_) > memory_ / least_bytes_per_node)
      lines.refuse(concat(file.nodes(), " nodes do not fit in the memory of ", ranks_, " ranks"));
    both_ways_ = both_ways_ || file.is_symmetric();
    file.parse([&](std::uint64_t from, std::uint64_t to, float weight) {
      if (is_in_own_block(from, file.nodes())) edges.push_back({from, to, weight});
      if (both_ways_ && is_in_own_block(to, file.nodes())) edges.push_back({to, from, weight});
    });
    partition::block().for_each_item(rank_, file.nodes(), ranks_,
                                     [&](std::uint64_t index) { nodes.push_back({index + 1, 1}); });
    if (both_ways_) merge_repeated_edges();
    summary.columns = edge_columns{"row", "column"};
    if (file.has_values()) summary.columns->weight = "magnitude";
  }

  void read_edge_list(line_reader& lines, const graph_file_options& options) {
    const partition by_hash = partition::cyclic();
    index_map known;
    const auto keep_if_own = [&](std::uint64_t id) {
      if (by_hash.owner(mix(id) >> 32, 0, ranks_) != rank_) return false;
      if (known.find(id) == index_map::absent) {
        known.assign(id, 0);
        nodes.push_back({id, 1});
      }
      return true;
    };
    edge_list_parser file{lines, options, summary.names};
    file.parse([&](std::uint64_t from, std::uint64_t to, float weight) {
      if (keep_if_own(from)) edges.push_back({from, to, weight});
      if (keep_if_own(to) && both_ways_) edges.push_back({to, from, weight});
    });
    if (both_ways_) merge_repeated_edges();
    summary.columns = file.columns();
  }

  /// Keeps the heaviest edge from each node to each other.
  void merge_repeated_edges() {
    std::sort(edges.begin(), edges.end(), [](const listed_edge& a, const listed_edge& b) {
      return std::tie(a.from, a.to, b.weight) < std::tie(b.from, b.to, a.weight);
    });
    const auto same_ends = [](const listed_edge& a, const listed_edge& b) {
      return a.from == b.from && a.to == b.to;
    };
    edges.erase(std::unique(edges.begin(), edges.end(), same_ends), edges.end());
  }

  int rank_;
  int ranks_;
  std::uint64_t memory_;
  bool both_ways_;
};

}  // namespace lookback::detail
