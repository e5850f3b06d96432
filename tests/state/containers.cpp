#include <deque>
#include <lookback/lookback.hpp>
#include <map>
#include <queue>
#include <set>

#include "support/forced_moves.hpp"
#include "support/harness.hpp"

namespace test::containers {
namespace {

using lookback::communicator;
using lookback::detail::copy_mode;

struct library_kind {
  lookback::state_vector<std::string> names{};
  lookback::state_queue<int> line{};
  std::vector<lookback::state_map<int, int>> tables{2};
};

struct standard_kind {
  std::vector<std::string> names{};
  std::queue<int> line{};
  std::vector<std::map<int, int>> tables{2};
};

/// One random change, which is written once for both kinds.
void change(auto& all, lookback::random_stream random) {
  auto& [names, line, tables] = all;
  const int key = random.below(60);
  auto& table = tables[random.below(2U)];
  const auto place = [&](std::size_t more) {
    return names.begin() + static_cast<std::ptrdiff_t>(random.below(names.size() + more));
  };
  switch (random.below(names.empty() || line.empty() ? 7 : 15)) {
    case 0: return names.push_back(std::to_string(key));
    case 1: return void(names.insert(place(1), std::string(20, 'a')));
    case 2: return line.push(key);
    case 3: return void(table[key] += 1);
    case 4: return void(table.insert_or_assign(key, 7));
    case 5: return void(table.erase(key));
    case 6:
      return key == 0   ? table.clear()
             : key == 1 ? std::swap(tables[0], tables[1])
             : key == 2 ? void(tables[0] = tables[1])
                        : void(line.emplace(key));
    case 7: return names.pop_back();
    case 8: return void(names.erase(place(0)));
    case 9: return void(*place(0) += 'x');
    case 10:
      return key < 5 ? std::sort(names.begin(), names.end())
                     : names.resize(static_cast<std::size_t>(key) / 3, "z");
    case 11: return void(line.front() += line.back());
    case 12:
      for (auto each = table.begin(); each != table.end() && key < 6;)
        each->first % 3 == 0 ? void(each = table.erase(each)) : void(++each++->second);
      return;
    default: return line.pop();
  }
}

bool alike(const library_kind& ours, standard_kind theirs) {
  bool same = std::equal(ours.names.begin(), ours.names.end(), theirs.names.begin(), theirs.names.end()) &&
              ours.line.size() == theirs.line.size();
  for (auto each = ours.line.begin(); same && each != ours.line.end(); theirs.line.pop())
    same = *each++ == theirs.line.front();
  for (std::size_t index = 0; index < 2; ++index) {
    same = same && ours.tables[index].size() == theirs.tables[index].size();
    for (const auto& [key, value] : theirs.tables[index]) same = same && ours.tables[index].at(key) == value;
  }
  return same;
}

TEST_CASE("the containers behave like the standard ones, and go back to any mark", "[values]") {
  struct snapshot {
    library_kind mark;
    library_kind copy;
    standard_kind expected;
  };
  lookback::random_stream random{5};
  library_kind ours;
  standard_kind theirs;
  std::deque<snapshot> snapshots;
  int restores = 0;
  for (int step = 0; step < 30'000; ++step) {
    const lookback::random_stream choice{random()};
    change(ours, choice);
    change(theirs, choice);
    if (random.below(4) == 0) {
      snapshots.push_back({{}, ours, theirs});
      const copy_mode marking{copy_mode::mark};
      snapshots.back().mark = ours;
    }
    if (!snapshots.empty() && random.below(7) == 0) snapshots.pop_front();
    if (!snapshots.empty() && random.below(25) == 0) {
      const std::size_t kept = 1 + random.below(snapshots.size());
      {
        const copy_mode undoing{copy_mode::undo};
        ours = snapshots[kept - 1].mark;
      }
      snapshots.resize(kept);
      theirs = snapshots.back().expected;
      REQUIRE(ours.tables == snapshots.back().copy.tables);  // in the same order, too
      ++restores;
    }
    if (random.below(500) == 0)
      ours = lookback::detail::reader{lookback::detail::to_bytes(ours)}.read<library_kind>();
    REQUIRE(alike(ours, theirs));
  }
  CHECK(restores > 500);
}

TEST_CASE("a queue that has been moved from is empty", "[values]") {
  std::array<lookback::state_queue<int>, 2> queues;
  for (const int value : {1, 2}) queues[0].push(value);
  queues[0].pop();
  queues[1] = std::move(queues.front());
  CHECK(queues[0].empty());
  CHECK(queues[1].front() == 2);
}

TEST_CASE("what is moved out of a state and sent does not change when that state is undone", "[values]") {
  using lookback::detail::copy_mode;
  using sent_type = std::pair<int, lookback::state_vector<int>>;
  sent_type state, mark;
  const auto assign = [](copy_mode::kind mode, sent_type& to, const sent_type& from) {
    const copy_mode chosen{mode};
    to = from;
  };
  state.second.push_back(1);
  assign(copy_mode::mark, mark, state);
  state.second.push_back(2);
  const sent_type sent = lookback::detail::forward_detached<sent_type>(state);
  assign(copy_mode::undo, state, mark);
  CHECK(state.second.size() == 1);
  CHECK(sent.second.size() == 2);
}

struct keeper {
  static constexpr bool speculative = true;

  library_kind all{};
  lookback::state_vector<std::uint64_t> bulk = lookback::state_vector<std::uint64_t>(20'000);
  std::uint64_t hash = 0;

  static void start(auto& ctx) { ctx.send(ctx.self(), 0, 0), ctx.send(ctx.self(), 0, 0); }

  void handle(int /*got*/, auto& ctx) {
    change(all, lookback::random_stream{hash});
    for (const auto& [key, value] : std::as_const(all.tables[0]))
      hash = 3 * hash + static_cast<std::uint64_t>(key + value);
    hash = bulk[hash % 50] += lookback::mix(hash, ctx.random()()) + all.names.size() + all.line.size();
    ctx.send(ctx.processes()[hash % 8], ctx.random().exponential(), 0);
  }
};

TEST_CASE("processes with the containers are undone and moved, with no copy for each snapshot", "[engine]") {
  std::set<std::uint64_t> results;
  for (const auto chosen : all_protocols) {
    on_ranks(3, [&](const communicator& world) {
      lookback::simulation<keeper, int> sim{world, {.protocol = chosen, .balancing = false}};
      sim.add(8, [](std::size_t) { return keeper{}; });
      if (chosen == lookback::protocol::automatic) force_moves(sim, 3);
      sim.run_until(300);
      results.insert(sim.reduce(std::uint64_t{}, &keeper::hash));
      const lookback::statistics totals = sim.statistics();
      if (chosen != lookback::protocol::optimistic) return;
      CHECK(totals.events_undone > 100);
      CHECK(totals.peak_memory < 8 * 160'000 / 2);  // less than half a copy of each
    });
  }
  CHECK(results.size() == 1);
}

}  // namespace
}  // namespace test::containers
