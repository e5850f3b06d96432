#pragma once

#include <concepts>
#include <memory>

#include "lookback/detail/net/simulated_transport.hpp"
#include "lookback/transport/communicator.hpp"
#include "lookback/transport/network_options.hpp"

namespace lookback {

/// Runs `program(communicator)` once for each rank, all in this thread and without MPI, under a seeded
/// schedule that delays messages and stalls ranks. Rethrows the first exception that leaves a rank, and
/// throws if the ranks hang. Link `lookback::simulated`.
template <std::invocable<const communicator&> Program>
void simulate_network(const network_options& options, Program&& program) {
  if (options.ranks < 1 || options.ranks_per_node < 1 || options.message_limit < 1 ||
      !(options.bandwidth > 0)) {
    detail::fail(
        "a simulated network needs at least one rank, also on each node, and a positive message limit and "
        "bandwidth");
  }
  detail::network_scheduler scheduler{options};
  scheduler.run([&](int rank) {
    const communicator group{std::make_shared<detail::simulated_transport>(scheduler, rank)};
    program(group);
  });
}

}  // namespace lookback
