#include "support/random_model.hpp"

#include "support/harness.hpp"

template class lookback::detail::engine<test::random_model::simulation::model>;

namespace test::random_model {

shape::shape(std::uint64_t model_seed) : seed{model_seed} {
  lookback::random_stream choice{mix(seed)};
  scribes = 1 + choice.below(std::size_t{10});
  counters = choice.below(std::size_t{10});
  first_events = 1 + choice.below(std::size_t{4});
  ballast = choice.bernoulli(0.2) ? 8000 : 0;
  lookahead = choice.bernoulli(0.7) ? 0 : 1 + choice.below(2);
  longest_delay = 1 + choice.below(6);
  end = 10 + choice.below(40);
  zero_delays = choice.uniform(0, 0.6);
  windows = choice.bernoulli(0.15) ? 0 : choice.uniform();
  wakeups = choice.bernoulli(0.7);
}

std::ostream& operator<<(std::ostream& out, const result& of) {
  return out << of.events << " events, digest " << of.digest << ", states " << of.states << ", output "
             << of.output;
}

namespace {

lookback::options<ticks> for_model(lookback::options<ticks> options, const shape& model) {
  options.seed = model.seed;
  options.lookahead = model.lookahead;
  return options;
}

}  // namespace

instance::instance(const lookback::communicator& world, const shape& given, lookback::options<ticks> options)
    : model{given}, sim{world, for_model(std::move(options), given)} {
  sim.add(model.scribes, [&](std::size_t) { return scribe{{&model}}; });
  sim.add(model.counters, [&](std::size_t) { return counter{{&model}}; });
  if (!model.has_sink) return;
  sim.on_output([this](const entry& final) {
    output = mix(mix(output, final.hash), static_cast<std::uint64_t>(final.time));
  });
}

result instance::outcome() {
  const lookback::statistics totals = sim.statistics();
  const auto chain = [](std::uint64_t low, std::uint64_t high) {
    return mix(low, high);
  };  // the tree of a reduction is fixed
  const std::uint64_t states = sim.reduce<counter>(
      sim.reduce<scribe>(std::uint64_t{}, &scribe::fingerprint, chain), &counter::fingerprint, chain);
  return {totals.digest, totals.events_committed, states,
          all_reduce(engine_of(sim).rank.network, output, std::plus<>{})};
}

result reference(const shape& model) {
  result found;
  on_ranks(1, [&](const lookback::communicator& world) {
    instance alone{world, model, {.protocol = lookback::protocol::sequential}};
    alone.sim.run_until(model.end);
    found = alone.outcome();
  });
  return found;
}

}  // namespace test::random_model
