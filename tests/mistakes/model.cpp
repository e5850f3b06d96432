// A sound model, into which each value of MISTAKE puts one mistake. The comment there is the message
// expected.

#include <lookback/graph.hpp>
#include <lookback/lookback.hpp>
#include <memory>

struct job {
  std::string name;
#if MISTAKE == 1  // an event holds what cannot leave its rank
  std::string_view kind;
#elif MISTAKE == 10  // an event holds what cannot leave its rank
  std::vector<std::optional<const int*>> deep;
#endif
};

struct station {
#if MISTAKE == 2  // a speculative process must be copyable and assignable
  static constexpr bool speculative = true;
  std::vector<std::unique_ptr<int>> owned;
#elif MISTAKE == 3   // window must be const
  double window(const job&) { return 1; }
#elif MISTAKE == 4   // write both std::optional<wakeup<Time>> next_wakeup() const and void wake
  void wake(auto&) {}
#elif MISTAKE == 5   // start needs the context
  void start() {}
#elif MISTAKE == 13  // for timers, write one public member
  lookback::timers<int> alarms{};
#elif MISTAKE == 14  // run needs the context
  lookback::script run() { co_return; }
#elif MISTAKE == 15  // a model with scripts has no checkpoints
  lookback::script run(auto&) { co_return; }
#endif

#if MISTAKE == 6  // no process handles an event type
  void handle(const job&) {}
#elif MISTAKE == 7  // a sent event's type is not listed
  void handle(const job&, auto& ctx) { ctx.send(ctx.self(), 1, 3.5); }
#elif MISTAKE == 8  // to emit, name the record type
  void handle(const job&, auto& ctx) { ctx.emit(1); }
#else
  static void handle(const job& /*got*/, auto& /*ctx*/) {}
#endif
};

void run(const lookback::communicator& world) {
  lookback::simulation<station, job> sim{world};
  sim.add(1, [](std::size_t) { return station{}; });
  sim.run_until(1);
#if MISTAKE == 9  // reduce would truncate its values
  sim.reduce(0, [](const station&) { return 0.5; });
#elif MISTAKE == 11  // a node's value holds what cannot leave its rank
  lookback::graph<std::pair<int, const char*>, lookback::sync_mode::ghost> graph{world};
  graph.synchronize();
#elif MISTAKE == 12  // not one of the simulation's record types
  sim.on_output<int>([](const int&) {});
#elif MISTAKE == 15
  save_checkpoint(sim, lookback::checkpoint_folder{"saved"});
#endif
}
