#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "lookback/detail/control/round_summary.hpp"
#include "lookback/detail/support/moving_average.hpp"
#include "lookback/model/time.hpp"

namespace lookback::detail {

/// Sets the quota of events that a rank handles in a round. A larger quota spreads the cost of a round over
/// more events; a smaller one keeps the ranks close together, so that less is undone. The throttle seeks the
/// quota at which the two costs are about equal, and from that derives how far past GVT a rank may run.
class throttle {
 public:
  /// One round, as a rank saw it.
  struct observation {
    double overhead_ns;
    double wasted_ns;
    double event_ns;
    double affordable_events;  ///< by memory
  };

  std::size_t quota() const { return static_cast<std::size_t>(quota_); }

  /// Events between two looks at the network.
  std::size_t batch() const {
    return std::clamp<std::size_t>(quota() / 2, 1, relaying_ ? largest_relaying_batch : largest_batch);
  }

  /// Says whether events travel with the rounds. Those are long then, so the quota begins higher.
  void set_relaying(bool relaying) {
    relaying_ = relaying;
    if (relaying) quota_ = std::max(quota_, 2.0 * largest_relaying_batch);
  }

  void adapt(const observation& round) {
    overhead_.add(round.overhead_ns);
    wasted_.add(round.wasted_ns);
    const double overhead = overhead_.value();
    const double wasted = wasted_.value();
    const double factor = wasted <= negligible_waste * overhead ? fast_growth
                          : wasted <= overhead                  ? slow_growth
                                                                : decline;
    // GVT moves by the span over the rounds that it lags. If those are more than usual, the span would shrink
    // to nothing, so it reaches further for as long as next to nothing is undone.
    lead_rounds_ = std::clamp<double>(lead_rounds_ * (wasted <= no_waste * overhead ? slow_growth : decline),
                                      uncommitted_rounds, 2 * uncommitted_rounds);
    const double most = std::min(round.affordable_events, longest_round_ns / std::max(round.event_ns, 1.0));
    quota_ = std::max(1.0, std::min(quota_ * factor, most));
  }

  void gvt_advanced(double by) {
    if (by > 0) count_committed(quota());
    if (std::isfinite(by)) advance_.add(std::max(by, 0.0));
  }

  /// How far past GVT a rank is that keeps pace with the others.
  template <time_type Time>
  Time span() const {
    const double lead = (lead_rounds_ + (relaying_ ? relay_rounds : 0)) * advance_.value();
    const double wanted = std::integral<Time> ? std::ceil(lead) : lead;
    return wanted < static_cast<double>(forever<Time>) ? static_cast<Time>(wanted) : forever<Time>;
  }

  /// An undone event counts against `may_speculate` until a committed one has made up for it, or GVT's time
  /// has moved: a rank that may not speculate holds GVT back, and so commits little.
  void count_undone(std::uint64_t events) { undone_ += events; }
  void count_committed(std::uint64_t events) { undone_ -= std::min(undone_, events); }

  /// Speculation is bounded by count as well as by time. Otherwise a chain of zero-delay events could outrun
  /// its own anti-messages for ever.
  bool may_speculate(std::size_t uncommitted) const {
    return uncommitted + undone_ < rounds_in_history * quota();
  }

 private:
  // The quota grows quickly while the waste is negligible, and near the balance moves by a few percent a
  // round, since the averages need some rounds to show a change.
  static constexpr double negligible_waste = 0.25;
  static constexpr double no_waste = 0.01;
  static constexpr double fast_growth = 1.125;
  static constexpr double slow_growth = 1.03;
  static constexpr double decline = 0.95;
  /// A little more than `uncommitted_rounds`, so that this bound stops only a rank that the time does not.
  static constexpr std::size_t rounds_in_history = 6;
  /// Beyond this, a look at the network saves nothing more, and stragglers only wait longer.
  static constexpr std::size_t largest_batch = 512;
  /// Each hop of a relayed event waits for a look.
  static constexpr std::size_t largest_relaying_batch = 64;
  /// By how many more rounds GVT lags if each event, and each anti-message that it causes, waits for one.
  static constexpr int relay_rounds = 2;
  /// Signals, progress and pauses wait for the end of a round.
  static constexpr double longest_round_ns = 2e6;

  double quota_ = 16;  // small, since nothing is known yet about the cost of an event
  double lead_rounds_ = uncommitted_rounds;
  // Waste comes in bursts, so the costs are averaged over more rounds than GVT's speed is.
  moving_average<8> overhead_;
  moving_average<8> wasted_;
  moving_average<4> advance_;
  std::uint64_t undone_ = 0;
  bool relaying_ = false;
};

}  // namespace lookback::detail
