#pragma once

#include <array>
#include <chrono>
#include <lookback/simulation.hpp>
#include <phold/phold.hpp>
#include <string>
#include <vector>

#include "delays.hpp"

/// Models that each differ from PHOLD in one respect.
namespace variants {

inline constexpr double remote_share = 0.25;

struct parameters {
  std::uint32_t processes = 1024;
  std::uint32_t start_events = 16;
  delay_kind delays = delay_kind::exponential;
  double hotspot = 0;         ///< the share of events that go to process 0
  std::uint32_t fan_out = 0;  ///< one event in this many also sends this many that end there
  std::uint32_t work_ns = 0;
  bool scatter = false;     ///< a large state changes at random places, and not from one end to the other
  std::uint32_t reach = 0;  ///< if not 0, destinations lie within this many ids
};

template <int Type>
struct token {
  std::uint64_t value;
};

struct text {
  std::string value;
};

/// Rare, and large.
struct bulk {
  std::uint64_t value;
  std::array<char, 2040> rest{};
};

/// PHOLD's state and choices, which every variant holds.
struct phold_core {
  lookback::constant<parameters> model;
  std::uint64_t hash = 0;

  /// Sends an event where and when the bundled PHOLD would, at zero lookahead.
  [[gnu::always_inline]] void pass_on(auto& ctx, auto&& event) const {
    ctx.send(phold::destination(hash, ctx.self(), model->processes, remote_share), ctx.random().exponential(),
             std::forward<decltype(event)>(event));
  }

  /// Calls `send()` for each first event, with a fresh hash.
  void begin(auto& ctx, auto&& send) {
    for (std::uint32_t sent = 0; sent < model->start_events; ++sent) {
      hash = ctx.random()();
      send();
    }
  }

  void start(auto& ctx) {
    begin(ctx, [&] { pass_on(ctx, token<0>{hash}); });
  }
};

/// One process type and one event type, under the load that the parameters describe.
struct plain {
  static constexpr bool speculative = true;

  phold_core core;

  void start(auto& ctx) {
    core.begin(ctx, [&] { send_next(ctx); });
  }

  void handle(const token<0>& got, auto& ctx) {
    core.hash = lookback::mix(core.hash, got.value);
    if (got.value == 0) return;
    if (core.model->work_ns > 0) {
      const auto done = std::chrono::steady_clock::now() + std::chrono::nanoseconds{core.model->work_ns};
      while (std::chrono::steady_clock::now() < done) {
      }
    }
    if (core.model->fan_out > 0 && core.hash % core.model->fan_out == 0) {
      for (std::uint32_t sent = 0; sent < core.model->fan_out; ++sent)
        ctx.send(ctx.processes()[sent % core.model->processes], ctx.random().exponential(), token<0>{0});
    }
    send_next(ctx);
  }

  [[gnu::always_inline]] void send_next(auto& ctx) const {
    lookback::random_stream choice{core.hash};
    const auto self = static_cast<std::uint32_t>(ctx.self());
    const std::uint32_t other = core.model->reach == 0
                                    ? choice.below(core.model->processes)
                                    : (self + choice.below(core.model->reach)) % core.model->processes;
    const double draw = choice.uniform();
    const bool leaves = (draw >= 1 - remote_share) | (self == 0 && core.model->hotspot > 0);
    ctx.send(lookback::process_id{draw < core.model->hotspot ? 0 : std::array{self, other}[leaves]},
             draw_delay(core.model->delays, ctx.now(), ctx.random()), token<0>{core.hash});
  }
};

/// One of four process types, each of which handles six event types. All come in random order.
template <int Type>
struct mixed {
  static constexpr bool speculative = true;

  phold_core core;

  void start(auto& ctx) { core.start(ctx); }

  template <int Event>
  void handle(const token<Event>& got, auto& ctx) {
    core.hash = lookback::mix(core.hash + Type, got.value);
    core.hash % 1024 == 0 ? core.pass_on(ctx, bulk{core.hash})
                          : core.pass_on(ctx, token<(Event + 1) % 5>{core.hash});
  }

  void handle(const bulk& got, auto& ctx) { handle(token<0>{got.value}, ctx); }
};

struct wordy {
  static constexpr bool speculative = true;

  phold_core core;

  void start(auto& ctx) {
    core.begin(ctx, [&] { core.pass_on(ctx, text{std::string(64, static_cast<char>(core.hash))}); });
  }

  void handle(const text& got, auto& ctx) {
    core.hash = lookback::mix(core.hash, static_cast<unsigned char>(got.value[core.hash % 64]));
    text next = got;
    next.value[core.hash % 64] = static_cast<char>(core.hash >> 8);
    core.pass_on(ctx, std::move(next));
  }
};

template <std::size_t Words>
struct large {
  static constexpr bool speculative = true;

  phold_core core;
  std::uint64_t written = 0;
  std::array<std::uint64_t, Words> table{};

  void start(auto& ctx) { core.start(ctx); }

  void handle(const token<0>& got, auto& ctx) {
    core.hash = lookback::mix(core.hash, got.value);
    table[(core.model->scatter ? core.hash : written++) % table.size()] += got.value;
    core.pass_on(ctx, token<0>{core.hash});
  }
};

struct appending {
  static constexpr bool speculative = true;

  phold_core core;
  std::vector<std::uint64_t> seen{};

  void start(auto& ctx) { core.start(ctx); }

  void handle(const token<0>& got, auto& ctx) {
    seen.push_back(core.hash = lookback::mix(core.hash, got.value));
    core.pass_on(ctx, token<0>{core.hash});
  }
};

/// There is one event in all.
struct token_holder {
  static constexpr bool speculative = true;

  phold_core core;

  static void start(auto& ctx) {
    if (ctx.self() == lookback::process_id{}) ctx.send(ctx.self(), 0, token<0>{});
  }

  void handle(const token<0>& got, auto& ctx) const {
    ctx.send(ctx.processes()[ctx.random().below(core.model->processes)], ctx.random().exponential(), got);
  }
};

struct sample {
  double time;
  std::uint64_t value;
};

struct emitting {
  static constexpr bool speculative = true;

  phold_core core;

  void start(auto& ctx) { core.start(ctx); }

  void handle(const token<0>& got, auto& ctx) {
    ctx.emit({ctx.now(), core.hash = lookback::mix(core.hash, got.value)});
    core.pass_on(ctx, token<0>{core.hash});
  }
};

/// The queueing example without windows or wake-ups: a job's departure is computed when it arrives.
struct eager_station {
  static constexpr bool speculative = true;

  phold_core core;
  double free_at = 0;

  void start(auto& ctx) {
    core.begin(ctx, [&] { ctx.send(ctx.self(), 0, token<0>{}); });
  }

  void handle(const token<0>& job, auto& ctx) {
    free_at = std::max(free_at, ctx.now()) + ctx.random().exponential();
    ctx.send_at(ctx.processes()[ctx.random().below(core.model->processes)], free_at, job);
  }
};

/// A Poisson source sends to a random process, which sends itself an event that it only counts. That one lies
/// far ahead, and has an unbounded window.
struct far_counter {
  static constexpr bool speculative = true;

  phold_core core;
  double next = 0;

  void start(auto& ctx) { next = ctx.random().exponential(); }
  std::optional<lookback::wakeup<>> next_wakeup() const { return {{next}}; }

  void wake(auto& ctx) {
    next += ctx.random().exponential();
    ctx.send(ctx.processes()[ctx.random().below(core.model->processes)], 10, token<0>{});
  }

  static void handle(const token<0>& /*got*/, auto& ctx) { ctx.send(ctx.self(), 30, token<1>{}); }

  static double window(const token<1>& /*got*/) { return lookback::forever<>; }
  void handle(const token<1>& /*got*/, auto& /*ctx*/) { ++core.hash; }
};

}  // namespace variants
