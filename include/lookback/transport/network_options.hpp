#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

namespace lookback {

/// The size, delays and seed of a simulated network. One setting always gives one schedule.
struct network_options {
  int ranks = 2;
  std::uint64_t seed = 1;
  std::chrono::nanoseconds latency{2'000};   ///< mean time of a message: half fixed, half exponential
  std::chrono::nanoseconds event_cost{100};  ///< time that a rank takes for one event
  double stall_probability = 0.01;           ///< chance that a rank stalls when it polls
  std::chrono::nanoseconds stall{20'000};    ///< mean length of a stall
  std::size_t message_limit = 1 << 20;       ///< longer messages are split
};

}  // namespace lookback
