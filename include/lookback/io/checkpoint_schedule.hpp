#pragma once

#include <chrono>
#include <functional>
#include <optional>

#include "lookback/error.hpp"
#include "lookback/model/time.hpp"

namespace lookback {

/// Thrown by a run, on every rank, when SIGTERM or SIGINT has come and a checkpoint has been saved.
class interrupted : public error {
 public:
  using error::error;
};

/// When to save, besides on SIGUSR1 or SIGCONT (and go on) and on SIGTERM or SIGINT (and throw
/// `interrupted`).
template <time_type Time = double>
struct checkpoint_schedule {
  std::optional<Time> every{};                          ///< at multiples of this simulated time
  std::optional<std::chrono::duration<double>> wall{};  ///< after this much wall-clock time
  std::function<void(Time)> on_saved{};  ///< called on every rank with the time of each checkpoint
};

}  // namespace lookback
