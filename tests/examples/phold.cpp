#include <lehmer.hpp>
#include <lookback/check.hpp>
#include <phold/phold.hpp>

#include "support/harness.hpp"

namespace test {
namespace {

using lookback::communicator;

/// PHOLD as it was run on other engines.
struct classic_phold {
  struct ping {};

  lookback::constant<phold::parameters> model;
  lehmer random;

  void start(auto& ctx) {
    for (std::size_t sent = 0; sent < model->start_events; ++sent)
      ctx.send(ctx.self(), random.delay(model->lookahead), ping{});
  }

  void handle(const ping& got, auto& ctx) {
    const std::uint64_t to =
        random.destination(static_cast<std::uint64_t>(ctx.self()), model->processes, model->remote);
    ctx.send(ctx.processes()[to], random.delay(model->lookahead), got);
  }
};

TEST_CASE("PHOLD commits the event counts of other engines", "[known]") {
  struct row {
    phold::parameters model;
    double end;
    std::uint64_t events;
  };
  for (const row& known : {row{{1024, 16, 0.25, 0.1}, 100, 1'638'838}, row{{1024, 16, 1, 0.1}, 60, 981'611},
                           row{{64, 1, 0.25, 0.1}, 10'000, 639'484}, row{{64, 1, 1, 0}, 5000, 320'619}}) {
    on_ranks(2, [&](const communicator& world) {
      lookback::simulation<classic_phold, classic_phold::ping> sim{
          world, {.protocol = lookback::protocol::optimistic}};
      const auto shared = sim.share(known.model);
      sim.add(known.model.processes,
              [&](std::uint64_t index) { return classic_phold{shared, lehmer{index}}; });
      sim.run_until(known.end);
      const lookback::statistics totals = sim.statistics();
      CHECK(totals.events_committed == known.events);
      CHECK(totals.events_undone > 0);
    });
  }
}

/// Declares `factor` times the window as of which it reads.
struct overconfident_phold {
  template <class Context>
  struct as_of_true_window {
    Context* real;
    double true_window;

    double lookback_time() const { return now() - true_window; }
    double now() const { return real->now(); }
    auto key() const { return real->key(); }
    auto self() const { return real->self(); }
    auto processes() const { return real->processes(); }
    auto& random() { return real->random(); }
    void send(lookback::process_id to, double delay, phold::message next) { real->send(to, delay, next); }
  };

  phold::process<phold::past_memory> honest;
  double factor;

  void start(auto& ctx) { honest.start(ctx); }

  double window(const phold::message& got) const { return factor * honest.window(got); }

  template <class Context>
  void handle(const phold::message& got, Context& ctx) {
    as_of_true_window<Context> view{&ctx, honest.window(got)};
    honest.handle(got, view);
  }
};

TEST_CASE("PHOLD fails the check mode with a window twice too wide", "[known]") {
  const phold::parameters model =
      GENERATE(phold::parameters{64, 16, 0.25, 0.1, 0.1}, phold::parameters{4, 1024, 0.25, 0, 0.1});
  on_ranks(1, [&](const communicator& world) {
    const auto run = [&](double factor) {
      lookback::simulation<overconfident_phold, phold::message> sim{world};
      const auto shared = sim.share(model);
      sim.add(model.processes, [&](std::size_t) {
        return overconfident_phold{{shared, phold::past_memory::initial(model)}, factor};
      });
      check(sim, 0.5);
    };
    CHECK_NOTHROW(run(1));
    CHECK_ERROR(run(2), "window is too wide");
  });
}

}  // namespace
}  // namespace test
