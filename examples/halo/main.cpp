#include <lookback/io/simulation_program.hpp>

#include "halo.hpp"

int main(int argc, char** argv) {
  enum class style { script, handlers };
  lookback::simulation_program<> program{"A halo exchange on a wrapped square grid.", lookback::forever<>};
  std::uint32_t side = 32;
  std::uint32_t steps = 1500;
  style chosen = style::script;
  program.option("--side", side, "Workers along each axis")->check(CLI::Range(1, 1 << 15));
  program.option("--steps", steps, "Exchanges")->check(CLI::Range(1, 1 << 30));
  program.choice("--style", chosen, {{"script", style::script}, {"handlers", style::handlers}},
                 "How the workers are written");

  return program.main(argc, argv, [&](const lookback::communicator& world) {
    const auto run = [&]<class Worker, class Events>() {
      lookback::simulation<Worker, Events> sim{world, program.options()};
      sim.add(side * side,
              [&](std::size_t index) { return Worker{side, steps, static_cast<std::uint32_t>(index)}; });
      program.run(sim);
      program.report().update(
          {{"checksum", lookback::hex_digits(sim.reduce(std::uint64_t{}, &Worker::value))},
           {"finish_time", sim.reduce(0.0, &Worker::finish_time, std::ranges::max)}});
    };
    if (chosen == style::script) return run.operator()<halo::script_worker, halo::border>();
    run.operator()<halo::handler_worker, lookback::one_of<halo::computed, halo::tagged_border>>();
  });
}
