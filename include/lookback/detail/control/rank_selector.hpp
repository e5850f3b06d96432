#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <utility>

namespace lookback::detail {

/// Decides when to move processes, and over how many ranks to spread them. All its figures are shared, so all
/// ranks decide alike, and its times are in seconds.
///
/// A move is made once what it would have gained so far has paid for it, as in the ski-rental problem.
/// Whether fewer or more ranks are faster can only be guessed, so such a move is a trial, and is taken back
/// if it loses.
class rank_selector {
 public:
  /// A stretch of the run.
  struct sample {
    double seconds;
    double events;
    double advance;  ///< of simulated time
    double busy;     ///< the time of all ranks in handlers whose work has stood
    double busiest;  ///< the same for the rank with most
    double bytes;    ///< of all that can move
  };

  /// No stretch is shorter, or its rate would be noise.
  static constexpr double shortest_sample = 1e-3;

  /// If some processes cannot move, all ranks stay in use.
  rank_selector(int ranks, bool may_use_fewer)
      : most_{ranks}, least_{may_use_fewer ? 1 : ranks}, width_{ranks} {}

  int width() const { return width_; }

  /// How long the next stretch should be: short after a change, so that a bad one is soon found.
  double slice() const { return std::clamp(settled_for_ / 3, shortest_sample, width_ > 1 ? 0.016 : 0.05); }

  /// Returns a number of ranks if the load is now to be spread evenly over so many. `moved` or `refused` must
  /// then follow.
  std::optional<int> observe(const sample& last) {
    bytes_ = last.bytes;
    settled_for_ += last.seconds;
    rates_[samples_++ % rates_.size()] = last.events / last.seconds;
    if (trial_) return judge_trial();
    save_up(last);
    // The price allows for the way back, which is the less likely the less the ranks get done.
    const bool narrow = width_ > least_ &&
                        narrowing_.due(cost_of(narrower(last)) * std::min(2.0, 2 * last.busy / last.seconds));
    // An uneven load also makes ranks wait, so that is mended first, unless doing so has not helped.
    if (width_ > 1 && samples_ > 1 && evening_.due(cost_of(width_)) && !(narrow && evened_ >= 2))
      return width_;
    if (samples_ < samples_to_judge) return std::nullopt;
    if (narrow) return begin_trial(narrower(last));
    if (width_ < most_ && widening_.due(2 * cost_of(wider()))) return begin_trial(wider());
    return std::nullopt;
  }

  void moved(int width, double took) {
    slowness_ = std::clamp(slowness_ * took / cost_of(width), slowness_ / 2, slowness_ * 2);
    if (trial_) trial_->lost += 2 * took;
    evened_ = width == width_ ? evened_ + 1 : 0;
    if (width == width_) narrowing_.saved /= 2;
    width_ = width;
    settled_for_ = 0;
    samples_ = 0;
    rates_ = {};
    usual_.rate = 0;
    evening_ = {};
  }

  /// The move would have changed nothing, or not have fitted in memory.
  void refused(int width) {
    budget& of = width < width_ ? narrowing_ : width > width_ ? widening_ : evening_;
    of = {0, 2 * std::max(of.price, cost_of(width))};
    trial_.reset();
  }

 private:
  /// What waiting has lost so far, and how much must have been lost before a move, if that is more than its
  /// cost.
  struct budget {
    double saved = 0;
    double price = 0;
    double losing_rate = 0;  // after such a move, if that has lost the last trial

    bool due(double cost) const { return saved >= std::max(price, cost); }
  };

  /// Each is 0 until it is known.
  struct character {
    double rate = 0;
    double density = 0;  // events in a unit of simulated time
  };

  struct trial {
    int from;
    double rate_to_beat;
    double lost = 0;
  };

  /// Both protocols have been tried by then, and the caches are warm.
  static constexpr std::size_t samples_to_judge = 4;
  /// Trials with no reason to expect a gain may lose this share of the time.
  static constexpr double share_for_trials = 0.01;
  /// Less still, if fewer ranks are expected to lose this much.
  static constexpr double plain_loss = 0.1;
  /// A rank that works alone needs about this much of the time that handlers take among several.
  static constexpr double cost_alone = 0.65;
  /// Smaller differences are taken for noise.
  static constexpr double clearly_faster = 1.05;
  static constexpr double tolerated_imbalance = 1.08;
  static constexpr double changed_model = 2;

  /// Noise only ever slows a run, so the best recent rate is the most telling.
  double rate() const { return std::ranges::max(rates_); }

  int narrower(const sample& last) const { return last.busy < 2 * last.seconds ? 1 : width_ / 2; }
  int wider() const { return std::min(most_, 2 * width_); }

  /// A first guess, which `slowness_` corrects.
  double cost_of(int width) const {
    constexpr double fixed = 2e-4, per_byte = 2e-9;
    return slowness_ * (fixed + per_byte * bytes_ / std::min(width, width_) / (width == width_ ? 4 : 2));
  }

  /// A run may slow down as its states or its snapshots grow, so that the winner of a trial would now lose.
  double regret(const budget& move) const {
    return samples_ >= rates_.size() && move.losing_rate > 0 ? 1 - rate() / move.losing_rate : 0;
  }

  void save_up(const sample& last) {
    const double speedup = last.busy / last.seconds;
    const double gain = narrower(last) == 1 ? 1 - cost_alone * speedup : 0.5 - speedup / width_;
    const double share = gain < -plain_loss ? share_for_trials / 4 : share_for_trials;
    narrowing_.saved += last.seconds * std::max({share, gain / doubt_, regret(narrowing_)});
    widening_.saved += last.seconds * std::max(share_for_trials, regret(widening_));
    evening_.saved = std::max(0.0, evening_.saved + last.busiest - tolerated_imbalance * last.busy / width_);
    look_for_change(
        {samples_ >= rates_.size() ? rate() : 0, last.advance > 0 ? last.events / last.advance : 0});
  }

  /// If events have become much costlier or denser, or the opposite, earlier trials say little.
  void look_for_change(const character& now) {
    const auto changes = [&](double& usual, double latest) {
      const bool differs =
          usual > 0 && latest > 0 && std::max(usual, latest) > least_change_ * std::min(usual, latest);
      if (differs || usual == 0) usual = latest;
      return differs;
    };
    const bool other_rate = changes(usual_.rate, now.rate);
    if (!changes(usual_.density, now.density) && !other_rate) return;
    widening_ = {std::max(widening_.saved, widening_.price), 0};
    narrowing_.price = 0;
    doubt_ = 1;
    least_change_ *= 2;  // until a trial is won, so that a model with bursts does not keep setting them off
  }

  int begin_trial(int width) {
    trial_ = trial{width_, rate()};
    return width;
  }

  std::optional<int> judge_trial() {
    const bool won = rate() > clearly_faster * trial_->rate_to_beat;
    const bool hopeless = samples_ > 1 && 3 * rate() < trial_->rate_to_beat;
    if (!won && !hopeless && samples_ < samples_to_judge) return std::nullopt;
    const trial ended = *std::exchange(trial_, std::nullopt);
    const double slower = std::min(rate(), ended.rate_to_beat), faster = std::max(rate(), ended.rate_to_beat);
    const double price =
        ended.lost + samples_to_judge * shortest_sample * (faster > 0 ? 1 - slower / faster : 1);
    const bool narrow_is_better = (width_ < ended.from) == won;
    const double losing_rate = won ? ended.rate_to_beat : rate();
    (narrow_is_better ? widening_ : narrowing_) = budget{0, price, losing_rate};
    // A step that has paid is soon followed by another in the same direction.
    if (won) (narrow_is_better ? narrowing_ : widening_) = {price, 0};
    if (!narrow_is_better) doubt_ *= 4;
    if (won) least_change_ = changed_model;
    return won ? std::nullopt : std::optional{ended.from};
  }

  int most_;
  int least_;
  int width_;
  double bytes_ = 0;
  double slowness_ = 1;

  // Since the last move.
  double settled_for_ = 0;
  std::size_t samples_ = 0;
  std::array<double, 3> rates_{};

  budget narrowing_;
  budget widening_;
  budget evening_;
  double doubt_ = 1;  // about the guess that fewer ranks would gain
  int evened_ = 0;    // moves in a row that have kept the width
  character usual_;
  double least_change_ = changed_model;
  std::optional<trial> trial_;
};

}  // namespace lookback::detail
