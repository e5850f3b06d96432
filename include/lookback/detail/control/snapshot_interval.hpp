#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "lookback/detail/support/clock.hpp"
#include "lookback/detail/support/moving_average.hpp"

namespace lookback::detail {

/// How often one process is restored.
struct restore_record {
  std::uint32_t since = 0;  ///< its events since the last time, as far as snapshots have been planned for
  std::uint32_t gap = 0;    ///< the mean events between two, or 0 before the first

  /// `unused` of the planned events have not come.
  void count_restore(std::uint32_t unused) {
    const std::uint32_t passed = std::max(since - std::min(since, unused), 1U);
    gap = gap == 0 ? passed : gap - gap / 4 + passed / 4;
    since = 0;
  }
};

/// Decides how many events pass between two copies of a large state. It balances the cost of copies against
/// that of replays (after Rönngren and Ayani, PADS 1994).
class snapshot_interval {
 public:
  /// For a process that is like the average.
  std::uint32_t events() const { return events_for(1 / restore_rate_); }

  /// For a process that is taking a snapshot. The longer it has met no straggler, the rarer they get.
  std::uint32_t plan(restore_record& own) const {
    const double usual_gap = own.gap > 0 ? own.gap : 1 / restore_rate_;
    const std::uint32_t planned = events_for(std::max<double>(usual_gap, own.since));
    own.since = std::min(own.since + planned, longest_gap);
    return planned;
  }

  /// Says that a copy also costs time when it is given back, and so is never cheap enough to take every time.
  void expect_costly_freeing() { costly_to_free_ = true; }

  double copy_ns() const { return copy_ns_; }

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
    copy_ns_ = std::max(timed_copy_ns_.value(), static_cast<double>(copied_bytes) / bytes_per_ns);
    // A replay finds its state in the cache and queues nothing, so it may be much cheaper than an event.
    replay_ns_ = (static_cast<double>(seen_.replay_time.count()) + assumed_replays * event_ns) /
                 (static_cast<double>(seen_.replays) + assumed_replays);
    restore_rate_ = static_cast<double>(seen_.restores + 1) /
                    (static_cast<double>(seen_.events) + assumed_events_per_restore);
    if (seen_.events > events_remembered)
      seen_ = {seen_.events / 2, seen_.restores / 2, seen_.replays / 2, seen_.replay_time / 2};
  }

 private:
  std::uint32_t events_for(double events_per_restore) const {
    if (copy_ns_ < cheap_copy_ns && !costly_to_free_) return 1;
    const double best =
        std::min(std::sqrt(2 * copy_ns_ * events_per_restore / replay_ns_), copy_ns_ / negligible_ns);
    return static_cast<std::uint32_t>(std::clamp(best, 1.0, longest_interval));
  }

  static constexpr std::uint32_t longest_gap = 1U << 30;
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
  bool costly_to_free_ = false;
  double copy_ns_ = 0;
  double replay_ns_ = 1;
  double restore_rate_ = 1 / assumed_events_per_restore;
};

}  // namespace lookback::detail
