#include "support/graphs.hpp"

namespace test::graphs {
namespace {

/// The edges of a file as text, or the error.
std::string edges_in(const std::string& content, bool metis = false,
                     lookback::direction ways = lookback::direction::one_way) {
  const scratch_folder folder;
  write_file(folder / "g", content);
  std::set<std::string> edges;
  on_ranks(3, [&](const communicator& world) {
    numbers<sync_mode::global_ghost> graph{world};
    const auto zero = [](std::uint64_t) { return 0; };
    const std::string message = error_of([&] {
      metis ? read_metis(graph, folder / "g", zero) : read_edge_list(graph, folder / "g", ways, zero);
    });
    if (!message.empty()) return static_cast<void>(edges.insert(message));
    graph.visit([&](node from) {
      for (const lookback::edge each : graph.out_edges(from))
        edges.insert(
            lookback::detail::concat(graph.id(from), ">", graph.id(each.other), ":", each.weight, " "));
    });
  });
  return std::accumulate(edges.begin(), edges.end(), std::string{});
}

TEST_CASE("edge lists are read as people save them", "[io]") {
  for (const char* content :
       {"1 2\n2 9000000000\n", "# Nodes: 3\n# FromNodeId\tToNodeId\n1\t2\r\n2\t9000000000\r\n",
        "\xEF\xBB\xBFSource,Target\r1,2\r2,9000000000",
        "Contacts 2024\n\nfrom;to;\n\"1\";\"2\";\n;;\n2; 9000000000;\n",
        ",TARGET,source,note\n0,2,1,\"a, b\"\n1,9000000000,2.0,\n", "  1   2 # first\n\n2 9000000000 {}\n"}) {
    CAPTURE(content);
    CHECK(edges_in(content) == "1>2:1 2>9000000000:1 ");
  }
  CHECK(edges_in("1;2;0,5\n") == "1>2:0.5 ");
  CHECK(edges_in("1 2\n2 1\n2 3\n", false, lookback::direction::both_ways) == "1>2:1 2>1:1 2>3:1 3>2:1 ");
}

TEST_CASE("METIS files are read with weights, comments and lone vertices", "[io]") {
  CHECK(edges_in("% a path\r\n3 1\r\n3\r\n\r\n% more\r\n1\r\n\r\n", true) == "1>3:1 3>1:1 ");
  CHECK(edges_in("2 1 011\n4 2 7\n5 1 7\n", true) == "1>2:7 2>1:7 ");
}

TEST_CASE("a malformed graph file is refused by line", "[io]") {
  for (const auto& [content, metis, reason] : std::vector<std::tuple<std::string, bool, std::string>>{
           {"1 2\n3\n", false, "line 2: a row needs two node ids"},
           {"1,2\nx,3\n", false, "line 2: the node id 'x'"},
           {"x,2\n1,3\n", false, "line 1: the node id 'x'"},
           {"1,2\n#N/A,3\n", false, "line 2: the cell #N/A"},
           {"1 -2\n", false, "line 1: the node id '-2'"},
           {"1 2 heavy\n", false, "line 1: the weight 'heavy'"},
           {"row,a,b\n0,1,2\n", false, "line 2: the header does not say"},
           {"# nothing\n", false, "has no edges"},
           {std::string{"\xFF\xFE"
                        "1\0 \0"
                        "2\0",
                        8},
            false, "line 1: this is not plain text"},
           {"2 1\n2\n3\n", true, "line 3: the neighbour 3 is not between 1 and 2"},
           {"99999999999 1\n2\n1\n", true, "line 3: the file ends after 2 of"},
           {"2 1\n\n2\n1\n", true, "line 4: there are more than 2 vertex lines"},
           {"3 1\n2\n3\n\n", true, "listed at only one of its ends"},
           {"2 5\n2\n1\n", true, "promises 5 edges"}}) {
    const std::string message = edges_in(content, metis);
    CAPTURE(message);
    CHECK(contains(message, reason));
  }
}

}  // namespace
}  // namespace test::graphs
