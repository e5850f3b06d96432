// An M/M/1 queue at load 0.9, written in three ways.

#include <deque>
#include <lookback/io/engine_program.hpp>
#include <lookback/script.hpp>

namespace single_queue {

constexpr double mean_gap = 1 / 0.9;

/// Two scripts in one process, with a store between them.
struct with_store {
  std::int64_t customers;
  double total_stay = 0;
  lookback::store<double> line{};

  lookback::script run(auto& ctx) {
    ctx.spawn(serve(ctx));
    for (std::int64_t made = 0; made < customers; ++made) {
      co_await ctx.hold(ctx.random().exponential(mean_gap));
      line.try_put(ctx.now());
    }
  }

  lookback::script serve(auto& ctx) {
    for (ctx.daemon();;) {
      const double arrived = co_await line.get();
      co_await ctx.hold(ctx.random().exponential());
      total_stay += ctx.now() - arrived;
    }
  }
};

struct customer {
  double arrived;
};

/// A source and a server, each a process with one script.
struct with_messages {
  std::int64_t customers;
  double total_stay = 0;

  lookback::script run(auto& ctx) { return ctx.self() == ctx.processes()[0] ? arrive(ctx) : serve(ctx); }

  lookback::script arrive(auto& ctx) const {
    for (std::int64_t made = 0; made < customers; ++made) {
      co_await ctx.hold(ctx.random().exponential(mean_gap));
      ctx.send(ctx.processes()[1], 0, customer{ctx.now()});
    }
  }

  lookback::script serve(auto& ctx) {
    for (ctx.daemon();;) {
      const customer next = co_await ctx.template receive<customer>(ctx.processes()[0]);
      co_await ctx.hold(ctx.random().exponential());
      total_stay += ctx.now() - next.arrived;
    }
  }
};

struct arrival {};
struct departure {};

struct with_handlers {
  std::int64_t customers;
  double total_stay = 0;
  std::deque<double> line{};

  static void start(auto& ctx) { ctx.send(ctx.self(), ctx.random().exponential(mean_gap), arrival{}); }

  void handle(const arrival& /*got*/, auto& ctx) {
    if (--customers > 0) start(ctx);
    if (line.empty()) ctx.send(ctx.self(), ctx.random().exponential(), departure{});
    line.push_back(ctx.now());
  }

  void handle(const departure& /*got*/, auto& ctx) {
    total_stay += ctx.now() - line.front();
    line.pop_front();
    if (!line.empty()) ctx.send(ctx.self(), ctx.random().exponential(), departure{});
  }
};

}  // namespace single_queue

int main(int argc, char** argv) {
  using namespace single_queue;
  enum class style { store, messages, handlers };
  lookback::engine_program<> program{"An M/M/1 queue at load 0.9.", lookback::forever<>};
  std::int64_t customers = 10'000'000;
  style chosen = style::store;
  program.option("--customers", customers, "Customers in all")->check(CLI::PositiveNumber);
  program.choice("--style", chosen,
                 {{"store", style::store}, {"messages", style::messages}, {"handlers", style::handlers}},
                 "How the model is written");

  return program.main(argc, argv, [&](const lookback::communicator& world) {
    const auto run = [&]<class Process, class Events>(int processes) {
      lookback::simulation<Process, Events> sim{world, program.options()};
      sim.add(processes, [&](std::size_t) { return Process{customers}; });
      sim.run_until(program.end());
      program.add_to_report(sim.statistics());
      program.report()["customers"] = customers;
      program.report()["mean_stay"] = sim.reduce(0.0, &Process::total_stay) / static_cast<double>(customers);
    };
    switch (chosen) {
      case style::store: return run.operator()<with_store, lookback::no_events>(1);
      case style::messages: return run.operator()<with_messages, customer>(2);
      case style::handlers: return run.operator()<with_handlers, lookback::one_of<arrival, departure>>(1);
    }
  });
}
