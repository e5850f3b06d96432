#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "lookback/model/time.hpp"

namespace lookback::detail {

/// Decides how far a rank runs ahead. Its one knob is the quota of events per round: a larger quota spreads
/// the cost of a round over more events, and a smaller one keeps ranks close, so that less is undone.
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
  std::size_t batch() const { return std::clamp<std::size_t>(quota() / 2, 1, largest_batch); }

  void adapt(const observation& round) {
    overhead_ += (round.overhead_ns - overhead_) / 8;
    wasted_ += (round.wasted_ns - wasted_) / 8;
    const double wanted = quota_ * (wasted_ * 4 <= overhead_ ? 1.125 : wasted_ <= overhead_ ? 1.03 : 0.95);
    const double most = std::min(round.affordable_events, longest_round_ns / std::max(round.event_ns, 1.0));
    quota_ = std::max(1.0, std::min(wanted, most));
  }

  void gvt_advanced(double by) {
    if (std::isfinite(by)) advance_ += (std::max(by, 0.0) - advance_) / 4;
  }

  /// How far past GVT a rank that keeps pace with the others is. GVT lags about three rounds.
  template <time_type Time>
  Time span() const {
    const double wanted = std::integral<Time> ? std::ceil(4 * advance_) : 4 * advance_;
    return wanted < static_cast<double>(forever<Time>) ? static_cast<Time>(wanted) : forever<Time>;
  }

  /// Undone events are a debt, which committed ones pay off.
  void owe(std::uint64_t undone) { debt_ += undone; }
  void repay(std::uint64_t committed) { debt_ -= std::min(debt_, committed); }

  /// Speculation is bounded by count as well as by time. Otherwise a chain of zero-delay events could outrun
  /// its own anti-messages for ever.
  bool may_speculate(std::size_t uncommitted) const {
    return uncommitted + debt_ < rounds_in_history * quota();
  }

 private:
  static constexpr std::size_t largest_batch = 512;
  static constexpr std::size_t rounds_in_history = 6;
  static constexpr double longest_round_ns = 2e6;

  double quota_ = 16;
  double overhead_ = 0;
  double wasted_ = 0;
  double advance_ = 0;
  std::uint64_t debt_ = 0;
};

}  // namespace lookback::detail
