#pragma once

#include <algorithm>
#include <lookback/simulation.hpp>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

/// Seeded models with many ties, zero delays, fan-out, wake-ups of any length and windows of all widths,
/// whose handlers depend on everything that their windows allow.
///
/// The stored checkpoints hold these types. Their names, their `serialize` and what a `shape` makes them do
/// must stay; new behaviour needs a new member of `shape`.
namespace test::random_model {

using ticks = std::int64_t;
using lookback::mix;

struct shape {
  explicit shape(std::uint64_t model_seed);

  std::uint64_t seed;
  std::size_t scribes, counters, first_events, ballast;
  ticks lookahead, longest_delay, end;
  double zero_delays, windows;
  bool wakeups;
  ticks shortest_timer;                ///< 0 or 1
  std::size_t injections;              ///< before the first run
  std::uint64_t events_per_fault = 0;  ///< if not 0, handlers throw
  bool has_sink = true;
};

/// A tick is a tenth in floating-point time, so that sums round: some events tie, and some miss by one bit.
template <class Time>
constexpr Time time_of(ticks count) {
  if (count == lookback::forever<ticks>) return lookback::forever<Time>;
  return static_cast<Time>(count) * static_cast<Time>(std::integral<Time> ? 1 : 0.1);
}

template <class Time>
std::uint64_t bits_of(Time time) {
  return std::bit_cast<std::uint64_t>(time);
}

/// That of the last simulation to be made, for the processes that arrive from another rank.
extern shape latest_shape;

struct note {
  std::uint64_t token;
  ticks window;
  std::int64_t fuel;
};

/// The same as a boxed payload.
struct letter {
  std::string token;
  ticks window = 0;
  std::int64_t fuel = 0;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & token & window & fuel;
  }
};

struct entry {
  ticks time;  ///< its bits, if it is a floating-point time
  std::uint64_t hash;

  bool operator==(const entry&) const = default;
};

/// Sends up to three events that share the fuel, all chosen by the hash.
void scatter(const shape& model, std::uint64_t hash, std::int64_t fuel, auto& ctx) {
  using time = decltype(ctx.now());
  lookback::random_stream choice{mix(hash, ctx.random()())};
  if (ctx.now() > 0 && model.events_per_fault > 0 && mix(hash) % model.events_per_fault == 0)
    throw std::runtime_error{std::to_string(hash)};
  if (choice.bernoulli(0.5)) ctx.emit(entry{static_cast<ticks>(bits_of(ctx.now())), hash});
  const std::int64_t sends = std::min<std::int64_t>(fuel, choice.bernoulli(0.8) ? 1 : 2 + choice.below(2));
  for (std::int64_t sent = 0; sent < sends; ++sent) {
    const auto to = static_cast<lookback::process_id>(choice.below(model.scribes + model.counters));
    const ticks delay = (to == ctx.self() ? 0 : model.lookahead) +
                        (choice.bernoulli(model.zero_delays) ? 0 : 1 + choice.below(model.longest_delay));
    const ticks window = !choice.bernoulli(model.windows) ? 0
                         : choice.bernoulli(0.2)          ? lookback::forever<ticks>
                                                          : 1 + choice.below(6);
    const lookback::priority order{choice.below(3) - 1};
    time at = ctx.now() + time_of<time>(delay);
    if constexpr (std::floating_point<time>) {
      // Some events fall on a multiple of the tick, which can be a rounding short of the lookahead.
      const time multiple = time_of<time>(std::llround(at * 10));
      if (hash % 2 == 0 && multiple >= std::max(ctx.now(), std::nextafter(at, time{}))) at = multiple;
    }
    if (choice.bernoulli(0.8)) {
      ctx.send_at(to, at, note{choice(), window, (fuel - 1) / sends}, order);
    } else {
      ctx.send_at(to, at, letter{std::to_string(choice()), window, (fuel - 1) / sends}, order);
    }
  }
}

/// What both process types share.
template <class Process, class Time>
struct participant {
  static constexpr bool speculative = true;

  static constexpr bool movable = true;

  const shape* model = &latest_shape;

  bool operator==(const participant&) const = default;

  static Time window(const auto& got) { return time_of<Time>(got.window); }

  void start(auto& ctx) {
    for (std::size_t sent = 0; sent < model->first_events; ++sent) scatter(*model, sent, 40, ctx);
  }
  void handle(const note& got, auto& ctx) { static_cast<Process*>(this)->absorb(got, ctx); }
  void handle(const letter& got, auto& ctx) {
    handle(note{std::stoull(got.token), got.window, got.fuel}, ctx);
  }

  Time timer_length(std::uint64_t choice) const {
    return time_of<Time>(model->shortest_timer + static_cast<ticks>(choice));
  }

  /// Timers of length zero must not feed on one another for ever.
  std::int64_t wake_fuel(const auto& ctx) const {
    return ctx.depth() == 0 ? 2 : ctx.depth() % 4 == 0 ? 1 : 0;
  }
};

/// Logs every event and reads all of the log that it may. It also serves some events first come, first
/// served.
template <class Time>
struct basic_scribe : participant<basic_scribe<Time>, Time> {
  struct line {
    Time time = 0;
    std::uint64_t tie = 0, order = 0, token = 0;

    auto operator<=>(const line&) const = default;

    template <class Archive>
    void serialize(Archive& archive, unsigned /*version*/) {
      archive & time & tie & order & token;
    }
  };

  std::vector<line> log{}, jobs{};
  Time free_since = 0;
  std::vector<char> ballast = std::vector<char>(this->model->ballast);  // makes snapshots rare

  bool operator==(const basic_scribe&) const = default;

  void absorb(const note& got, auto& ctx) {
    const line written = record(got.token, ctx);
    if (this->model->wakeups && got.token % 3 == 0)
      jobs.insert(std::upper_bound(jobs.begin(), jobs.end(), written), written);
    scatter(*this->model, read(written, ctx), got.fuel, ctx);
  }

  std::optional<lookback::wakeup<Time>> next_wakeup() const {
    if (jobs.empty()) return std::nullopt;
    return {{std::max(free_since, jobs[0].time) + this->timer_length(jobs[0].token % 4), jobs[0].time}};
  }

  void wake(auto& ctx) {
    const line written = record(jobs[0].token, ctx);
    jobs.erase(jobs.begin());
    free_since = ctx.now();
    scatter(*this->model, read(written, ctx), this->wake_fuel(ctx), ctx);
  }

  line record(std::uint64_t token, const auto& ctx) {
    const line written{ctx.now(), ctx.key().tie.word(), ctx.key().order,
                       mix(token, static_cast<std::uint64_t>(ctx.sender()))};
    log.insert(std::upper_bound(log.begin(), log.end(), written), written);
    return written;
  }

  std::uint64_t read(const line& own, const auto& ctx) const {
    std::uint64_t hash = own.token;
    for (const line& past : log) {
      if (past < own && past.time <= ctx.lookback_time()) hash = mix(hash, past.token);
    }
    return hash;
  }

  std::uint64_t fingerprint() const {
    std::uint64_t hash = jobs.size();
    for (const line& past : log) hash = mix(hash, past.token);
    return hash;
  }

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & log & jobs & free_since;
  }
};

/// A small state. Events with a window only add up; the others chain a hash and move or cancel a timer.
template <class Time>
struct basic_counter : participant<basic_counter<Time>, Time> {
  std::uint64_t chain = 0, sum = 0;
  std::optional<Time> timer{};

  bool operator==(const basic_counter&) const = default;

  void absorb(const note& got, auto& ctx) {
    if (got.window > 0) {
      sum += got.token;
      return scatter(*this->model, got.token, got.fuel, ctx);
    }
    chain = mix(chain, got.token);
    if (this->model->wakeups && chain % 2 == 0) timer = ctx.now() + this->timer_length(chain % 5);
    if (chain % 7 == 0) timer.reset();
    scatter(*this->model, chain, got.fuel, ctx);
  }

  std::optional<lookback::wakeup<Time>> next_wakeup() const {
    return timer ? std::optional{lookback::wakeup<Time>{*timer}} : std::nullopt;
  }

  void wake(auto& ctx) {
    chain = mix(chain);
    if (this->model->shortest_timer > 0 || chain % 3 != 0) timer.reset();  // or else it fires again at once
    scatter(*this->model, chain, this->wake_fuel(ctx), ctx);
  }

  std::uint64_t fingerprint() const { return mix(mix(chain, sum), bits_of(timer.value_or(-1))); }

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & chain & sum & timer;
  }
};

struct scribe : basic_scribe<ticks> {};
struct counter : basic_counter<ticks> {};

/// The types of a model with integer time, or with floating-point time.
template <class Time>
struct family {
  using scribe_type = std::conditional_t<std::integral<Time>, scribe, basic_scribe<Time>>;
  using counter_type = std::conditional_t<std::integral<Time>, counter, basic_counter<Time>>;
  using simulation = lookback::simulation<lookback::one_of<scribe_type, counter_type>,
                                          lookback::one_of<note, letter>, Time, entry>;

  /// Gives a model's processes and injections to a simulation, or to the oracle.
  static void populate(auto& sim, const shape& model) {
    sim.add(model.scribes, [&](std::size_t) { return scribe_type{basic_scribe<Time>{{&model}}}; });
    sim.add(model.counters, [&](std::size_t) { return counter_type{basic_counter<Time>{{&model}}}; });
    for (std::uint64_t token = 0; token < model.injections; ++token)
      sim.inject(lookback::process_id{}, time_of<Time>(static_cast<ticks>(token % 2)), note{token, 0, 5});
  }
};

using simulation = family<ticks>::simulation;

/// All that must be the same in every run.
struct result {
  std::uint64_t digest = 0, events = 0, states = 0, output = 0;

  bool operator==(const result&) const = default;
};

std::ostream& operator<<(std::ostream& out, const result& of);

/// A model, set up and ready to run.
template <class Time>
struct basic_instance {
  basic_instance(const lookback::communicator& world, const shape& given, lookback::options<Time> options);

  result outcome();

  shape model;
  typename family<Time>::simulation sim;
  std::uint64_t output = 0;  ///< a hash of the merged records, on rank 0
};

using instance = basic_instance<ticks>;

/// What the oracle makes of a model.
struct expectation {
  result outcome;
  std::string error{};               ///< the start of the message, if a handler throws
  std::uint64_t link_ties = 0;       ///< events that only the order of their link tells from the one before
  std::uint64_t instant_timers = 0;  ///< wake-ups that were set at their own time
};

/// Without `ordered_links`, ties go by id, as in a run that comes from checkpoint format 1.
template <class Time = ticks>
expectation interpret(const shape& model, bool ordered_links = true);

inline result reference(const shape& model) { return interpret(model).outcome; }

}  // namespace test::random_model

extern template class lookback::detail::local_model<test::random_model::simulation::model>;
