#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <limits>

namespace lookback {

/// The size, costs and seed of a simulated network. One setting always gives one schedule.
struct network_options {
  int ranks = 2;
  std::uint64_t seed = 1;
  std::chrono::nanoseconds latency{2'000};   ///< mean time between nodes: half fixed, half exponential
  std::chrono::nanoseconds event_cost{100};  ///< time that a rank takes for one event
  double stall_probability = 0.01;           ///< chance that a rank stalls when it polls
  std::chrono::nanoseconds stall{20'000};    ///< mean length of a stall
  std::size_t message_limit = 1 << 20;       ///< longer messages are split
  int ranks_per_node = 1;                    ///< a node has consecutive ranks
  std::chrono::nanoseconds latency_within_node{300};
  std::chrono::nanoseconds
      message_cost{};  ///< what each end spends on a message, beyond the 50 ns of any call
  /// Bytes per second that can leave one node, for all its ranks together.
  double bandwidth = std::numeric_limits<double>::infinity();
};

}  // namespace lookback
