#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <list>
#include <lookback/simulation.hpp>
#include <lookback/state/state_map.hpp>
#include <stdexcept>
#include <unordered_map>
#include <utility>

/// A cellular telephone network on a wrapped square grid. A call lasts Exp(1), and after each stay of Exp(1)
/// in a cell is handed to a neighbour with no delay. Each cell keeps a record of its calls, so its state is
/// large.
namespace cellular {

enum class load { even, skewed, moving };

struct network {
  std::uint32_t side = 16;
  std::uint32_t calls = 300;  ///< that arrive at a cell in a unit of time, under even load
  load pattern = load::even;
  double lap_time = 1;  ///< of the moving load

  static constexpr std::size_t channels = 1000;

  /// Under uneven load, a quarter of the cells has three times the rate, and the others have a third.
  double rate(std::uint32_t cell, double now) const {
    if (pattern == load::even) return calls;
    const double place =
        static_cast<double>(cell) / (side * side) - (pattern == load::moving ? now / lap_time : 0);
    return place - std::floor(place) < 0.25 ? 3.0 * calls : calls / 3.0;
  }

  lookback::process_id neighbour(std::uint32_t cell, std::uint32_t way) const {
    const std::uint32_t x = cell % side + std::array{1U, side - 1, 0U, 0U}[way];
    const std::uint32_t y = cell / side + std::array{0U, 0U, 1U, side - 1}[way];
    return lookback::process_id{y % side * side + x % side};
  }
};

/// A cell's record of a call, and the event that hands it over.
struct call {
  std::uint64_t id;
  double began;
  double ends;
  double entered;
  std::uint64_t handovers;
};

struct new_call {};

/// A call ends, or moves on.
struct leaving {
  std::uint64_t id;
};

/// A table of calls by id, on `lookback::state_map` or `std::unordered_map`.
template <template <class...> class Map>
struct map_table {
  Map<std::uint64_t, call> calls;

  void set_up(const call& added) { calls.emplace(added.id, added); }

  call release(std::uint64_t id) {
    const call found = std::as_const(calls).at(id);
    calls.erase(id);
    return found;
  }
};

/// A list that is scanned at each set-up and release, as by a model of interference.
struct list_table {
  std::list<call> calls;

  void set_up(const call& added) {
    if (std::ranges::find(calls, added.id, &call::id) == calls.end()) calls.push_back(added);
  }

  call release(std::uint64_t id) {
    const auto found = std::ranges::find(calls, id, &call::id);
    if (found == calls.end()) throw std::out_of_range{"no such call"};
    const call record = *found;
    calls.erase(found);
    return record;
  }
};

template <class Table>
struct cell {
  static constexpr bool speculative = true;

  lookback::constant<network> net;
  Table table{};
  std::uint64_t hash = 0;  ///< of the calls that have left, in order
  std::uint64_t completed = 0, blocked = 0;

  void start(auto& ctx) {
    for (auto left = std::lround(net->rate(index(ctx), 0)); left > 0; --left) begin_call(ctx);
    await_call(ctx);
  }

  void handle(const new_call& /*got*/, auto& ctx) {
    begin_call(ctx);
    await_call(ctx);
  }

  void handle(const call& handed, auto& ctx) { admit(handed, ctx); }

  void handle(const leaving& got, auto& ctx) {
    call record = table.release(got.id);
    hash = lookback::mix(hash, record.id + table.calls.size());
    if (record.ends <= ctx.now()) return void(++completed);
    ++record.handovers;
    ctx.send(net->neighbour(index(ctx), ctx.random().below(4U)), 0, record);
  }

  static std::uint32_t index(const auto& ctx) { return static_cast<std::uint32_t>(ctx.self()); }

  void await_call(auto& ctx) const {
    ctx.send(ctx.self(), ctx.random().exponential(1 / net->rate(index(ctx), ctx.now())), new_call{});
  }

  void begin_call(auto& ctx) {
    admit({ctx.random()(), ctx.now(), ctx.now() + ctx.random().exponential(), 0, 0}, ctx);
  }

  void admit(call record, auto& ctx) {
    if (table.calls.size() >= network::channels) return void(++blocked);
    record.entered = ctx.now();
    table.set_up(record);
    ctx.send_at(ctx.self(), std::min(record.ends, ctx.now() + ctx.random().exponential()),
                leaving{record.id});
  }
};

template <class Table>
using simulation = lookback::simulation<cell<Table>, lookback::one_of<new_call, call, leaving>>;

}  // namespace cellular
