#include <lookback/io/simulation_program.hpp>
#include <lookback/script.hpp>

struct shop {  // Machines make parts and break down. The one repairer leaves other work to mend them.
  long machines, parts = 0;
  lookback::resource repairer{1};
  lookback::script run(auto& ctx) {
    for (long made = 0; made < machines; ++made) ctx.spawn(failures(ctx));
    for (std::optional<double> left;;) {  // of a job that was pre-empted
      const auto busy = co_await repairer.acquire(lookback::priority{2});
      left = co_await ctx.work(left.value_or(30));
    }
  }

  lookback::script failures(auto& ctx) {
    bool broken = false;
    for (const auto machine = ctx.spawn(make_parts(ctx, broken));;) {
      co_await ctx.hold(ctx.random().exponential(300));
      if (!std::exchange(broken, true)) machine.interrupt("broken");
    }
  }

  lookback::script make_parts(auto& ctx, bool& broken) {
    for (;; ++parts) {
      double left = std::max(0.1, ctx.random().normal(10, 2));
      while (const auto rest = co_await ctx.work(left)) {
        const auto repair = co_await repairer.preempt(lookback::priority{1});
        co_await ctx.hold(30);
        left = *rest, broken = false;
      }
    }
  }
};

int main(int argc, char** argv) {
  lookback::simulation_program<> program{"A machine shop with one repairer. Time is in minutes.", 4'032'000};
  long machines = 10;
  program.option("--machines", machines, "Machines in the shop")->check(CLI::Range(1, 1 << 24));
  return program.main(argc, argv, [&](const lookback::communicator& world) {
    lookback::simulation<shop> sim{world, program.options()};
    sim.add(1, [&](auto) { return shop{machines}; });
    program.run(sim);
    program.report()["parts"] = sim.reduce(0L, &shop::parts);
  });
}
