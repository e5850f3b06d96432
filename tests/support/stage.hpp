#pragma once

#include <functional>
#include <lookback/script.hpp>
#include <string>
#include <vector>

#include "support/harness.hpp"

/// A model whose scripts are given by each test, so that many small tests share one compiled engine.
namespace test::stage {

using lookback::script;

struct note {
  int value;
};

struct player;
using events = lookback::one_of<note, std::string>;
using context = lookback::script_context<lookback::detail::model<player, events, double, std::string>>;
using part = std::function<script(context&)>;

struct player {
  const part* plays;

  script run(context& ctx) const { return (*plays)(ctx); }
};

using simulation = lookback::simulation<player, events, double, std::string>;

void say(context& ctx, const auto&... parts) {
  ctx.emit(lookback::detail::concat(ctx.now(), " ", parts..., "\n"));
}

/// Some processes that all play one part, and what they have said.
struct performance {
  performance(const lookback::communicator& world, int players, part given,
              const lookback::options<>& options = {.quiet = true})
      : plays{std::move(given)}, sim{world, options} {
    sim.add(players, [&](std::size_t) { return player{&plays}; });
    sim.on_output([&](const std::string& line) { said += line; });
  }

  part plays;
  std::string said;  ///< on rank 0
  simulation sim;
};

/// What one process says until it has ended.
inline std::string trace_of(const part& plays, lookback::protocol chosen = lookback::protocol::automatic) {
  std::string said;
  on_ranks(1, [&](const lookback::communicator& world) {
    performance run{world, 1, plays, {.protocol = chosen}};
    run.sim.run_until(lookback::forever<>);
    said = run.said;
  });
  return said;
}

}  // namespace test::stage
