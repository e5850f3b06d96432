#include <map>

#include "support/graphs.hpp"

namespace test::graphs {
namespace {

struct saved_graph {
  using graph_type = numbers<sync_mode::global_ghost>;

  /// 120 nodes in a ring and one with a far greater id, dealt out in threes.
  void save(int ranks, float weight) const {
    on_ranks(ranks, [&](const communicator& world) {
      graph_type graph{world};
      build_grid(graph, {120, 1}, [](std::uint64_t) { return 0; });
      if (world.rank() == 0) graph.add(node_id{1'000'000});
      graph.distribute([&](node each) { return saved_owner(graph.id(each), ranks); });
      graph.visit([&](node each) { graph.set_weight(each, weight); });
      save_checkpoint(graph, lookback::checkpoint_folder{folder / "saved"});
    });
  }

  static int saved_owner(node_id id, int ranks) { return static_cast<int>(id) / 3 % ranks; }

  std::map<node_id, int> resumed_owners(int ranks,
                                        const std::optional<lookback::partition>& rule = {}) const {
    std::map<node_id, int> owners;
    on_ranks(ranks, [&](const communicator& world) {
      graph_type graph{world};
      resume(graph, lookback::checkpoint_folder{folder / "saved"}, rule);
      graph.visit([&](node each) { owners[graph.id(each)] = world.rank(); });
    });
    CHECK(owners.size() == 121);
    return owners;
  }

  scratch_folder folder;
};

TEST_CASE_METHOD(saved_graph, "a graph resumes where it was, unless it is given a partition",
                 "[checkpoints]") {
  save(2, 1);
  for (const auto& [id, owner] : resumed_owners(2)) CHECK(owner == saved_owner(id, 2));
  for (const auto& [id, owner] : resumed_owners(2, lookback::partition::cyclic()))
    CHECK(owner == static_cast<int>(id) % 2);
}

TEST_CASE_METHOD(saved_graph, "on another rank count a graph resumes evenly, in the saved order",
                 "[checkpoints]") {
  save(4, GENERATE(2.0F, 0.0F));
  for (const int ranks : {1, 2, 3, 7}) {
    std::map<int, int> sizes;
    std::map<std::pair<int, node_id>, int> in_saved_order;
    for (const auto& [id, owner] : resumed_owners(ranks)) {
      ++sizes[owner];
      in_saved_order[{saved_owner(id, 4), id}] = owner;
    }
    for (int rank = 0; rank < ranks; ++rank) CHECK(std::abs(sizes[rank] * ranks - 121) < ranks);
    CHECK(std::ranges::is_sorted(in_saved_order, {}, [](const auto& each) { return each.second; }));
  }
}

}  // namespace
}  // namespace test::graphs
