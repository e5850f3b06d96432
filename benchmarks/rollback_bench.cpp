// Handling events speculatively and then undoing them all, for small and large states.

#include <benchmark/benchmark.h>

#include <lookback/detail/timewarp/speculator.hpp>
#include <phold/phold.hpp>

namespace {

/// All processes are on one rank, so nothing is ever sent.
struct lone_rank final : lookback::detail::batch_carrier, lookback::detail::wall_clock {
  lookback::detail::bytes& begin_batch() override { throw std::logic_error{"there is no other rank"}; }
  void send_batch(int /*rank*/) override {}
  lookback::detail::duration now() const override {
    return std::chrono::steady_clock::now().time_since_epoch();
  }
};

template <class Memory>
void handle_and_undo(benchmark::State& state) {
  using namespace lookback::detail;
  using process = phold::process<Memory>;
  using model = typename phold::simulation<Memory>::model;
  constant_table constants;
  const auto parameters = constants.add(phold::parameters{.window = 0.1});
  const auto count = static_cast<std::uint32_t>(parameters->processes);
  lone_rank rank;
  stopwatch clock{rank};
  executor<model> local{{}, rank};
  speculator<model> speculation{local, clock};

  large_vector<process_slot<model, process>> slots;
  const auto make = [&](std::size_t) { return process{parameters, Memory::initial(*parameters)}; };
  for (std::size_t index = 0; index < count; ++index) slots.emplace_back(make, index);
  local.add(count, {lookback::partition::block(), count, 0, 1}, std::move(slots));
  local.start([] {});
  const auto begin = key<double>::before(2);
  local.pending().set_limits({key<double>::none(), lookback::forever<>, begin});
  local.run_safe_events(std::numeric_limits<std::size_t>::max());

  local.pending().set_limits({key<double>::none(), lookback::forever<>, key<double>::none()});
  while (state.KeepRunning()) {
    speculation.run(static_cast<std::size_t>(state.range(0)));
    speculation.roll_back_to(begin);
  }
  state.SetItemsProcessed(static_cast<std::int64_t>(local.counts().events_undone));
}

}  // namespace

BENCHMARK_TEMPLATE(handle_and_undo, phold::present_memory)->Arg(16)->Arg(1024);
BENCHMARK_TEMPLATE(handle_and_undo, phold::past_memory)->Arg(16)->Arg(1024);
