// Handling events speculatively and then undoing them all, for small and large states.

#include <benchmark/benchmark.h>

#include <boost/mpi/environment.hpp>
#include <phold/phold.hpp>

namespace {

template <class Memory>
void handle_and_undo(benchmark::State& state) {
  using key = lookback::detail::key<double>;
  const phold::parameters model{.window = 0.1};
  auto sim = phold::make<Memory>(MPI_COMM_SELF, {.protocol = lookback::protocol::optimistic}, model);
  sim.run_until(2);
  auto& core = engine_of(sim);
  core.rank.pending.set_limits({key::none(), lookback::forever<>, key::none()});
  const std::uint64_t undone_before = core.rank.counts.events_undone;
  while (state.KeepRunning()) {
    core.loop.speculation().work(static_cast<std::size_t>(state.range(0)));
    core.loop.speculation().take_back(key::before(2));
  }
  state.SetItemsProcessed(static_cast<std::int64_t>(core.rank.counts.events_undone - undone_before));
}

}  // namespace

BENCHMARK_TEMPLATE(handle_and_undo, phold::present_memory)->Arg(16)->Arg(1024);
BENCHMARK_TEMPLATE(handle_and_undo, phold::past_memory)->Arg(16)->Arg(1024);

int main(int argc, char** argv) {
  const boost::mpi::environment mpi{argc, argv};
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
