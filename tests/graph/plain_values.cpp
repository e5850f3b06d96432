
#include <map>
#include <optional>

#include "support/graphs.hpp"

namespace test::graphs {
namespace {

struct purse {
  std::vector<int> coins;
  int notes = 0;

  void serialize(auto& archive, unsigned /*version*/) { archive & coins; }
};

struct trader {
  std::map<std::string, std::vector<int>> stock;
  purse money;
};

TEST_CASE("a node's value needs no serialize, and one that omits a member is an error", "[graph]") {
  on_ranks(2, [&](const communicator& world) {
    lookback::graph<trader, sync_mode::ghost> graph{world};
    build_grid(graph, {4, 4}, [](std::uint64_t) { return trader{{{"tea", {1, 2}}}, {{5}}}; });
    int seen = 0;
    graph.visit([&](node self) {
      for (const node other : graph.successors(self)) {
        const read_guard got{graph, other};
        if (!graph.is_local(other)) seen = got->stock.at("tea").at(1) + got->money.coins.at(0);
      }
    });
    CHECK(seen == 7);
    graph.visit([&](node self) { acquire_guard(graph, self)->money.notes = 1; });
    CHECK_ERROR(graph.synchronize(), "trader.money.notes: a serialize omits a member");
  });
}

struct patient {
  std::optional<std::string> ward;

  void serialize(auto& archive, unsigned /*version*/) { archive & ward; }
};

TEST_CASE("a node's serialize may write an optional", "[graph]") {
  const auto ward_of = [](std::uint64_t id) {
    return id % 2 == 0 ? std::optional{std::to_string(id)} : std::nullopt;
  };
  on_ranks(2, [&](const communicator& world) {
    lookback::graph<patient, sync_mode::ghost> graph{world};
    build_grid(graph, {4, 4}, [&](std::uint64_t id) { return patient{ward_of(id)}; });
    graph.visit([&](node self) {
      for (const node other : graph.successors(self))
        CHECK(read_guard(graph, other)->ward == ward_of(static_cast<std::uint64_t>(graph.id(other))));
    });
  });
}

}  // namespace
}  // namespace test::graphs
