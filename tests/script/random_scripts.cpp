#include <lookback/script.hpp>

#include "support/harness.hpp"
#include "support/script_oracle.hpp"

namespace test::random_scripts {
namespace {

using lookback::protocol;
using lookback::script;
using guard = lookback::resource::guard;

struct player;
struct host;
using processes = lookback::one_of<player, host, relay>;
using events = lookback::one_of<ping, text, poke, bounce>;
using context = lookback::script_context<lookback::detail::model<processes, events, ticks, word>>;

/// Sums up the result of a wait, and keeps a unit.
struct collector {
  guard* unit;

  word operator()(const ping& got) const { return got.value; }
  word operator()(const text& got) const { return std::stoull(got.value); }
  word operator()(word item) const { return item; }
  word operator()(std::monostate /*none*/) const { return 0; }
  word operator()(bool in_time) const { return in_time ? 0 : timed_out; }
  word operator()(guard got) const { return *unit = std::move(got), 0; }

  template <class T>
  word operator()(std::optional<T> got) const {
    return got ? (*this)(std::move(*got)) : timed_out;
  }
  template <class... T>
  word operator()(std::variant<T...> got) const {
    return std::visit(*this, std::move(got));
  }
  template <class One, class Other>
  word operator()(std::tuple<One, Other> got) const {
    return (*this)(std::move(std::get<0>(got))) + (*this)(std::move(std::get<1>(got)));
  }
};

struct player {
  mind own;
  int alive = 1;
  lookback::script_handle latest{};
  lookback::condition signal{};
  lookback::resource units{resource_capacity};
  lookback::store<word> shelf{store_capacity};
  lookback::level<int> tank{level_capacity};

  script run(context& ctx) { return live(ctx, true); }
  script live(context& ctx, bool is_first);
  lookback::script_of<word> wait_for(context& ctx, const next_wait& next, collector sum);
  void perform(context& ctx, deed chosen);
};

struct host : player {
  void handle(const poke& got, auto& ctx) {
    own.learn(ctx, got.value);
    perform(ctx, static_cast<deed>(got.value % 6));
  }
};

void player::perform(context& ctx, deed chosen) {
  if (chosen == deed::spawn && alive < own.model->most_scripts) {
    ++alive;
    latest = ctx.spawn(live(ctx, false));
  }
  if (chosen == deed::interrupt) latest.interrupt();
  if (chosen == deed::notify_one) signal.notify_one();
  if (chosen == deed::notify_all) signal.notify_all();
  if (chosen == deed::try_put) shelf.try_put(9);
}

lookback::script_of<word> untimed(auto what, collector sum) {
  if constexpr (std::is_void_v<decltype(what.result())>) {
    co_await std::move(what);
    co_return 0;
  } else {
    co_return sum(co_await std::move(what));
  }
}

lookback::script_of<word> player::wait_for(context& ctx, const next_wait& next, collector sum) {
  const auto timed = [&](auto what) {
    return next.patience ? untimed(ctx.within(*next.patience, std::move(what)), sum)
                         : untimed(std::move(what), sum);
  };
  switch (next.is) {
    case kind::named_ping: return timed(ctx.receive<ping>(next.sender));
    case kind::any_ping: return timed(ctx.receive<ping>());
    case kind::named_text: return timed(ctx.receive<text>(next.sender));
    case kind::any_text: return timed(ctx.receive<text>());
    case kind::notified: return timed(signal.wait());
    case kind::acquire: return timed(units.acquire(lookback::priority{next.amount}));
    case kind::preempt: return timed(units.preempt(lookback::priority{next.amount}));
    case kind::get: return timed(shelf.get());
    case kind::put: return timed(shelf.put(static_cast<word>(next.amount)));
    case kind::draw: return timed(tank.get(next.amount));
    case kind::fill: return timed(tank.put(next.amount));
    case kind::join: return timed(latest);
    case kind::first_of_three:
      return untimed(lookback::any_of(ctx.receive<ping>(next.sender), shelf.get(), ctx.hold(next.span)), sum);
    case kind::hold_and_ping:
      return untimed(lookback::all_of(ctx.hold(next.span), ctx.receive<ping>(next.sender)), sum);
    case kind::unit_and_ping:
      return untimed(lookback::all_of(units.acquire(lookback::priority{next.amount}), ctx.receive<ping>()),
                     sum);
    case kind::hold_and_join: return timed(lookback::all_of(ctx.hold(next.span), latest));
    default: return timed(ctx.hold(next.span));
  }
}

script player::live(context& ctx, bool is_first) {
  ctx.daemon();
  for (guard unit;;) {
    const deed chosen = own.act(ctx);
    if (chosen == deed::end && !is_first) break;
    chosen == deed::release ? void(unit = {}) : perform(ctx, chosen);
    const next_wait next = own.choose(ctx);
    word result = interrupted;
    try {
      if (next.is == kind::work) {
        result = static_cast<word>((co_await ctx.work(next.span)).value_or(0));
      } else {
        result = co_await wait_for(ctx, next, {&unit});
      }
    } catch (const lookback::interruption&) {  // NOLINT(bugprone-empty-catch): `result` says so
    }
    own.learn(ctx, result);
  }
  --alive;
}

using simulation = lookback::simulation<processes, events, ticks, word>;

/// Runs a model with stops, and compares with the oracle at each.
void compare(const lookback::communicator& world, const shape& model, lookback::options<ticks> options,
             const std::map<ticks, outcome>& expected) {
  options.seed = model.seed;
  options.lookahead = model.lookahead;
  options.quiet = true;
  simulation sim{world, options};
  sim.add(model.players, [&](std::size_t) { return player{{&model}}; });
  sim.add(model.hosts, [&](std::size_t) { return host{{{&model}}}; });
  sim.add(model.relays, [&](std::size_t) { return relay{{&model}}; });
  word output = 0;
  sim.on_output([&](word record) { output = mix(output, record); });
  for (const auto& [stop, wanted] : expected) {
    sim.run_until(stop);
    word states = 0;
    const auto add = [&](process_id id, const auto& each) {
      states += mix(each.own.hash, static_cast<word>(id));
    };
    sim.visit<player>(add);
    sim.visit<host>(add);
    sim.visit<relay>(add);
    const lookback::statistics totals = sim.statistics();
    const outcome found{
        totals.digest, totals.events_committed,
        all_reduce(lookback::detail::simulation_access::run(sim).network(), states, std::plus<>{}), output};
    CAPTURE(stop, found.events, wanted.events, found.states == wanted.states, found.digest == wanted.digest);
    if (world.rank() == 0) CHECK(found == wanted);
  }
}

std::map<ticks, outcome> outcomes_of(oracle& meaning, const shape& model) {
  lookback::random_stream choice{model.seed};
  std::map<ticks, outcome> expected{{model.end, {}}};
  for (int stops = choice.below(6); stops > 0; --stops) expected[choice.below(model.end)];
  for (auto& [stop, found] : expected) found = meaning.run_until(stop);
  return expected;
}

TEST_CASE("random scripts give the oracle's result at every stop, on 1 to 16 ranks", "[scripts]") {
  const word first = setting("LOOKBACK_FIRST_SEED", 0);
  const word models = setting("LOOKBACK_MODELS", 600);
  std::map<kind, word> ended;
  word interrupts = 0, preemptions = 0;
  for (word seed = first; seed < first + models; ++seed) {
    const shape model{seed};
    oracle meaning{model};
    const auto expected = outcomes_of(meaning, model);
    for (const auto& [is, count] : meaning.ended) ended[is] += count;
    interrupts += meaning.interrupts;
    preemptions += meaning.preemptions;

    lookback::random_stream choice{~seed};
    const int ranks = static_cast<int>(1 + seed % 16 * choice.below(2U));
    const lookback::options<ticks> options{
        .protocol = all_protocols[choice.below(4U)],
        .partition = choice.bernoulli(0.5) ? lookback::partition::cyclic() : lookback::partition::block(),
        .ignore_windows = choice.bernoulli(0.05)};
    CAPTURE(seed, ranks, options.protocol);
    lookback::simulate_network(
        of_some_kind({.ranks = ranks,
                      .seed = seed,
                      .latency = std::chrono::nanoseconds{100 * (1 + choice.below(50))},
                      .stall_probability = choice.uniform(0, 0.1)}),
        [&](const lookback::communicator& world) { compare(world, model, options, expected); });
  }
  if (models < 100) return;
  for (int is = 0; is < static_cast<int>(kind::count); ++is) CHECK(ended[static_cast<kind>(is)] > models / 4);
  CHECK(interrupts > models);
  CHECK(preemptions > models / 20);
}

TEST_CASE("random scripts give the oracle's result under every protocol", "[ranks]") {
  for (word seed = 0; seed < 4; ++seed) {
    const shape model{seed};
    oracle meaning{model};
    const auto expected = outcomes_of(meaning, model);
    on_every_world([&](const lookback::communicator& world) {
      for (const protocol chosen : all_protocols) compare(world, model, {.protocol = chosen}, expected);
    });
  }
}

}  // namespace
}  // namespace test::random_scripts
