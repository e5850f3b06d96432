#pragma once

#include <chrono>

namespace lookback::detail {

/// Wall-clock time, as opposed to the model's time.
using duration = std::chrono::nanoseconds;

/// A rank's clock: the machine's, or that of a simulated network.
class wall_clock {
 public:
  virtual duration now() const = 0;

 protected:
  ~wall_clock() = default;
};

}  // namespace lookback::detail
