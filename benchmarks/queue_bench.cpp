// The hold operation (take the least event, add a later one) on queues of several sizes.

#include <benchmark/benchmark.h>

#include <lookback/detail/event/event.hpp>
#include <lookback/detail/queue/event_queue.hpp>

#include "delays.hpp"

namespace {

void hold(benchmark::State& state) {
  const auto [name, kind] = delay_names[static_cast<std::size_t>(state.range(0))];
  lookback::detail::event_queue<lookback::detail::basic_event<double, 8, false>> queue;
  lookback::random_stream random{1};
  std::array<lookback::detail::basic_event<double, 8, false>, 16> made{};
  const auto draw = [&, kind = kind](auto& next, double now) {
    next.time = now + draw_delay(kind, now, random);
    next.order = random();
  };
  for (std::int64_t filled = 0; filled < state.range(1); ++filled) {
    draw(made[0], 0);
    queue.push(made[0]);
  }
  while (state.KeepRunningBatch(made.size())) {
    for (auto& next : made) {
      draw(next, queue.top()->time);
      queue.pop();
      benchmark::DoNotOptimize(queue.upcoming(16));
    }
    for (const auto& next : made) queue.push(next);
  }
  state.SetLabel(name);
}

}  // namespace

BENCHMARK(hold)->ArgsProduct({benchmark::CreateDenseRange(0, delay_names.size() - 1, 1),
                              {64, 1 << 14, 1 << 20}});
