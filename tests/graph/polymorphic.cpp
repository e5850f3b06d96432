#include <boost/serialization/export.hpp>

#include "support/graphs.hpp"

namespace test::zoo {

struct animal {
  virtual ~animal() = default;
  virtual void update_from(animal&& same_type) = 0;
  virtual int& energy() = 0;

  template <class Archive>
  void serialize(Archive& /*archive*/, unsigned /*version*/) {}
};

struct wolf : animal {
  int fed = 0;

  void update_from(animal&& same_type) override { fed = same_type.energy(); }
  int& energy() override { return fed; }

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& boost::serialization::base_object<animal>(*this) & fed;
  }
};

/// Counts how often it is merged into.
struct tally {
  int value = 0;
  int merges = 0;
};

}  // namespace test::zoo

BOOST_CLASS_EXPORT(test::zoo::wolf)

template <>
struct lookback::data_update<test::zoo::tally> {
  static void apply(test::zoo::tally& held, test::zoo::tally&& incoming) {
    held = {incoming.value, held.merges + 1};
  }
};

namespace test::graphs {
namespace {

void link_to_next(auto& graph, auto value) {
  graph.queue_link(graph.add(static_cast<node_id>(graph.rank()), std::move(value)),
                   static_cast<node_id>((graph.rank() + 1) % graph.ranks()));
  graph.synchronize();
}

TEST_CASE("polymorphic agents are updated in place", "[ranks]") {
  in_modes<sync_mode::global_ghost, sync_mode::hard_sync>([]<sync_mode Mode>(const communicator& world) {
    lookback::graph<std::unique_ptr<zoo::animal>, Mode> graph{world};
    link_to_next(graph, std::make_unique<zoo::wolf>());
    const auto next = [&] { return read_guard(graph, of_rank(graph, world.rank() + 1))->get(); };
    const zoo::animal* address = next();
    for (int step = 0; step < 3; ++step)
      graph.step([&](node self) { ++(*acquire_guard(graph, self))->energy(); });
    CHECK(next() == address);
    CHECK(next()->energy() == 3);
    graph.distribute([&](node) { return (world.rank() + world.size() - 1) % world.size(); });
    CHECK(next() == address);
    CHECK(graph.reduce(0, [](const auto& each) { return each->energy(); }) == 3 * world.size());
  });
}

TEST_CASE("data_update merges every refresh, fetch, write-back and migration", "[ranks]") {
  in_modes<sync_mode::ghost, sync_mode::hard_sync>([]<sync_mode Mode>(const communicator& world) {
    if (world.size() == 1) return;
    lookback::graph<zoo::tally, Mode> graph{world, 1, lookback::distant_writes::drop};
    link_to_next(graph, zoo::tally{});
    const auto merges = [&](int rank) { return read_guard(graph, of_rank(graph, rank))->merges; };
    const int fetch = Mode == sync_mode::hard_sync ? 1 : 0;
    graph.step([&](node self) { acquire_guard(graph, graph.successors(self)[0])->value = fetch; });
    CHECK(merges(world.rank()) == fetch);
    graph.step([&](node self) { acquire_guard(graph, self)->value = 7; });
    const int before = merges(world.rank() + 1);
    CHECK(before == 3);
    graph.distribute([&](node) { return (world.rank() + world.size() - 1) % world.size(); });
    CHECK(merges(world.rank() + 1) == before + 1);
  });
}

}  // namespace
}  // namespace test::graphs
