#include <lookback/simulation.hpp>
#include <string>
#include <vector>

#include "support/harness.hpp"

namespace test::payloads {
namespace {

using lookback::protocol;

/// Passes on a text that depends on all that it has read. It declares no window.
struct scribe {
  std::uint64_t hash = 0;

  void start(auto& ctx) { handle(std::string{}, ctx); }

  void handle(const std::string& text, auto& ctx) {
    for (const char letter : text) hash = lookback::mix(hash, static_cast<unsigned char>(letter));
    ctx.send(ctx.processes()[ctx.random().below(12)], ctx.random().exponential(),
             std::string(hash % 60, 'x') + std::to_string(hash));
  }
};

TEST_CASE("events with strings are cancelled without their values", "[engine]") {
  const auto run = [](int ranks, const lookback::options<>& options) {
    std::pair<std::uint64_t, lookback::statistics> found;
    on_ranks(ranks, [&](const lookback::communicator& world) {
      lookback::simulation<scribe, std::string> sim{world, options};
      sim.add(12, [](std::size_t) { return scribe{}; });
      sim.run_until(200);
      found = {sim.reduce(std::uint64_t{}, &scribe::hash), sim.statistics()};
    });
    return found;
  };
  const auto [hash, totals] = run(3, {.protocol = protocol::optimistic, .horizon = 10});
  CHECK(totals.anti_messages > 100);
  CHECK(hash == run(1, {}).first);
}

TEST_CASE("strings and plain vectors travel beside serialized values", "[engine]") {
  const std::vector<double> numbers{1.5, -2};
  const std::vector<std::string> words{"one", ""};
  const std::vector<bool> flags{true, false, true};
  lookback::detail::bytes buffer;
  lookback::detail::writer out{buffer};
  out.write(numbers);
  out.write(words);
  out.write(std::string{});
  out.write(flags);

  lookback::detail::reader in{buffer};
  CHECK(in.read<std::vector<double>>() == numbers);
  CHECK(in.read<std::vector<std::string>>() == words);
  CHECK(in.read<std::string>().empty());
  CHECK(in.read<std::vector<bool>>() == flags);
  CHECK(in.done());

  const auto three_bytes = lookback::detail::to_bytes(std::string{"odd"});
  CHECK_ERROR(lookback::detail::reader{three_bytes}.read<std::vector<double>>(),
              "make its save and load agree");
}

template <int Type>
struct note {};

template <int Type>
struct listener {
  int heard = 0;

  template <int Heard>
    requires(Heard != Type)
  void handle(const note<Heard>& /*note*/, auto& /*ctx*/) {
    ++heard;
  }
};

TEST_CASE("types may be added in any order, with no processes, or not at all", "[engine]") {
  on_ranks(2, [](const lookback::communicator& world) {
    lookback::simulation<lookback::one_of<listener<0>, listener<1>, listener<2>, listener<3>>, note<0>> sim{
        world};
    sim.add(3, [](std::size_t) { return listener<3>{}; });
    sim.add(0, [](std::size_t) { return listener<2>{}; });
    sim.add(1, [](std::size_t) { return listener<0>{}; });
    for (const std::uint32_t id : {0U, 2U, 2U}) sim.inject(lookback::process_id{id}, 1, note<0>{});
    CHECK_ERROR(sim.inject(lookback::process_id{3}, 1, note<0>{}), "process 3, whose type has no handle()");
    CHECK_ERROR(sim.inject(lookback::process_id{4}, 1, note<0>{}), "unknown process 4: there are 4");
    sim.run_until(2);
    CHECK(sim.reduce<listener<3>>(0, [](auto& each) { return each.heard * each.heard; }) == 5);
  });
}

template <int... Type>
using chorus = lookback::detail::model<lookback::one_of<listener<Type>...>, lookback::one_of<note<Type>...>,
                                       double, lookback::no_output>;

TEST_CASE("each of many pairs of types reaches its own handler", "[engine]") {
  using model = chorus<0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16>;
  lookback::detail::event<model> next{};
  for (next.process_type = 0; next.process_type < model::process_types; ++next.process_type) {
    for (next.event_type = 0; next.event_type < model::event_types; ++next.event_type) {
      int reached = -1;
      lookback::detail::handler_table<model>::dispatch(
          next, [&]<int Type, int Heard>(lookback::detail::handler<listener<Type>, note<Heard>>) {
            reached = 100 * Type + Heard;
          });
      CHECK(reached ==
            (next.process_type == next.event_type ? -1 : 100 * next.process_type + next.event_type));
    }
  }
}

}  // namespace
}  // namespace test::payloads
