#include <lookback/check.hpp>
#include <memory>

#include "support/harness.hpp"
#include "support/random_model.hpp"

namespace test::faulty {
namespace {

enum class fault {
  none,
  wide_window,
  global_state,
  shared_pointer,
  random_handler,
  event_member,
  state_member,
  moving_window
};

struct message {
  std::string text;
  std::uint64_t weight = 0;
  bool omit_weight = false;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& text& omit_weight;
    if (!omit_weight) archive& weight;
  }
};

struct process {
  fault planted;
  std::uint64_t* outside;
  std::shared_ptr<std::uint64_t> shared = std::make_shared<std::uint64_t>();
  std::uint64_t hash = 0;
  std::uint64_t handled = 0;

  void start(auto& ctx) {
    ctx.send(ctx.self(), ctx.random().exponential(), message{"first", 1, planted == fault::event_member});
  }

  double window(const message& /*got*/) const {
    return planted == fault::wide_window                         ? 0.5
           : planted == fault::moving_window && handled % 2 == 1 ? 1e-9
                                                                 : 0;
  }

  void handle(const message& got, auto& ctx) {
    hash = lookback::mix(hash, got.weight + ++handled);
    if (planted == fault::global_state)
      ctx.self() == ctx.processes()[0] ? * outside = hash : hash += *outside;
    if (planted == fault::shared_pointer) ++*shared;
    if (planted == fault::random_handler) hash += ++*outside;
    ctx.send(ctx.processes()[hash % 4], ctx.random().exponential(), message{got.text, hash, got.omit_weight});
  }

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& hash&* shared;
    if (planted != fault::state_member) archive& handled;
  }
};

std::string verdict(fault planted) {
  std::string found;
  on_ranks(1, [&](const lookback::communicator& world) {
    std::uint64_t outside = 0;
    lookback::simulation<process, message> sim{world};
    sim.add(4, [&](std::size_t) { return process{planted, &outside}; });
    found = error_of([&] { check(sim, 50); });
  });
  return found;
}

TEST_CASE("the check mode names each planted fault", "[check]") {
  CHECK(verdict(fault::none).empty());
  for (const auto& [planted, finding] : std::vector<std::pair<fault, std::string>>{
           {fault::wide_window, "window is too wide"},
           {fault::wide_window, "(window 0.5, from process"},
           {fault::global_state, "reads state outside the process"},
           {fault::shared_pointer, "writes through a pointer"},
           {fault::random_handler, "not deterministic"},
           {fault::event_member, "::message omits a member"},
           {fault::state_member, "::process omits a member"},
           {fault::moving_window, "window() must depend only on the event"}}) {
    const std::string found = verdict(planted);
    CAPTURE(found, finding);
    CHECK(found.starts_with("check failed at process "));
    CHECK(contains(found, finding));
  }
}

struct forgetful {
  struct tick {};
  std::int64_t saved = 0;
  std::int64_t forgotten = 0;

  static void start(auto& ctx) { ctx.send(ctx.self(), 1, tick{}); }
  void handle(const tick& /*got*/, auto& ctx) { ++saved, ++forgotten, start(ctx); }
  void serialize(auto& archive, unsigned /*version*/) { archive& saved; }
};

TEST_CASE("an omitted member of plain data is found even if no handler reads it", "[check]") {
  on_ranks(1, [](const lookback::communicator& world) {
    lookback::simulation<forgetful, forgetful::tick> sim{world};
    sim.add(1, [](std::size_t) { return forgetful{}; });
    CHECK_ERROR(check(sim, 5), "forgetful omits a member");
  });
}

TEST_CASE("sound models pass the check mode, with their usual result", "[check]") {
  for (std::uint64_t seed = 0; seed <= setting("LOOKBACK_MODELS", 1200) / 40; ++seed) {
    CAPTURE(seed);
    const random_model::shape model{seed};
    const random_model::result expected = reference(model);
    on_ranks(2, [&](const lookback::communicator& world) {
      random_model::instance run{world, model, {.protocol = lookback::protocol::sequential}};
      check(run.sim, model.end);
      CHECK(run.outcome() == expected);
    });
  }
}

TEST_CASE("many short checks hold no more than one", "[check]") {
  on_ranks(1, [](const lookback::communicator& world) {
    std::uint64_t outside = 0;
    lookback::simulation<process, message> sim{world, {.memory_limit = 20'000}};
    sim.add(4, [&](std::size_t) { return process{fault::none, &outside}; });
    for (int end = 1; end < 500; ++end) check(sim, end);
    CHECK(sim.statistics().peak_memory < 5'000);
  });
}

struct hoarder {
  std::array<std::uint64_t, 1 << 19> table{};

  void handle(int place, auto& /*ctx*/) { ++table[static_cast<std::size_t>(place)]; }
  bool operator==(const hoarder&) const = default;
};

TEST_CASE("a state may be larger than the stack", "[check]") {
  on_ranks(1, [](const lookback::communicator& world) {
    lookback::simulation<hoarder, int> sim{world};
    const auto only = sim.add(1, [](std::size_t) { return hoarder{}; })[0];
    for (const int time : {1, 2}) sim.inject(only, time, 7);
    lookback::check(sim, 3);
    CHECK(sim.reduce(std::uint64_t{}, [](const hoarder& each) { return each.table[7]; }) == 2);
  });
}

}  // namespace
}  // namespace test::faulty
