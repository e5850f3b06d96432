// A host code that owns MPI. It splits its ranks into teams of two, runs replications of a model on each
// team, and prints a confidence interval. The output is the same on any number of ranks.

#include <mpi.h>

#include <array>
#include <cmath>
#include <cstdio>
#include <lookback/simulation.hpp>
#include <numeric>

namespace {

struct part {
  double entered;
};

constexpr double arrival_rate = 0.5;
constexpr std::size_t machines = 8;

/// One machine of a production line: an M/M/1 queue with service rate 1. The first also receives the orders.
struct machine {
  double free_at = 0;
  double time_in_line = 0;
  double finished = 0;

  static void order(auto& ctx) {
    const double at = ctx.now() + ctx.random().exponential(1 / arrival_rate);
    ctx.send_at(ctx.self(), at, part{at});
  }

  void start(auto& ctx) {
    if (ctx.self() == ctx.processes()[0]) order(ctx);
  }

  void handle(const part& arrived, auto& ctx) {
    const std::size_t place = ctx.processes().index_of(ctx.self());
    if (place == 0) order(ctx);
    free_at = std::max(free_at, ctx.now()) + ctx.random().exponential();
    if (place + 1 < machines) return ctx.send_at(ctx.processes()[place + 1], free_at, arrived);
    time_in_line += free_at - arrived.entered;
    ++finished;
  }
};

double mean_time_in_line(MPI_Comm team, std::uint64_t seed) {
  lookback::simulation<machine, part> line{team, {.seed = seed}};
  line.add(machines, [](std::size_t) { return machine{}; });
  line.stop_when(1000, [&] { return line.reduce(0.0, &machine::finished) >= 5000; });
  line.run_until(lookback::forever<>);
  return line.reduce(0.0, &machine::time_in_line) / line.reduce(0.0, &machine::finished);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Comm team = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank / 2, rank, &team);

  constexpr int replications = 20;
  constexpr double student_t = 2.093;  // 95%, 19 degrees of freedom
  std::array<double, replications> means{};
  for (int index = rank / 2; index < replications; index += (ranks + 1) / 2) {
    means.at(static_cast<std::size_t>(index)) = mean_time_in_line(team, static_cast<std::uint64_t>(index));
  }
  MPI_Allreduce(MPI_IN_PLACE, means.data(), replications, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);

  const double mean = std::accumulate(means.begin(), means.end(), 0.0) / replications;
  double squares = 0;
  for (const double each : means) squares += (each - mean) * (each - mean);
  if (rank == 0) {
    std::printf("time in line: %.3f +- %.3f (95%% confidence); theory: %.3f\n", mean,
                student_t * std::sqrt(squares / (replications - 1) / replications),
                machines / (1 - arrival_rate));
  }
  MPI_Comm_free(&team);
  MPI_Finalize();
}
