#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "lookback/detail/net/transport.hpp"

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
    const double smoothed = copy_ns_ == 0 ? took : copy_ns_ + (std::min(took, 2 * copy_ns_) - copy_ns_) / 4;
    copy_ns_ = std::max(smoothed, static_cast<double>(copied_bytes) / bytes_per_ns);

    // A replay finds its state in the cache and queues nothing, so it may be much cheaper than an event.
    const double replay_ns = (static_cast<double>(seen_.replay_time.count()) + 100 * event_ns) /
                             static_cast<double>(seen_.replays + 100);
    const double restore_rate =
        static_cast<double>(seen_.restores + 1) / static_cast<double>(seen_.events + 10'000);
    const double best = std::min(std::sqrt(2 * copy_ns_ / (restore_rate * replay_ns)), copy_ns_ / 4);
    events_ = copy_ns_ < cheap_copy_ns ? 1 : static_cast<std::uint32_t>(std::clamp(best, 1.0, 4096.0));
    if (seen_.events > 1'000'000)
      seen_ = {seen_.events / 2, seen_.restores / 2, seen_.replays / 2, seen_.replay_time / 2};
  }

 private:
  static constexpr double cheap_copy_ns = 150;  // below this, keeping a trail costs more than it saves
  static constexpr double bytes_per_ns = 16;

  struct tally {
    std::uint64_t events = 0;
    std::uint64_t restores = 0;
    std::uint64_t replays = 0;
    duration replay_time{};
  };

  tally seen_;
  double copy_ns_ = 0;
  std::uint32_t events_ = 1;
};

}  // namespace lookback::detail
