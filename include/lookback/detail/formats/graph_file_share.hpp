#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <tuple>
#include <vector>

#include "lookback/detail/containers/index_map.hpp"
#include "lookback/detail/formats/edge_list_format.hpp"
#include "lookback/detail/formats/graph_format_detection.hpp"
#include "lookback/detail/formats/line_share.hpp"
#include "lookback/detail/net/buffers_by_rank.hpp"
#include "lookback/io/graph_file_types.hpp"
#include "lookback/partition/partition.hpp"

// The readers of graph files. Every rank parses the head of the file and one part of the rest, and sends what
// it finds to the owners. `format_of` chooses the parser. METIS and Matrix Market files have a fixed form. An
// edge list has none, so its layout is inferred from a sample of its first rows; where two readings are
// plausible, the reader does not guess, but throws an error that names the option which decides.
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
  graph_file_share(endpoint& network, direction ways)
      : network_{&network}, both_ways_{ways == direction::both_ways} {}

  /// Collective.
  void read(line_reader& lines, std::string_view extension, const graph_file_options& options) {
    locally([&] { summary.format = format_of(lines, extension, options); });
    require_same(*network_, concat("the format of ", lines.name()), concat(summary.format));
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

  /// Stands for the other end in a record that gives a node, and its weight.
  static constexpr std::uint64_t no_node = ~std::uint64_t{};

  int rank() const { return network_->rank(); }
  int ranks() const { return network_->size(); }
  void locally(function_ref<void()> work) { run_and_share_errors(*network_, work); }

  int block_owner(std::uint64_t id, std::uint64_t count) const {
    return blocks_.owner(id - 1, count, ranks());
  }
  int hash_owner(std::uint64_t id) const {
    return static_cast<int>((mix(id) >> 32) % static_cast<std::uint64_t>(ranks()));
  }

  void send(int owner, const listed_edge& record) {
    found_[static_cast<std::size_t>(owner)].push_back(record);
  }

  /// Collective: has each rank parse its part, and the last, which is at the end of the file, check the sum.
  template <class Parser>
  auto parse_parts(const Parser& file, auto&& parse_own) {
    typename Parser::tally found{};
    locally([&] { found = parse_own(); });
    found = all_reduce(*network_, found, std::plus<>{});
    locally([&] {
      if (rank() + 1 == ranks()) file.check(found);
    });
    return found;
  }

  /// Collective: calls `use(record)` for all that has been sent to this rank, in the order of the file.
  void receive(auto&& use) {
    const std::vector<listed_edge> own = std::move(found_[static_cast<std::size_t>(rank())]);
    buffers_by_rank parts{{rank(), {}}};
    for (int owner = 0; owner < ranks(); ++owner) {
      const std::vector<listed_edge> records = std::move(found_[static_cast<std::size_t>(owner)]);
      if (!records.empty()) append_bytes(parts[owner], bytes_of(std::span{records}));
    }
    parts = exchange(*network_, std::move(parts));
    std::size_t count = own.size();
    for (const auto& [from, part] : parts) count += part.size() / sizeof(listed_edge);
    edges.reserve(count);
    for (const auto& [from, part] : parts) {
      if (from == rank()) std::ranges::for_each(own, use);
      for (reader in{part}; !in.done();) use(in.read<listed_edge>());
    }
  }

  void read_metis(line_reader& lines) {
    std::optional<metis_parser> head;
    locally([&] { head.emplace(lines); });
    metis_parser& file = head.value();
    both_ways_ = true;
    const line_share::counts before = line_share{*network_, lines}.before;
    int owner = 0;
    const auto vertex = [&](std::uint64_t id, float weight) {
      send(owner = block_owner(id, file.vertices()), {id, no_node, weight});
    };
    const auto edge = [&](std::uint64_t from, std::uint64_t to, float weight) {
      send(owner, {from, to, weight});
    };
    parse_parts(file, [&] { return file.parse(vertex, edge, before.lines - before.comments); });
    receive([&](const listed_edge& each) {
      each.to == no_node ? nodes.push_back({each.from, each.weight}) : edges.push_back(each);
    });
  }

  void read_matrix_market(line_reader& lines) {
    std::optional<matrix_market_parser> head;
    locally([&] {
      // Nodes without edges take no room in the file, so its length does not bound their number.
      const std::uint64_t count = head.emplace(lines).nodes();
      if (count / static_cast<std::uint64_t>(ranks()) > network_->memory_share() / least_bytes_per_node)
        lines.refuse(concat(count, " nodes do not fit in the memory of ", ranks(), " ranks"));
    });
    matrix_market_parser& file = head.value();
    both_ways_ = both_ways_ || file.is_symmetric();
    const line_share::counts before = line_share{*network_, lines}.before;
    const auto edge = [&](std::uint64_t from, std::uint64_t to, float weight) {
      send(block_owner(from, file.nodes()), {from, to, weight});
      if (both_ways_) send(block_owner(to, file.nodes()), {to, from, weight});
    };
    parse_parts(file, [&] { return file.parse(edge, before.lines - before.comments - before.blank); });
    receive([&](const listed_edge& each) { edges.push_back(each); });
    blocks_.for_each_item(rank(), file.nodes(), ranks(),
                          [&](std::uint64_t index) { nodes.push_back({index + 1, 1}); });
    if (both_ways_) merge_repeated_edges();
    summary.columns = edge_columns{"row", "column"};
    if (file.has_values()) summary.columns->weight = "magnitude";
  }

  void read_edge_list(line_reader& lines, const graph_file_options& options) {
    bool read_by_all = true;  // the present row, of which a rank then keeps only what is its own
    const auto pass = [&](const listed_edge& record) {
      if (const int owner = hash_owner(record.from); !read_by_all || owner == rank()) send(owner, record);
    };
    const auto edge = [&](std::uint64_t from, std::uint64_t to, float weight) {
      pass({from, to, weight});
      pass({to, both_ways_ ? from : no_node, weight});
    };
    std::optional<edge_list_parser> head;
    std::vector<listed_edge> first;
    locally([&] {
      head.emplace(lines, options, summary.names).parse_first(edge);
      first = std::exchange(found_[static_cast<std::size_t>(rank())], {});
    });
    edge_list_parser& file = head.value();
    read_by_all = file.has_named_nodes();
    if (!read_by_all) line_share{*network_, lines};
    summary.columns = file.columns(parse_parts(file, [&] {
      const auto found = file.parse(edge);
      return read_by_all && rank() > 0 ? edge_list_parser::tally{} : found;
    }));
    index_map known;
    const auto keep = [&](const listed_edge& each) {
      if (known.find(each.from) == index_map::absent) {
        known.assign(each.from, 0);
        nodes.push_back({each.from, 1});
      }
      if (each.to != no_node) edges.push_back(each);
    };
    std::ranges::for_each(first, keep);
    receive(keep);
    if (both_ways_) merge_repeated_edges();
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

  endpoint* network_;
  partition blocks_ = partition::block();
  std::vector<std::vector<listed_edge>> found_{static_cast<std::size_t>(network_->size())};  // by owner
  bool both_ways_;
};

}  // namespace lookback::detail
