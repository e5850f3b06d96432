#pragma once

#include <algorithm>
#include <lookback/simulation.hpp>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

/// Seeded models with many ties, zero delays, fan-out, wake-ups and windows of all widths, whose handlers
/// depend on everything that their windows allow.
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
  std::uint64_t events_per_fault = 0;  ///< if not 0, handlers throw
  bool has_sink = true;
};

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
    archive& token& window& fuel;
  }
};

struct entry {
  ticks time;
  std::uint64_t hash;

  bool operator==(const entry&) const = default;
};

/// Sends up to three events that share the fuel, all chosen by the hash.
void scatter(const shape& model, std::uint64_t hash, std::int64_t fuel, auto& ctx) {
  lookback::random_stream choice{mix(hash, ctx.random()())};
  if (ctx.now() > 0 && model.events_per_fault > 0 && mix(hash) % model.events_per_fault == 0)
    throw std::runtime_error{std::to_string(hash)};
  if (choice.bernoulli(0.5)) ctx.emit({ctx.now(), hash});
  const std::int64_t sends = std::min<std::int64_t>(fuel, choice.bernoulli(0.8) ? 1 : 2 + choice.below(2));
  for (std::int64_t sent = 0; sent < sends; ++sent) {
    const auto to = static_cast<lookback::process_id>(choice.below(model.scribes + model.counters));
    const ticks delay = (to == ctx.self() ? 0 : model.lookahead) +
                        (choice.bernoulli(model.zero_delays) ? 0 : 1 + choice.below(model.longest_delay));
    const ticks window = !choice.bernoulli(model.windows) ? 0
                         : choice.bernoulli(0.2)          ? lookback::forever<ticks>
                                                          : 1 + choice.below(6);
    const lookback::priority order{choice.below(3) - 1};
    if (choice.bernoulli(0.8)) {
      ctx.send(to, delay, note{choice(), window, (fuel - 1) / sends}, order);
    } else {
      ctx.send(to, delay, letter{std::to_string(choice()), window, (fuel - 1) / sends}, order);
    }
  }
}

/// What both process types share.
template <class Process>
struct participant {
  const shape* model;

  void start(auto& ctx) {
    for (std::size_t sent = 0; sent < model->first_events; ++sent) scatter(*model, sent, 40, ctx);
  }
  void handle(const note& got, auto& ctx) { static_cast<Process*>(this)->absorb(got, ctx); }
  void handle(const letter& got, auto& ctx) {
    handle(note{std::stoull(got.token), got.window, got.fuel}, ctx);
  }
};

/// Logs every event and reads all of the log that it may. It also serves some events first come, first
/// served.
struct scribe : participant<scribe> {
  struct line {
    ticks time = 0;
    std::uint64_t tie = 0, id = 0, token = 0;

    auto operator<=>(const line&) const = default;

    template <class Archive>
    void serialize(Archive& archive, unsigned /*version*/) {
      archive& time& tie& id& token;
    }
  };

  std::vector<line> log{}, jobs{};
  ticks free_since = 0;
  std::vector<char> ballast = std::vector<char>(model->ballast);  // makes snapshots rare

  static ticks window(const auto& got) { return got.window; }

  void absorb(const note& got, auto& ctx) {
    const line written = record(got.token, ctx);
    if (model->wakeups && got.token % 3 == 0) jobs.insert(std::ranges::upper_bound(jobs, written), written);
    scatter(*model, read(written, ctx), got.fuel, ctx);
  }

  std::optional<lookback::wakeup<ticks>> next_wakeup() const {
    if (jobs.empty()) return std::nullopt;
    return {{std::max(free_since, jobs[0].time) + 1 + static_cast<ticks>(jobs[0].token % 4), jobs[0].time}};
  }

  void wake(auto& ctx) {
    const line written = record(jobs[0].token, ctx);
    jobs.erase(jobs.begin());
    free_since = ctx.now();
    scatter(*model, read(written, ctx), 2, ctx);
  }

  line record(std::uint64_t token, const auto& ctx) {
    const line written{ctx.now(), ctx.key().tie.word(), ctx.key().id,
                       mix(token, static_cast<std::uint64_t>(ctx.sender()))};
    log.insert(std::ranges::upper_bound(log, written), written);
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
    archive& log& jobs& free_since;
  }
};

/// A small state. Events with a window only add up; the others chain a hash and move or cancel a timer.
struct counter : participant<counter> {
  std::uint64_t chain = 0, sum = 0;
  std::optional<ticks> timer{};

  static ticks window(const auto& got) { return got.window; }

  void absorb(const note& got, auto& ctx) {
    if (got.window > 0) {
      sum += got.token;
      return scatter(*model, got.token, got.fuel, ctx);
    }
    chain = mix(chain, got.token);
    if (model->wakeups && chain % 2 == 0) timer = ctx.now() + 1 + static_cast<ticks>(chain % 5);
    if (chain % 7 == 0) timer.reset();
    scatter(*model, chain, got.fuel, ctx);
  }

  std::optional<lookback::wakeup<ticks>> next_wakeup() const {
    return timer ? std::optional{lookback::wakeup<ticks>{*timer}} : std::nullopt;
  }

  void wake(auto& ctx) {
    timer.reset();
    scatter(*model, chain = mix(chain), 2, ctx);
  }

  std::uint64_t fingerprint() const {
    return mix(mix(chain, sum), static_cast<std::uint64_t>(timer.value_or(-1)));
  }

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& chain& sum& timer;
  }
};

using simulation =
    lookback::simulation<lookback::one_of<scribe, counter>, lookback::one_of<note, letter>, ticks, entry>;

/// All that must be the same in every run.
struct result {
  std::uint64_t digest = 0, events = 0, states = 0, output = 0;

  bool operator==(const result&) const = default;
};

std::ostream& operator<<(std::ostream& out, const result& of);

/// A model, set up and ready to run.
struct instance {
  instance(const lookback::communicator& world, const shape& given, lookback::options<ticks> options);

  result outcome();

  shape model;
  simulation sim;
  std::uint64_t output = 0;  ///< a hash of the merged records, on rank 0
};

/// The result of the sequential protocol.
result reference(const shape& model);

}  // namespace test::random_model

extern template class lookback::detail::engine<test::random_model::simulation::model>;
