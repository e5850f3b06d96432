#pragma once

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <tuple>
#include <vector>

#include "lookback/graph/graph.hpp"
#include "lookback/io/edge_list_format.hpp"
#include "lookback/io/metis_format.hpp"

// Each reader is collective. Nodes keep the ids of the file and get the values `make(id)`. Every rank reads
// the file and keeps only its share; a malformed line is an error on all of them.
namespace lookback {

enum class direction {
  one_way,    ///< each row is one edge
  both_ways,  ///< each pair of nodes in the file is linked once in each direction
};

namespace detail {

struct listed_edge {
  std::uint64_t from, to;
  float weight;
};

/// `parse(lines, edges)` adds this rank's nodes and lists the edges that it is to link.
template <class Graph>
void read_graph(Graph& into, const std::filesystem::path& path, auto&& parse) {
  auto& part = graph_access::part(into);
  part.meet("a reader");
  together(part.mail.network, [&] {
    std::ifstream file{path, std::ios::binary};
    line_reader lines{file, path.string()};
    std::vector<listed_edge> edges;
    parse(lines, edges);
    for (const listed_edge& each : edges)
      into.queue_link(node_id{each.from}, node_id{each.to}, {.weight = each.weight});
  });
  into.synchronize();
}

}  // namespace detail

/// Reads a graph in the format of METIS, with its weights, into blocks of ids.
template <class Graph, std::invocable<std::uint64_t> Factory>
void read_metis(Graph& into, const std::filesystem::path& path, Factory&& make) {
  detail::read_graph(into, path, [&](line_reader& lines, std::vector<detail::listed_edge>& edges) {
    detail::metis_parser file{lines};
    bool own = false;
    const auto vertex = [&](std::uint64_t id, float weight) {
      own = partition::block().owner(id - 1, file.vertices(), into.ranks()) == into.rank();
      if (own) into.set_weight(into.add(node_id{id}, make(id)), weight);
    };
    file.parse(vertex, [&](std::uint64_t from, std::uint64_t to, float weight) {
      if (own) edges.push_back({from, to, weight});
    });
  });
}

/// Reads a list of edges. Nodes are spread by a hash of their ids; `balance` can bring neighbours together.
template <class Graph, std::invocable<std::uint64_t> Factory>
void read_edge_list(Graph& into, const std::filesystem::path& path, direction ways, Factory&& make) {
  detail::read_graph(into, path, [&](line_reader& lines, std::vector<detail::listed_edge>& edges) {
    const auto keep = [&](std::uint64_t from, std::uint64_t to, float weight, bool linked) {
      if (partition::cyclic().owner(mix(from) >> 32, 0, into.ranks()) != into.rank()) return;
      if (!into.find(node_id{from})) into.add(node_id{from}, make(from));
      if (linked) edges.push_back({from, to, weight});
    };
    detail::edge_list_parser{lines}.parse([&](std::uint64_t from, std::uint64_t to, float weight) {
      keep(from, to, weight, true);
      keep(to, from, weight, ways == direction::both_ways);
    });
    if (ways == direction::one_way) return;
    std::ranges::sort(edges, {}, [](const auto& each) {
      return std::tuple{each.from, each.to, -each.weight};
    });
    edges.erase(std::unique(edges.begin(), edges.end(),
                            [](const auto& a, const auto& b) { return a.from == b.from && a.to == b.to; }),
                edges.end());
  });
}

}  // namespace lookback
