#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <lookback/script.hpp>

/// A halo exchange, as in a stencil code. Workers on a wrapped square grid repeat: compute, send their value
/// to the four neighbours, and receive from each in turn. Transit times come arbitrarily near 0, so there is
/// no lookahead. The model is here twice, as a script and as handlers.
namespace halo {

using lookback::mix;
using lookback::process_id;

/// What both styles know of a worker. Times are hashed from its number, so that any program can repeat them.
struct worker {
  worker(std::uint32_t side, std::uint32_t step_count, std::uint32_t index)
      : value{index}, salt{mix(index)}, steps{step_count} {
    const std::uint32_t x = index % side, y = index / side;
    const auto at = [&](std::uint32_t column, std::uint32_t row) {
      return process_id{row % side * side + column % side};
    };
    neighbours = {at(x + 1, y), at(x + side - 1, y), at(x, y + 1), at(x, y + side - 1)};
  }

  double compute_time() const { return 0.5 + draw(4); }
  double transit_time(unsigned way) const { return draw(way) / 8; }

  double draw(unsigned which) const {
    return static_cast<double>(static_cast<std::int64_t>(mix(salt + 8 * std::uint64_t{step} + which) >> 11)) *
           0x1p-53;
  }

  std::uint64_t value;
  std::uint64_t salt;
  double finish_time = 0;
  std::array<process_id, 4> neighbours{};
  std::uint32_t steps;
  std::uint32_t step = 0;

  bool operator==(const worker&) const = default;
};

struct border {
  std::uint64_t value;
};

/// A receive names its sender, so the engine knows that nothing else matters, and lets each worker run ahead.
struct script_worker : worker {
  using worker::worker;

  lookback::script run(auto& ctx) {
    for (; step < steps; ++step) {
      co_await ctx.hold(compute_time());
      // What leaves to the east arrives from the west. On a grid of side 1 or 2 those are one neighbour, so
      // the sends are in the order of the receives that take them.
      for (const unsigned way : {1U, 0U, 3U, 2U}) ctx.send(neighbours[way], transit_time(way), border{value});
      for (const process_id from : neighbours) {
        const border got = co_await ctx.template receive<border>(from);
        value = mix(value ^ got.value);
      }
    }
    finish_time = ctx.now();
  }
};

struct computed {};

struct tagged_border {
  std::uint64_t value;
  std::uint32_t slot;  ///< the side that it comes from, plus 4 in odd steps
};

/// The same as a state machine. A neighbour can be one step ahead, so there are slots for two steps.
struct handler_worker : worker {
  static constexpr bool speculative = true;

  using worker::worker;

  void start(auto& ctx) { ctx.send(ctx.self(), compute_time(), computed{}); }

  void handle(const computed& /*got*/, auto& ctx) {
    for (unsigned way = 0; way < 4; ++way)
      ctx.send(neighbours[way], transit_time(way), tagged_border{value, step % 2 * 4 + (way ^ 1)});
    count_arrival(step % 2, ctx);
  }

  void handle(const tagged_border& got, auto& ctx) {
    borders[got.slot] = got.value;
    count_arrival(got.slot / 4, ctx);
  }

  /// A step ends with the last of five events: the four borders, and the end of its own computing.
  void count_arrival(unsigned parity, auto& ctx) {
    if (++arrived[parity] != 5) return;
    arrived[parity] = 0;
    for (unsigned side = 0; side < 4; ++side) value = mix(value ^ borders[4 * parity + side]);
    finish_time = ctx.now();
    if (++step < steps) start(ctx);
  }

  std::array<std::uint64_t, 8> borders{};
  std::array<std::uint32_t, 2> arrived{};
};

}  // namespace halo
