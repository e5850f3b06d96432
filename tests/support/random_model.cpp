#include "support/random_model.hpp"

#include "support/harness.hpp"
#include "support/oracle.hpp"

template class lookback::detail::local_model<test::random_model::simulation::model>;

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
  shortest_timer = choice.bernoulli(0.6) ? 0 : 1;
  injections = choice.below(std::size_t{6});
}

shape latest_shape{0};

std::ostream& operator<<(std::ostream& out, const result& of) {
  return out << of.events << " events, digest " << of.digest << ", states " << of.states << ", output "
             << of.output;
}

namespace {

template <class Time>
lookback::options<Time> for_model(lookback::options<Time> options, const shape& model) {
  options.seed = model.seed;
  options.lookahead = time_of<Time>(model.lookahead);
  return options;
}

std::uint64_t with_record(std::uint64_t output, const entry& final) {
  return mix(mix(output, final.hash), static_cast<std::uint64_t>(final.time));
}

}  // namespace

template <class Time>
basic_instance<Time>::basic_instance(const lookback::communicator& world, const shape& given,
                                     lookback::options<Time> options)
    : model{given}, sim{world, for_model(std::move(options), given)} {
  latest_shape = model;
  family<Time>::populate(sim, model);
  if (model.has_sink) sim.on_output([this](const entry& final) { output = with_record(output, final); });
}

template <class Time>
result basic_instance<Time>::outcome() {
  const lookback::statistics totals = sim.statistics();
  std::uint64_t states = 0;
  const auto add = [&](lookback::process_id id, const auto& state) {
    states += mix(state.fingerprint(), static_cast<std::uint64_t>(id));
  };
  sim.template visit<typename family<Time>::scribe_type>(add);
  sim.template visit<typename family<Time>::counter_type>(add);
  auto& network = lookback::detail::simulation_access::run(sim).network();
  return {totals.digest, totals.events_committed, all_reduce(network, states, std::plus<>{}),
          all_reduce(network, output, std::plus<>{})};
}

template <class Time>
expectation interpret(const shape& model, bool ordered_links) {
  oracle<Time, entry, typename family<Time>::scribe_type, typename family<Time>::counter_type> world{
      model.seed};
  world.ordered_links = ordered_links;
  family<Time>::populate(world, model);
  world.run_until(time_of<Time>(model.end));
  result found{world.digest, world.events};
  std::uint64_t id = 0;
  world.visit([&](const auto& state) { found.states += mix(state.fingerprint(), id++); });
  for (const entry& each : world.records) found.output = model.has_sink ? with_record(found.output, each) : 0;
  return {found, world.error, world.link_ties, world.instant_timers};
}

template struct basic_instance<ticks>;
template struct basic_instance<double>;
template expectation interpret<ticks>(const shape&, bool);
template expectation interpret<double>(const shape&, bool);

}  // namespace test::random_model
