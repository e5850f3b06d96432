// A model whose states, events and records have no `serialize`.

#include <deque>
#include <lookback/io/checkpoint.hpp>
#include <lookback/io/csv_output.hpp>
#include <map>
#include <unordered_map>
#include <variant>

#include "support/harness.hpp"

namespace test::plain_values {
namespace {

using lookback::communicator;
using lookback::protocol;

struct tariff {
  std::vector<std::uint64_t> prices;
};

struct basket {
  std::unordered_map<std::uint64_t, std::string> items;
  std::vector<std::unique_ptr<int>> coupons;
  std::variant<int, std::string> note;
  lookback::constant<tariff> priced_by;
};

struct sale {
  std::uint64_t first_item;
  lookback::constant<tariff> priced_by;
};

struct remark {
  std::string text;
};

struct shop {
  static constexpr bool speculative = true;

  lookback::constant<tariff> prices;
  std::deque<std::variant<int, std::string>> notes{};
  std::map<int, std::optional<std::string>> shelves{};
  std::uint64_t takings = 0;

  void start(auto& ctx) { pass_on(ctx); }

  /// What it does depends on the order in which the hash table is iterated.
  void handle(const basket& got, auto& ctx) {
    for (const auto& [item, name] : got.items) takings = lookback::mix(takings, item + name.size());
    takings += got.priced_by->prices.at(static_cast<std::size_t>(*got.coupons.at(0)));
    notes.push_back(got.note);
    if (notes.size() > 3) notes.pop_front();
    shelves[static_cast<int>(takings % 5)] =
        takings % 2 == 0 ? std::nullopt : std::optional{got.items.begin()->second};
    ctx.emit(sale{got.items.begin()->first, prices});
    if (notes.front().index() == 1)
      ctx.emit(remark{std::get<1>(notes.front()) + shelves.begin()->second.value_or("-")});
    pass_on(ctx);
  }

  void pass_on(auto& ctx) const {
    basket next{{}, {}, 0, prices};
    for (int count = 1 + ctx.random().below(20); count > 0; --count)
      next.items[ctx.random().below(1000U)] = std::string(ctx.random().below(30U), 'x');
    next.coupons.push_back(std::make_unique<int>(ctx.random().below(3)));
    if (ctx.random().bernoulli(0.5)) next.note = std::to_string(takings);
    ctx.send(ctx.processes()[takings % ctx.processes().size()], ctx.random().exponential(), std::move(next));
  }
};

struct market {
  market(const communicator& world, const lookback::options<>& options) : sim{world, options} {
    const std::array tariffs{sim.share(tariff{{1, 2, 3}}), sim.share(tariff{{40, 50, 60}})};
    sim.add(12, [&](std::size_t index) { return shop{tariffs.at(index % 2), {}, {}, index}; });
    sim.on_output<sale>([&](const sale& each) {
      log += lookback::detail::concat(each.first_item, "@", each.priced_by->prices[0], " ");
    });
    sim.on_output<remark>([&](const remark& each) { log += each.text + "; "; });
  }

  std::pair<std::uint64_t, std::uint64_t> result() const {
    return {sim.statistics().digest, sim.reduce(std::uint64_t{}, &shop::takings)};
  }

  lookback::simulation<shop, basket, double, lookback::one_of<sale, remark>> sim;
  std::string log;  // on rank 0
};

struct sequential_run {
  sequential_run() {
    on_ranks(1, [&](const communicator& world) {
      market run{world, {}};
      run.sim.run_until(30);
      result = run.result();
      log = run.log;
    });
  }

  std::pair<std::uint64_t, std::uint64_t> result;
  std::string log;
  scratch_folder folder;
};

TEST_CASE_METHOD(sequential_run, "containers, variants and constants travel and keep their order",
                 "[engine]") {
  CHECK((contains(log, "@1 ") && contains(log, "@40 ") && contains(log, "x; ")));
  std::uint64_t undone = 0;
  for (const protocol chosen : parallel_protocols) {
    for (const int ranks : {2, 3}) {
      on_ranks(ranks, [&](const communicator& world) {
        market run{world, {.protocol = chosen}};
        run.sim.run_until(30);
        CHECK(run.result() == result);
        CHECK(run.log == (world.rank() == 0 ? log : ""));
        undone += run.sim.statistics().events_undone;
      });
    }
  }
  CHECK(undone > 0);
}

TEST_CASE_METHOD(sequential_run, "they are saved and resumed", "[checkpoints]") {
  std::string joined;
  for (const int ranks : {2, 3}) {
    on_ranks(ranks, [&](const communicator& world) {
      market run{world, {.protocol = protocol::optimistic}};
      const lookback::checkpoint_folder saved{folder / "saved"};
      if (ranks == 3) resume(run.sim, saved);
      run.sim.run_until(ranks == 2 ? 11 : 30);
      if (ranks == 2) save_checkpoint(run.sim, saved);
      if (ranks == 3) CHECK(run.result() == result);
      joined += run.log;
    });
  }
  CHECK(joined == log);
}

TEST_CASE_METHOD(sequential_run, "each record type has its own files", "[io]") {
  std::array<std::ptrdiff_t, 2> emitted{};
  on_ranks(2, [&](const communicator& world) {
    market run{world, {}};
    lookback::write_csv<sale>(run.sim, folder / "sales.csv", {"item"},
                              [](const sale& each) { return std::tuple{each.first_item}; });
    lookback::write_text<remark>(run.sim, folder / "remarks.txt", "",
                                 [](const remark& each, std::string& text) { text += each.text + "\n"; });
    run.sim.on_output([&](const std::variant<sale, remark>& any) { ++emitted.at(any.index()); });
    run.sim.run_until(30);
  });
  CHECK(emitted == std::array{std::ranges::count(log, '@'), std::ranges::count(log, ';')});
  CHECK(std::ranges::count(contents_of(folder / "sales.csv"), '\n') == 1 + emitted[0]);
  CHECK(std::ranges::count(contents_of(folder / "remarks.txt"), '\n') == emitted[1]);
}

}  // namespace
}  // namespace test::plain_values
