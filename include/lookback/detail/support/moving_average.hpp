#pragma once

namespace lookback::detail {

/// An exponential moving average, in which a new sample has the weight 1 / `Span`. It begins at zero.
template <int Span>
class moving_average {
 public:
  double value() const { return value_; }

  void add(double sample) { value_ += (sample - value_) / Span; }

  /// As `add`, but the first sample that is not zero counts in full.
  void add_or_begin(double sample) { value_ == 0 ? void(value_ = sample) : add(sample); }

 private:
  double value_ = 0;
};

}  // namespace lookback::detail
