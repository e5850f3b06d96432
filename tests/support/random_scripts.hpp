#pragma once

#include <array>
#include <cstdint>
#include <lookback/model/key.hpp>
#include <lookback/model/process_id.hpp>
#include <lookback/model/random.hpp>
#include <optional>
#include <string>

/// Random models with scripts. What a script does between two waits, and what it waits for next, is drawn
/// here. The library runs that as coroutines, and the oracle as plain data.
namespace test::random_scripts {

using lookback::mix;
using lookback::process_id;
using ticks = std::int64_t;
using word = std::uint64_t;

// The events. A `text` is boxed, a `poke` has a handler beside scripts, and a `bounce` goes to a relay.
struct ping {
  word value;
};
struct text {
  std::string value;
};
struct poke {
  word value;
};
struct bounce {
  word value;
  bool has_window;
};

inline constexpr int resource_capacity = 2, store_capacity = 2, level_capacity = 4;

/// Ids go to the ring, the other players, the hosts and the relays, in this order. Those in the ring have one
/// script, which mostly names its sender, and hosts also have handlers.
struct shape {
  explicit shape(word given) : seed{given} {
    lookback::random_stream choice{mix(seed)};
    ring = choice.below(9U);
    players = ring + choice.below(5U);
    hosts = choice.below(3U) + (players == 0 ? 1 : 0);
    relays = choice.below(3U);
    lookahead = choice.below(4) == 0 ? 1 : 0;
    most_scripts = 1 + choice.below(6);
    end = 20 + choice.below(60);
  }

  std::uint32_t scripted() const { return players + hosts; }
  std::uint32_t all() const { return scripted() + relays; }

  word seed;
  std::uint32_t ring, players, hosts, relays;
  ticks lookahead, end;
  int most_scripts;
};

enum class kind {
  hold,
  named_ping,
  any_ping,
  named_text,
  any_text,
  notified,
  acquire,
  preempt,
  get,
  put,
  draw,
  fill,
  join,  // these may have a timeout
  work,
  nested_hold,
  first_of_three,  // of a named ping, an item and a hold
  hold_and_ping,   // all of a hold and a named ping
  unit_and_ping,   // all of a unit and any ping
  hold_and_join,   // all of them, with a timeout
  count
};

struct next_wait {
  kind is;
  ticks span = 0;
  process_id sender{};
  int amount = 0;  ///< also a priority
  std::optional<ticks> patience{};
};

/// What a script may do to its own process.
enum class deed { nothing, spawn, interrupt, notify_one, notify_all, try_put, release, end };

/// A process's state, and its choices.
struct mind {
  const shape* model;
  word hash = 0;
  word waits = 0;

  /// Takes in the result of a wait.
  void learn(auto& ctx, word result) {
    hash = mix(mix(mix(hash, result), static_cast<word>(ctx.now()) + ctx.depth()),
               static_cast<word>(ctx.sender()));
    if (hash % 3 == 0) ctx.emit(hash);
  }

  bool in_ring(const auto& ctx) const { return static_cast<word>(ctx.self()) < model->ring; }

  /// A few neighbours get most messages, so that named receives often succeed.
  process_id peer(auto& ctx, std::uint32_t among, bool backwards) const {
    const auto self = static_cast<std::uint32_t>(ctx.self());
    const std::uint32_t distance = ctx.random().below(4) > 0 ? 1 : ctx.random().below(among);
    return process_id{(self + (backwards ? among - distance % among : distance)) % among};
  }

  void send(auto& ctx, process_id to, const auto& value) const {
    const ticks delay = model->lookahead + std::max(0, ctx.random().below(6) - 2);
    ctx.send(to, delay, value, lookback::priority{ctx.random().below(5) == 0 ? -1 : 0});
  }

  deed act(auto& ctx) {
    const std::uint32_t choice = lookback::random_stream{hash ^ ctx.random()()}.below(40U);
    if (choice < 8) send(ctx, peer(ctx, model->scripted(), false), ping{hash});
    if (choice % 8 == 1) send(ctx, peer(ctx, model->scripted(), false), text{std::to_string(hash)});
    if (choice % 16 == 2 && model->hosts > 0)
      send(ctx, process_id{model->players + choice % model->hosts}, poke{hash});
    if (choice % 4 == 3 && model->relays > 0)
      send(ctx, process_id{model->scripted() + choice / 4 % model->relays}, bounce{hash, hash % 2 == 0});
    if (in_ring(ctx)) return deed::nothing;
    constexpr std::array deeds{deed::spawn,      deed::spawn,      deed::interrupt, deed::interrupt,
                               deed::notify_one, deed::notify_all, deed::try_put,   deed::release,
                               deed::release,    deed::end};
    const std::size_t index = ctx.random().below(2 * deeds.size());
    return index < deeds.size() ? deeds[index] : deed::nothing;
  }

  next_wait choose(auto& ctx) {
    lookback::random_stream& random = ctx.random();
    if (in_ring(ctx)) {
      const auto self = static_cast<std::uint32_t>(ctx.self());
      if (random.below(30) == 0) return {kind::any_text, 0, {}, 0, random.below(3)};
      if (++waits % 2 == 0) return {kind::named_ping, 0, process_id{(self + model->ring - 1) % model->ring}};
      send(ctx, process_id{(self + 1) % model->ring}, ping{hash});
      return {kind::hold, random.below(3)};
    }
    next_wait chosen{static_cast<kind>(random.below(static_cast<int>(kind::count))), random.below(4)};
    if (random.below(4) == 0) chosen.is = kind::hold;
    chosen.sender = peer(ctx, random.below(3) == 0 ? model->all() : model->scripted(), true);
    chosen.amount = random.below(4);
    if (chosen.is == kind::hold_and_join || (chosen.is < kind::work && random.below(8) > 0))
      chosen.patience = random.below(5);
    // Waits for a message that cannot be given up would soon leave most scripts stuck.
    if ((chosen.is == kind::hold_and_ping || chosen.is == kind::unit_and_ping) && random.below(3) > 0)
      chosen.is = kind::work;
    return chosen;
  }
};

/// Sends on what it gets, some of it from events with windows.
struct relay {
  mind own;

  static ticks window(const bounce& got) { return got.has_window ? lookback::forever<ticks> : 0; }

  void handle(const bounce& got, auto& ctx) {
    own.hash += got.value;
    own.send(ctx,
             process_id{static_cast<std::uint32_t>(
                 got.value % 3 == 0 ? own.model->scripted() - 1 : got.value / 2 % own.model->scripted())},
             ping{got.value});
  }
};

struct outcome {
  word digest = 0, events = 0, states = 0, output = 0;

  bool operator==(const outcome&) const = default;
};

inline constexpr word timed_out = 101, interrupted = 102;

}  // namespace test::random_scripts
