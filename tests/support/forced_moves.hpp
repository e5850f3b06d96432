#pragma once

#include <algorithm>
#include <lookback/simulation.hpp>

namespace test {

/// Divides the processes anew at random pauses, over a random number of ranks.
template <class Time>
class random_mover final : public lookback::detail::observer<Time> {
 public:
  random_mover(lookback::detail::run_view<Time> run, std::uint64_t seed) : run_{run}, random_{seed} {}

  lookback::detail::duration longest_segment() const override { return std::chrono::microseconds{30}; }

  void paused() override {
    if (++pauses_ < next_move_) return;
    next_move_ += 1 + random_.below(2 + pauses_ / 4);
    run_.move_processes([&](lookback::detail::process_line line) {
      const int ranks = run_.network().size();
      const int width = random_.bernoulli(0.5) ? ranks : 1 + random_.below(ranks);
      auto made = lookback::detail::division::even(line, width, ranks);
      std::generate_n(made.cuts.begin() + 1, width - 1, [&] { return random_.below(line.units); });
      std::ranges::sort(made.cuts);
      return made;
    });
  }

 private:
  lookback::detail::run_view<Time> run_;
  lookback::random_stream random_;
  int pauses_ = 0;
  int next_move_ = 1;
};

/// The simulation's own balancing must be off.
template <class Simulation>
void force_moves(Simulation& sim, std::uint64_t seed) {
  const auto run = lookback::detail::simulation_access::run(sim);
  run.add_observer(std::make_unique<random_mover<typename Simulation::time>>(run, seed));
}

}  // namespace test
