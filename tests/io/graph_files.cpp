#include "support/graphs.hpp"

namespace test::graphs {
namespace {

using lookback::direction;
using lookback::edge_columns;
using lookback::graph_file_options;
using lookback::graph_file_summary;
using lookback::graph_format;
using lookback::header_row;
using lookback::node_labels;
using lookback::detail::concat;

/// Pairs of a file's content and what is expected of it.
using file_cases = std::vector<std::pair<std::string, std::string>>;

/// Calls `read(graph, path)` on three ranks, and gives the edges as "from>to:weight ", or the error.
std::string edges_read_by(const std::string& name, const std::string& content, auto&& read) {
  const scratch_folder folder;
  write_file(folder / name, content);
  std::set<std::string> edges;
  on_ranks(3, [&](const communicator& world) {
    numbers<sync_mode::global_ghost> graph{world};
    graph_file_summary summary;
    const std::string message = error_of([&] { summary = read(graph, folder / name); });
    if (!message.empty()) return static_cast<void>(edges.insert(message));
    const auto label = [&](node each) {
      return summary.label_of(static_cast<std::uint64_t>(graph.id(each)));
    };
    graph.visit([&](node from) {
      for (const lookback::edge each : graph.out_edges(from))
        CHECK(edges.insert(concat(label(from), ">", label(each.other), ":", each.weight, " ")).second);
    });
  });
  return std::accumulate(edges.begin(), edges.end(), std::string{});
}

int zero_value(std::uint64_t /*id*/) { return 0; }

std::string edges_in(const std::string& content, const graph_file_options& options = {},
                     direction ways = direction::one_way) {
  return edges_read_by("g", content, [&](auto& graph, const auto& path) {
    return read_edge_list(graph, path, ways, zero_value, options);
  });
}

std::string edges_in_file(const std::string& name, const std::string& content) {
  return edges_read_by(name, content, [](auto& graph, const auto& path) {
    return read_graph(graph, path, direction::one_way, zero_value);
  });
}

std::string metis_edges_in(const std::string& content) {
  return edges_read_by("g", content,
                       [](auto& graph, const auto& path) { return read_metis(graph, path, zero_value); });
}

void check_all_give(const std::string& expected, const std::vector<std::string>& contents) {
  for (const std::string& content : contents) {
    CAPTURE(content);
    CHECK(edges_in(content) == expected);
  }
}

void check_refused(const file_cases& cases, const graph_file_options& options = {}) {
  for (const auto& [content, reason] : cases) {
    const std::string message = edges_in(content, options);
    CAPTURE(content, message);
    CHECK(contains(message, reason));
  }
}

TEST_CASE("edge lists are read as people save them", "[io]") {
  check_all_give(
      "1>2:1 2>9000000000:1 ",
      {"1 2\n2 9000000000\n", "# Nodes: 3\n# FromNodeId\tToNodeId\n1\t2\r\n2\t9000000000\r\n",
       "\xEF\xBB\xBFSource,Target\r1,2\r2,9000000000",
       "Contacts 2024\n\nfrom;to;\n\"1\";\"2\";\n;;\n2; 9000000000;\n",
       ",TARGET,source,note\n0,2,1,\"a, b\"\n1,9000000000,2.0,\n", "  1   2 # first\n\n2 9000000000 {}\n",
       "sep=;\n1;2\n2;9000000000\n", "Edges from one to another\n1 2\n2 9000000000\n",
       "person|friend\n1|2 # first\n2|9000000000\n",
       "Source,Target,Type,Id,Label,Weight\n1,2,Directed,0,,1.0\n2,9000000000,Directed,1,#2,1.0\n"});
  CHECK(edges_in("1;2;0,5\n2;3;0,125\n") == "1>2:0.5 2>3:0.125 ");
  CHECK(edges_in("1 2\n2 1 3\n2 3\n", {}, direction::both_ways) == "1>2:3 2>1:3 2>3:1 3>2:1 ");
}

TEST_CASE("row names and index columns are not nodes", "[io]") {
  check_all_give(
      "10>20:0.5 20>30:1.5 ",
      {"\"from\" \"to\" \"weight\"\n\"1\" 10 20 0.5\n\"2\" 20 30 1.5\n",
       "\"from\"\t\"to\"\t\"weight\"\n\"7\"\t10\t20\t0.5\n\"b\"\t20\t30\t1.5\n",
       "from to weight\n1 10 20 0.5\n2 20 30 1.5\n",
       "\"\",\"from\",\"to\",\"weight\"\n\"1\",10,20,0.5\n\"2\",20,30,1.5\n",
       "id source target weight\n1 10 20 0.5\n2 20 30 1.5\n",
       "\ta\tb\tweight\n0\t10\t20\t0.5\n1\t20\t30\t1.5\n", "# weight source target\n0.5 10 20\n1.5 20 30\n"});
  check_all_give("10>20:1 20>30:1 ", {"\"V1\" \"V2\"\n\"1\" 10 20\n\"2\" 20 30\n",
                                      "from to\n1 10 20\n2 20 30\n", ",0,1\n0,10,20\n1,20,30\n",
                                      " source target\n0 10 20\n1 20 30\n", "t i j\n20 10 20\n40 20 30\n"});
}

TEST_CASE("columns that may not be source, target and weight are refused until they are chosen", "[io]") {
  const file_cases contacts{{"20\t1\t2\n40\t2\t3\n", "line 1: in '20\t1\t2', the first column may be a time"},
                            {"1353303380 1 2\n1353303381 2 3\n", "may be a time"},
                            {"2024-01-01,1,2\n2024-01-02,2,3\n", "may be a time"},
                            {"31220 1 2 3B 3B\n31240 2 3 3B 4A\n", "no header says"},
                            {"row,a,b\n0,1,2\n1,2,3\n", "line 1: in 'row,a,b', the header does not say"},
                            {"source target\n7 1 2\n9 2 3\n", "more fields than the header"}};
  check_refused(contacts);
  for (const auto& [content, reason] : contacts)
    CHECK(edges_in(content, {.columns = edge_columns{2, 3}}) == "1>2:1 2>3:1 ");
  check_refused({{"1 2 1082040961\n2 3 1082155839\n", "the third column may be a time"},
                 {"0,10,20\n1,20,30\n", "a row number"},
                 {"0,0,1\n1,1,2\n2,2,0\n", "a row number"},
                 {"1 2 3\n2 1 2\n3 1 3\n4 3 1\n5 2 3\n6 1 3\n7 1 2\n", "may be a time"},
                 {"from,to,source\n1,2,3\n", "mean the same"},
                 {"% bip unweighted\n1 1\n1 2\n", "line 1: 'bip' means"}});
  CHECK(edges_in("Km,B,A\n5,2,1\n", {.columns = edge_columns{"a", "b", "km"}}) == "1>2:5 ");
  check_refused({{"a,c\n1,2\n", "0 columns are called 'b'"}, {"1,2\n", "no header with the column 'a'"}},
                {.columns = edge_columns{"a", "b"}});
  check_refused({{"1 2\n", "columns count from 1"}}, {.columns = edge_columns{0, 1}});
  check_refused({{"1 2\n", "one column twice"}}, {.columns = edge_columns{1, 1}});
}

TEST_CASE("the edge lists of NetworkX, NumPy, R and KONECT are read", "[io]") {
  check_all_give("0>1:4 1>2:2 ",
                 {"0 1 {'weight': 4}\n1 2 {'weight': 2}\n", "0 1 4\n1 2 2\n",
                  "0,1,{'colour': '#f00', 'weight': 4.0}\n1,2,{'weight': np.float64(2.0), 'a': 1}\n",
                  "0.000000000000000000e+00 1.000000000000000000e+00 4.000000000000000000e+00\n1.0 2.0 2e0\n",
                  "% asym posweighted\n% 2 3 3\n0 1 4 1082040961\n1 2 2 1082155839\n"});
  CHECK(edges_in("1e+05 3 {'colour': 'dark red'}\n") == "100000>3:1 ");
}

TEST_CASE("named nodes are read", "[io]") {
  check_all_give("ash>birch:1 birch>cedar:1 ",
                 {"source,target\nash,birch\nbirch,cedar\n", "ash birch\nbirch cedar\n",
                  "My trees\nash;birch\nbirch;cedar\n",
                  "\"from\" \"to\"\n\"1\" \"ash\" \"birch\"\n\"2\" \"birch\" \"cedar\"\n",
                  "a,b,weight\nash,birch,1\nbirch,cedar,1\n"});
  check_all_give("1>2:1 2>3:1 hub>1:1 hub>2:1 ", {"hub 1\nhub 2\n1 2\n2 3\n", "1 2\nhub 1\n2 3\nhub 2\n"});
  CHECK(edges_in("from,to\n\"Lee, \"\"Al\"\"\",Room #5\nC#,C\n") == "C#>C:1 Lee, \"Al\">Room #5:1 ");
  CHECK(edges_in("from,to\nash;elm,oak\n") == "ash;elm>oak:1 ");
  CHECK(edges_in("u v\nv w\n") == "u>v:1 v>w:1 ");
  CHECK(edges_in("07 7\n7 NA\n", {.labels = node_labels::names}) == "07>7:1 7>NA:1 ");
}

TEST_CASE("named nodes have the same ids on any rank count, and their names reach the factory", "[io]") {
  const scratch_folder folder;
  write_file(folder / "g", "to,from\nash,birch\nbirch,alder\nbirch,ash\n");
  for (const int ranks : {1, 2, 3}) {
    on_ranks(ranks, [&](const communicator& world) {
      numbers<sync_mode::global_ghost> graph{world};
      const auto make = [](std::uint64_t id, const std::string& name) {
        CHECK(name == std::array{"birch", "ash", "alder"}.at(id));
        return std::ssize(name);
      };
      const graph_file_summary read = read_graph(graph, folder / "g", direction::both_ways, make);
      CHECK(total(graph) == 13);
      CHECK((read.nodes == 3 && read.edges == 2 && read.id_of("alder") == 2U && !read.id_of("2")));
      CHECK(std::get<std::string>(read.columns->source) == "from");
    });
  }
}

TEST_CASE("a first row that may not be an edge is refused until the caller says", "[io]") {
  check_refused({{"person,friend\nash,birch\n", "line 1: 'person,friend' may be an edge, or a title"},
                 {"Table 1\n1 2\n2 3\n", "set the option header"},
                 {"x,2\n1,3\n", "line 1: the node 'x'"},
                 {"4 4 2\n3 1\n4 3\n", "the numbers of nodes and edges"},
                 {"4 2\n3 1\n4 3\n", "the numbers of nodes and edges"}});
  CHECK(edges_in("a,b\nc,d\n", {.header = header_row::present}) == "c>d:1 ");
  CHECK(edges_in("a,b\nc,d\n", {.header = header_row::absent}) == "a>b:1 c>d:1 ");
  CHECK(edges_in("4 4 2\n3 1\n4 3\n", {.header = header_row::present}) == "3>1:1 4>3:1 ");
}

TEST_CASE("a malformed edge list is refused by line", "[io]") {
  check_refused({{"1 2\n3\n", "line 2: '3' has no column 2"},
                 {"1,2\n2,3,4\n3,4\n", "line 2: '2,3,4' has more fields"},
                 {"1,2\nx,3\n", "line 2: the node 'x'"},
                 {"1,2\n#N/A,3\n", "line 2: the node '#N/A'"},
                 {"from,to\n1O,20\n20,30\n", "line 2: the node '1O'"},
                 {"from,to\nash,elm\nASH,oak\n", "line 3: the nodes 'ASH' and 'ash' differ only in case"},
                 {"1 -2\n", "line 1: the node '-2'"},
                 {"1,1.23457E+11\n", "the node '1.23457E+11'"},
                 {"1;1.000\n", "the node '1.000'"},
                 {"from,to\nash,NA\n", "line 2: the node 'NA' may stand for a missing value"},
                 {"from,to\nash,elm\n,elm\n", "line 3: ',elm' lacks a node"},
                 {"from,to\nash,elm\nfrom,to\n", "line 3: 'from,to' repeats the header"},
                 {"from,to\nash,elm\n#oak,elm\n", "line 3: '#oak,elm' may be a comment"},
                 {"from,to\nash,\"elm\ntree\"\n", "line 2: 'ash,\"elm' has a quote"},
                 {"1 2 heavy\n", "line 1: the weight 'heavy'"},
                 {"source,target,weight\n10,20,#DIV/0!\n20,30,1.25\n", "line 2: the weight '#DIV/0!'"},
                 {"10 20 1\n20 30 #WERT!\n", "line 2: the weight '#WERT!'"},
                 {"10,20,1\n20,30,####\n", "line 2: the weight '####'"},
                 {"source,target,weight\n10,20,\n", "line 2: the weight ''"},
                 {"1;2;1,000\n", "the weight '1,000'"},
                 {"# nothing\n", "has no edges"},
                 {std::string{"1\0 \0", 4}, "line 1: this is not plain text"}});
}

TEST_CASE("Matrix Market files are read in all their variants", "[io]") {
  const std::string banner = "%%MatrixMarket matrix ";
  check_all_give(
      "1>3:1 3>1:1 3>4:1 4>3:1 ",
      {banner + "coordinate pattern symmetric\n4 4 2\n3 1\n4 3\n",
       "%MatrixMarket MATRIX Coordinate Pattern Symmetric \r\n% a\r\n\r\n4 4 2\r\n3\t1\r\n4 3\r\n"});
  check_all_give("1>2:5 2>1:5 ", {banner + "coordinate integer general\n2 2 2\n1 2 5\n2 1 5\n",
                                  banner + "coordinate real skew-symmetric\n2 2 1\n2 1 -.5e1\n",
                                  banner + "coordinate complex hermitian\n2 2 1\n2 1 3 -4\n",
                                  banner + "array real symmetric\n2 2\n0\n5\n0\n",
                                  banner + "array real skew-symmetric\n2 2\n5\n"});
  CHECK(edges_in(banner + "array real general\n2 2\n0\n7\n0\n0\n") == "2>1:7 ");
  CHECK(edges_in(banner + "coordinate pattern symmetric\n2 2 1\n2 2\n") == "2>2:1 ");
  const std::string general = banner + "coordinate pattern general\n";
  check_refused({{general + "2 3 0\n", "line 2: a matrix of 2 by 3 is not square"},
                 {general + "2 2 1\n0 1\n", "line 3: the index 0"},
                 {general + "2 2 2\n1 2\n", "the file ends before"},
                 {general + "2 2 1\n1 2\n2 1\n", "line 4: there are more entries"},
                 {general + "2 2 1\n1 2 3\n", "line 3: '1 2 3' does not have the 2 numbers"},
                 {general + "99999999999999 99999999999999 0\n", "do not fit in the memory"},
                 {"%%MatrixMarket vector coordinate real general\n", "line 1: '%%MatrixMarket vector"}});
  check_refused({{general + "2 2 0\n", "is a Matrix Market file"}}, {.format = graph_format::edge_list});
  CHECK(contains(edges_in_file("g.mtx", "4 4 1\n3 1\n"), "line 1: the banner is missing"));
}

TEST_CASE("METIS files are read with weights, comments and lone vertices", "[io]") {
  CHECK(metis_edges_in("% a path\r\n3 1\r\n3\r\n\r\n% more\r\n1\r\n\r\n") == "1>3:1 3>1:1 ");
  CHECK(metis_edges_in("2 1 011\n4 2 7\n5 1 7\n") == "1>2:7 2>1:7 ");
}

TEST_CASE("a METIS file is known by its content or its extension", "[io]") {
  check_all_give("1>2:1 2>1:1 2>3:1 3>2:1 ",
                 {"% weights\n3 2 010 2\n1 1 2\n1 1 1 3\n1 1 2\n", "3 2\n2\n1 3\n2\n"});
  const std::string triangle = "3 3\n2 3\n1 3\n1 2\n";
  check_refused({{triangle, "valid both as a METIS file and as an edge list"}});
  CHECK(edges_in_file("g.MGRAPH", triangle) == "1>2:1 1>3:1 2>1:1 2>3:1 3>1:1 3>2:1 ");
  CHECK(edges_in(triangle, {.format = graph_format::edge_list, .header = header_row::absent}) ==
        "1>2:1 1>3:1 2>3:1 3>3:1 ");
}

TEST_CASE("a malformed METIS file is refused by line", "[io]") {
  check_refused({{"2 1\n2\n3\n", "line 3: the neighbour 3 is not between 1 and 2"},
                 {"99999999999 1\n2\n1\n", "line 3: the file ends after 2 of"},
                 {"2 1\n\n2\n1\n", "line 4: there are more than 2 vertex lines"},
                 {"3 1\n2\n3\n\n", "listed at only one of its ends"},
                 {"2 5\n2\n1\n", "promises 5 edges"},
                 {"3 1\n2 3\n1\n1\n", "line 4: the header promises 1 edges"}},
                {.format = graph_format::metis});
}

}  // namespace
}  // namespace test::graphs
