// Batches around a ring of ranks, and reductions. Run it under mpirun.

#include <benchmark/benchmark.h>

#include <boost/mpi/environment.hpp>
#include <iostream>
#include <lookback/detail/net/collectives.hpp>

namespace {

using namespace lookback::detail;

void batch(benchmark::State& state) {
  endpoint network{MPI_COMM_WORLD};
  const bytes outgoing(48 * static_cast<std::size_t>(state.range(0)));
  bytes incoming;
  while (state.KeepRunning()) {
    network.send((network.rank() + 1) % network.size(), channel::data, outgoing);
    while (!network.receive(any_rank, channel::data, incoming)) network.idle();
  }
  network.finish_sends(channel::data);
  state.SetItemsProcessed(state.iterations() * state.range(0));
}

void reduce(benchmark::State& state) {
  endpoint network{MPI_COMM_WORLD};
  while (state.KeepRunning()) benchmark::DoNotOptimize(least_of_all(network, network.rank()));
}

}  // namespace

// All ranks must make the same number of calls.
BENCHMARK(batch)->Arg(1)->Arg(80)->Arg(1000)->Iterations(20'000);
BENCHMARK(reduce)->Iterations(20'000);

int main(int argc, char** argv) {
  const boost::mpi::environment mpi{argc, argv};
  if (boost::mpi::communicator{}.rank() != 0) {
    std::cout.rdbuf(nullptr);
    std::cerr.rdbuf(nullptr);
  }
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
