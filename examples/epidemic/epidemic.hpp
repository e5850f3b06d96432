#pragma once

#include <cstdint>
#include <lookback/graph.hpp>
#include <vector>

/// Susceptible, infected, recovered, on a contact network. The same source runs under all four modes.
namespace epidemic {

enum class health : std::uint8_t { susceptible, infected, recovered };

struct person {
  health state = health::susceptible;
  std::uint32_t infected_in = 0;  ///< the step

  /// Someone who is infected in a step is contagious from the next, however soon a mode shows the change.
  bool contagious_in(std::uint32_t step) const { return state == health::infected && infected_in < step; }
};

struct disease {
  double transmission = 0.1;  ///< per contagious contact and step
  double recovery = 0.1;      ///< per step
};

struct census {
  std::uint64_t susceptible = 0, infected = 0, recovered = 0, new_infections = 0;

  census operator+(const census& more) const {
    return {susceptible + more.susceptible, infected + more.infected, recovered + more.recovered,
            new_infections + more.new_infections};
  }
};

template <lookback::sync_mode Mode>
using population = lookback::graph<person, Mode>;

census count(auto& people, std::uint32_t step) {
  return people.reduce(census{}, [&](const person& each) {
    const auto is = [&](health state) { return each.state == state ? 1U : 0U; };
    return census{is(health::susceptible), is(health::infected), is(health::recovered),
                  each.infected_in == step ? 1 - is(health::susceptible) : 0};
  });
}

void advance(auto& people, const disease& rates, std::uint32_t step) {
  const auto look_at = [&](lookback::node someone) -> person {
    return *lookback::read_guard(people, someone);
  };
  people.step([&](lookback::node self, lookback::random_stream& random) {
    const health state = look_at(self).state;
    if (state == health::infected && random.bernoulli(rates.recovery))
      lookback::acquire_guard(people, self)->state = health::recovered;
    if (state != health::susceptible) return;
    for (const lookback::node contact : people.successors(self)) {
      if (!look_at(contact).contagious_in(step) || !random.bernoulli(rates.transmission)) continue;
      *lookback::acquire_guard(people, self) = {health::infected, step};
      return;
    }
  });
}

/// The census at step 0 and after each step.
std::vector<census> run(auto& people, const disease& rates, std::uint32_t steps) {
  std::vector<census> curve{count(people, 0)};
  while (curve.size() <= steps) {
    const auto step = static_cast<std::uint32_t>(curve.size());
    advance(people, rates, step);
    curve.push_back(count(people, step));
  }
  return curve;
}

}  // namespace epidemic
