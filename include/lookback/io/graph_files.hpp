#pragma once

#include <concepts>
#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>
#include <string>
#include <utility>

#include "lookback/detail/formats/graph_file_share.hpp"
#include "lookback/graph/graph.hpp"

// Each reader is collective. Every rank reads a part of the file; a malformed or ambiguous
// line is an error on all of them. Numbered nodes keep their numbers as ids, and named ones count from 0.
namespace lookback {

/// Makes the value of a node from its id, or from its id and what the file calls it.
template <class Factory>
concept node_factory =
    std::invocable<Factory&, std::uint64_t> || std::invocable<Factory&, std::uint64_t, std::string>;

namespace detail {

/// Collective. A pipe cannot be rewound, so its text is held in memory meanwhile.
inline graph_file_share read_share(endpoint& network, const std::filesystem::path& path,
                                   std::string_view extension, direction ways,
                                   const graph_file_options& options) {
  std::ifstream file{path, std::ios::binary};
  std::stringstream copy;
  std::optional<line_reader> lines;
  run_and_share_errors(network, [&] {
    const bool is_pipe = file && file.rdbuf()->pubseekoff(0, std::ios::cur) == std::streampos{-1};
    if (is_pipe && file.peek() != std::ifstream::traits_type::eof()) copy << file.rdbuf();
    lines.emplace(is_pipe ? static_cast<std::istream&>(copy) : file, path.string());
  });
  graph_file_share share{network, ways};
  share.read(lines.value(), extension, options);
  return share;
}

template <class Graph, node_factory Factory>
graph_file_summary read_graph_file(Graph& into, const std::filesystem::path& path, std::string_view extension,
                                   direction ways, Factory& make, const graph_file_options& options) {
  endpoint& network = graph_access::enter(into, "a reader");
  graph_file_share read = read_share(network, path, extension, ways, options);
  graph_file_summary summary = std::move(read.summary);
  run_and_share_errors(network, [&] {
    const graph_file_share share = std::move(read);  // so that it is freed before the graph is built
    const auto add = [&](std::uint64_t id) {
      if constexpr (std::invocable<Factory&, std::uint64_t>) {
        return into.add(node_id{id}, make(id));
      } else {
        return into.add(node_id{id}, make(id, summary.label_of(id)));
      }
    };
    for (const listed_node& each : share.nodes) {
      // An edge list may add edges to the nodes of an earlier one.
      if (summary.format == graph_format::edge_list && summary.names.empty() && into.find(node_id{each.id}))
        continue;
      const node added = add(each.id);
      if (each.weight != 1) into.set_weight(added, each.weight);
    }
    for (const listed_edge& each : share.edges)
      into.queue_link(node_id{each.from}, node_id{each.to}, {.weight = each.weight});
  });
  into.synchronize();
  summary.nodes = into.reduce_ranks(summary.nodes);
  summary.edges = into.reduce_ranks(summary.edges);
  return summary;
}

}  // namespace detail

/// Reads an edge list, a METIS file or a Matrix Market file. The nodes of an edge list are spread by a hash
/// of their ids, and those of the others in blocks; `balance` can bring neighbours together.
template <class Graph, node_factory Factory>
graph_file_summary read_graph(Graph& into, const std::filesystem::path& path, direction ways, Factory&& make,
                              const graph_file_options& options = {}) {
  return detail::read_graph_file(into, path, path.extension().string(), ways, make, options);
}

/// As `read_graph`, but only the content can show that the file is no edge list, and not its extension.
template <class Graph, node_factory Factory>
graph_file_summary read_edge_list(Graph& into, const std::filesystem::path& path, direction ways,
                                  Factory&& make, const graph_file_options& options = {}) {
  return detail::read_graph_file(into, path, "", ways, make, options);
}

/// As `read_graph`, for a file in the format of METIS.
template <class Graph, node_factory Factory>
graph_file_summary read_metis(Graph& into, const std::filesystem::path& path, Factory&& make) {
  return read_graph(into, path, direction::both_ways, make, {.format = graph_format::metis});
}

}  // namespace lookback
