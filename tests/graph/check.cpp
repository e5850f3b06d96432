#include "support/graphs.hpp"

namespace test::herd {

/// Its serialize omits the age.
struct cow {
  std::string name;
  int age = 0;

  void serialize(auto& archive, unsigned /*version*/) { archive & name; }
};

struct cached_cow : cow {};

struct grow_older {
  std::vector<cow> calves;

  void operator()(cow& value) const { value.age += static_cast<int>(calves.size()); }
};

class sealed {
 public:
  void serialize(auto& archive, unsigned /*version*/) { archive & name_; }

 private:
  std::string name_;
};

struct agent {
  virtual ~agent() = default;
  virtual void update_from(agent&& /*same_type*/) {}
  virtual bool operator==(const agent& other) const { return age == other.age; }
  void serialize(auto& /*archive*/, unsigned /*version*/) {}

  int age = 0;
};

}  // namespace test::herd

template <>
struct lookback::data_update<test::herd::cached_cow> {
  static void apply(test::herd::cached_cow& held, test::herd::cached_cow&& incoming) {
    held.name = std::move(incoming.name);
  }
};

namespace test::graphs {
namespace {

TEST_CASE("the check mode of a graph finds an omitted member with no trip between ranks", "[ranks]") {
  in_modes<sync_mode::global_ghost, sync_mode::hard_sync>([]<sync_mode Mode>(const communicator& world) {
    const auto run = [&](auto act) {
      lookback::graph<herd::cow, Mode, herd::grow_older> cows{world};
      check(cows);
      if (world.rank() == 0) cows.add(node_id{7}, {"Bess"});
      cows.step([&](node each) { act(cows, each); });
      return cows.reduce(std::string{}, &herd::cow::name);
    };
    CHECK(run([](auto& cows, node each) { acquire_guard(cows, each)->name += "ie"; }) == "Bessie");
    CHECK_ERROR(run([](auto& cows, node each) { ++acquire_guard(cows, each)->age; }), "herd::cow.age");
    CHECK_ERROR(run([](auto& cows, node each) { cows.post(each, {{{"Ada", 0}}}); }),
                "check failed at node 7");
    CHECK_ERROR(run([](auto& cows, node each) { cows.post(each, {{{"Ada", 1}}}); }),
                "check failed at an update to node 7");
  });
}

TEST_CASE("the check mode of a graph respects data_update, and refuses what it cannot compare", "[graph]") {
  on_ranks(1, [](const communicator& world) {
    lookback::graph<herd::cached_cow, sync_mode::ghost> cached{world};
    check(cached);
    cached.add(node_id{0}, {{"Bess", 3}});
    cached.synchronize();
    CHECK(cached.reduce(0, &herd::cow::age) == 3);

    lookback::graph<herd::sealed, sync_mode::ghost> sealed{world};
    CHECK_ERROR(check(sealed), "cannot compare test::herd::sealed");

    lookback::graph<std::unique_ptr<herd::agent>, sync_mode::ghost> agents{world};
    check(agents);
    agents.add(node_id{0}, std::make_unique<herd::agent>());
    agents.synchronize();
    CHECK_ERROR(agents.step([&](node each) { (*acquire_guard(agents, each))->age = 1; }), "omits a member");
  });
}

}  // namespace
}  // namespace test::graphs
