#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "lookback/detail/support/clock.hpp"
#include "lookback/detail/support/moving_average.hpp"

namespace lookback::detail {

/// Decides how many events pass between two copies of a large state. It balances the cost of copies against
/// that of replays (after Rönngren and Ayani, PADS 1994).
class snapshot_interval {
 public:
  std::uint32_t events() const { return events_; }

  void count_event() { ++seen_.events; }

  void count_restore(std::size_t replays, duration replay_time) {
    ++seen_.restores;
    seen_.replays += replays;
    seen_.replay_time += replay_time;
  }

  /// Takes a sample of a copy. `event_ns` stands in for the cost of a replay until some have been timed.
  void adapt(duration copy_time, std::size_t copied_bytes, double event_ns) {
    const auto took = static_cast<double>(copy_time.count());
    // A sample may include a page fault or a preemption, so it counts as at most twice the average.
    timed_copy_ns_.add_or_begin(timed_copy_ns_.value() == 0 ? took
                                                            : std::min(took, 2 * timed_copy_ns_.value()));
    const double copy_ns = std::max(timed_copy_ns_.value(), static_cast<double>(copied_bytes) / bytes_per_ns);
    // A replay finds its state in the cache and queues nothing, so it may be much cheaper than an event.
    const double replay_ns = (static_cast<double>(seen_.replay_time.count()) + assumed_replays * event_ns) /
                             (static_cast<double>(seen_.replays) + assumed_replays);
    const double restore_rate = static_cast<double>(seen_.restores + 1) /
                                (static_cast<double>(seen_.events) + assumed_events_per_restore);
    const double best =
        std::min(std::sqrt(2 * copy_ns / (restore_rate * replay_ns)), copy_ns / negligible_ns);
    events_ =
        copy_ns < cheap_copy_ns ? 1 : static_cast<std::uint32_t>(std::clamp(best, 1.0, longest_interval));
    if (seen_.events > events_remembered)
      seen_ = {seen_.events / 2, seen_.restores / 2, seen_.replays / 2, seen_.replay_time / 2};
  }

 private:
  /// Below this, keeping the events for a replay costs more than copying every time.
  static constexpr double cheap_copy_ns = 150;
  /// No copy is faster than memory. This is the estimate on a simulated network, whose clock does not see
  /// copies.
  static constexpr double bytes_per_ns = 16;
  /// Once copies cost this little for each event, rarer ones gain nothing.
  static constexpr double negligible_ns = 4;
  /// Bounds the events that are kept for each process, and the time of one restore.
  static constexpr double longest_interval = 4096;
  // What is assumed before anything has been measured, with as much weight as so many measurements.
  static constexpr double assumed_replays = 100;
  static constexpr double assumed_events_per_restore = 10'000;
  /// Older observations fade, so that the interval follows a model that changes.
  static constexpr std::uint64_t events_remembered = 1'000'000;

  struct tally {
    std::uint64_t events = 0;
    std::uint64_t restores = 0;
    std::uint64_t replays = 0;
    duration replay_time{};
  };

  tally seen_;
  moving_average<4> timed_copy_ns_;
  std::uint32_t events_ = 1;
};

}  // namespace lookback::detail
