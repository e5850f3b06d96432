#include <any>
#include <lookback/check.hpp>
#include <map>
#include <memory>

#include "support/harness.hpp"
#include "support/random_model.hpp"

namespace test::faulty {
namespace {

enum class fault {
  none,
  wide_window,
  global_state,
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
    archive & text & omit_weight;
    if (!omit_weight) archive & weight;
  }
};

std::uint64_t outside = 0;

struct process {
  fault planted;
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
    if (planted == fault::global_state) ctx.self() == ctx.processes()[0] ? outside = hash : hash += outside;
    if (planted == fault::random_handler) hash += ++outside;
    ctx.send(ctx.processes()[hash % 4], ctx.random().exponential(), message{got.text, hash, got.omit_weight});
  }

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & hash;
    if (planted != fault::state_member) archive & handled;
  }
};

std::string verdict(fault planted) {
  std::string found;
  on_ranks(1, [&](const lookback::communicator& world) {
    lookback::simulation<process, message> sim{world};
    sim.add(4, [&](std::size_t) { return process{planted}; });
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
           {fault::random_handler, "not deterministic"},
           {fault::event_member, "::message.weight: a serialize omits a member"},
           {fault::state_member, "::process.handled: a serialize in"},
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
  void serialize(auto& archive, unsigned /*version*/) { archive & saved; }
};

TEST_CASE("an omitted member of plain data is found even if no handler reads it", "[check]") {
  on_ranks(1, [](const lookback::communicator& world) {
    lookback::simulation<forgetful, forgetful::tick> sim{world};
    sim.add(1, [](std::size_t) { return forgetful{}; });
    CHECK_ERROR(check(sim, 5), "forgetful.forgotten");
  });
}

/// Has no operator==, and keeps the order of its latest events.
struct ledger {
  struct audit {};
  std::map<int, std::vector<int>> arrivals{};

  static double window(const audit& /*got*/) { return 2.5; }
  void handle(const audit& /*got*/, auto& ctx) { handle(-1, ctx); }

  void handle(int got, auto& ctx) {
    std::vector<int>& latest = arrivals[0];
    latest.push_back(got);
    if (latest.size() > 4) latest.erase(latest.begin());
    if (got > 0) ctx.send(ctx.self(), 1, got - 1);
  }
};

TEST_CASE("a wide window is found in containers, even if it first occurs late in a long run", "[check]") {
  const int events = GENERATE(3, 100'000);
  on_ranks(1, [&](const lookback::communicator& world) {
    lookback::simulation<ledger, lookback::one_of<int, ledger::audit>> sim{world};
    const auto only = sim.add(1, [](std::size_t) { return ledger{}; })[0];
    sim.inject(only, 0, events);
    sim.inject(only, events + 0.5, ledger::audit{});
    CHECK_ERROR(check(sim, events + 1), "ledger.arrivals[0][1][");
  });
}

template <class Member>
struct keeper {
  Member kept{};
  int handled = 0;

  void handle(int /*got*/, auto& /*ctx*/) {
    ++handled;
    if constexpr (requires { kept.count(); }) kept.count();
  }
};

struct shared_tally {
  std::shared_ptr<int> total = std::make_shared<int>();
  void count() const { ++*total; }
};

class hidden_tally {
 public:
  void count() { ++*total_; }
  bool operator==(const hidden_tally& other) const { return *total_ == *other.total_; }
  void serialize(auto& archive, unsigned /*version*/) { archive&* total_; }

 private:
  std::shared_ptr<int> total_ = std::make_shared<int>();
};

class sealed {
 public:
  void serialize(auto& archive, unsigned /*version*/) { archive & text_; }

 private:
  std::string text_, omitted_;
};

TEST_CASE("a process that shares state with its copies is refused, and can still be run", "[check]") {
  on_ranks(1, [](const lookback::communicator& world) {
    using sharing = keeper<shared_tally>;
    lookback::simulation<sharing, int> sim{world};
    sim.inject(sim.add(1, [](std::size_t) { return sharing{}; })[0], 1, 0);
    CHECK_ERROR(check(sim, 2), ".kept.total (std::shared_ptr<int>)");
    sim.run_until(2);
    CHECK(sim.reduce(0, [](const sharing& each) { return *each.kept.total; }) == 1);
  });
}

TEST_CASE("a write through a pointer that a class hides is found", "[check]") {
  on_ranks(1, [](const lookback::communicator& world) {
    lookback::simulation<keeper<hidden_tally>, int> sim{world};
    sim.inject(sim.add(1, [](std::size_t) { return keeper<hidden_tally>{}; })[0], 1, 0);
    CHECK_ERROR(check(sim, 2), "writes through a pointer");
  });
}

template <class Process, class Event, class Record = lookback::no_output>
void refuse() {
  using model = lookback::detail::model<Process, Event, double, Record>;
  static_assert(!lookback::detail::checkable<model>);
  lookback::detail::refuse_to_check<model>();
}

TEST_CASE("what cannot be compared or copied is refused by name", "[check]") {
  CHECK_ERROR((refuse<keeper<std::vector<std::any>>, int>()), ".kept (std::any): make it a plain struct");
  CHECK_ERROR((refuse<keeper<sealed>, int>()), "::sealed): make it a plain struct");
  CHECK_ERROR((refuse<keeper<int>, sealed>()), "cannot compare test::faulty::");
  CHECK_ERROR((refuse<keeper<int>, int, sealed>()), "cannot compare test::faulty::");
  CHECK_ERROR((refuse<keeper<int*>, int>()), ".kept (int*)");
  CHECK_ERROR((refuse<keeper<std::vector<std::unique_ptr<int>>>, int>()), ".kept (std::unique_ptr<int");
}

/// Its operator== omits what its serialize omits.
struct label {
  std::string text;
  int weight = 0;

  bool operator==(const label& other) const { return text == other.text; }
  void serialize(auto& archive, unsigned /*version*/) { archive & text; }
};

struct crate {
  std::unique_ptr<label> tag;
  lookback::constant<int> factor;
};

struct scale {
  lookback::constant<int> offset;
  std::vector<label> labels{};
  int total = 0;

  void handle(const crate& got, auto& ctx) {
    total += got.tag->weight + *got.factor + *offset + labels[0].weight;
    ctx.emit(message{got.tag->text, 1, got.tag->text == "omit"});
  }
};

TEST_CASE("a serialize is tested at any depth, beside constants and in an event that only moves", "[check]") {
  on_ranks(1, [](const lookback::communicator& world) {
    const auto total = [&](const label& in_state, const label& in_event) {
      lookback::simulation<scale, crate, double, message> sim{world};
      const auto ten = sim.share(10);
      const auto only = sim.add(1, [&](std::size_t) { return scale{ten, {in_state}}; })[0];
      int records = 0;
      sim.on_output([&](const message&) { ++records; });
      for (const int time : {1, 2}) sim.inject(only, time, crate{std::make_unique<label>(in_event), ten});
      check(sim, 3);
      return sim.reduce(records, &scale::total);
    };
    CHECK(total({"constant", 1}, {}) == 2 + 2 * 21);
    CHECK_ERROR(total({}, {"heavy", 1}), "::crate omits a member");
    CHECK_ERROR(total({}, {"omit"}), "::message.weight");
  });
}

std::uint64_t calls = 0;

struct stepper {
  std::array<std::uint64_t, 512> sums{};

  void handle(int left, auto& ctx) {
    ++calls;
    ++sums[static_cast<std::size_t>(left) % sums.size()];
    if (left > 0) ctx.send(ctx.self(), 1, left - 1);
  }
};

TEST_CASE("a short run is tested in full, and a long one on a sample", "[check]") {
  on_ranks(1, [](const lookback::communicator& world) {
    const auto calls_per_event = [&](int events) {
      lookback::simulation<stepper, int> sim{world};
      sim.inject(sim.add(1, [](std::size_t) { return stepper{}; })[0], 0, events - 1);
      calls = 0;
      check(sim, events);
      CHECK(sim.reduce(std::uint64_t{}, [](const stepper& each) { return each.sums[0]; }) ==
            static_cast<std::uint64_t>(events / 512));
      return static_cast<double>(calls) / events;
    };
    CHECK(calls_per_event(1024) > 3.99);
    CHECK(calls_per_event(102'400) < 2.5);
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
    lookback::simulation<process, message> sim{world, {.memory_limit = 20'000}};
    sim.add(4, [&](std::size_t) { return process{fault::none}; });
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
