#pragma once

#include <boost/random/exponential_distribution.hpp>
#include <boost/random/normal_distribution.hpp>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <utility>

#include "lookback/detail/support/fail.hpp"
#include "lookback/model/hash.hpp"

namespace lookback {

/// A counter-based stream of random numbers, and a standard bit generator.
///
/// For other distributions pass it to Boost.Random: those of `std::` differ between standard libraries.
class random_stream {
 public:
  using result_type = std::uint64_t;

  constexpr explicit random_stream(std::uint64_t key) : counter_{key} {}

  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return std::numeric_limits<result_type>::max(); }
  constexpr result_type operator()() { return mix(counter_ += detail::golden_gamma); }

  /// Uniform on [low, high).
  double uniform(double low = 0, double high = 1) {
    if (!(high - low >= 0 && high - low <= largest))
      detail::fail("uniform(", low, ", ", high, ") needs finite bounds, the lower one first");
    // The top 53 bits fill a double. Converting a signed integer takes one instruction.
    return low + (high - low) * (static_cast<double>(static_cast<std::int64_t>((*this)() >> 11)) * 0x1p-53);
  }

  /// Uniform on the integers 0 to count - 1.
  template <std::integral Count>
  Count below(Count count) {
    if (count <= 0) detail::fail("below(", count, ") has nothing to choose from: pass a positive count");
    // The high word of the product needs no division, and is biased by at most count / 2^64.
    return static_cast<Count>(__uint128_t{(*this)()} * static_cast<std::uint64_t>(count) >> 64);
  }

  /// True with the given probability.
  bool bernoulli(double probability) {
    if (!(probability >= -rounding && probability <= 1 + rounding))
      detail::fail("bernoulli(", probability, ") needs a probability from 0 to 1");
    return uniform() < probability;
  }

  /// Exponential with the given mean (not rate).
  [[gnu::flatten, gnu::always_inline]] double exponential(double mean = 1) {
    if (!(mean >= 0)) detail::fail("exponential(", mean, ") needs a mean of zero or more");
    return mean * boost::random::exponential_distribution<>{}(*this);
  }

  /// Normal with the given mean and standard deviation.
  double normal(double mean = 0, double deviation = 1) {
    if (!(std::abs(mean) <= largest && deviation >= 0 && deviation <= largest))
      detail::fail("normal(", mean, ", ", deviation,
                   ") needs a finite mean and a finite deviation of zero or more");
    return mean + deviation * boost::random::normal_distribution<>{}(*this);
  }

  /// Puts a random-access range in random order, the same one under every standard library.
  void shuffle(auto& range) {
    for (auto left = range.size(); left > 1; --left) std::swap(range[left - 1], range[below(left)]);
  }

 private:
  static constexpr double largest = std::numeric_limits<double>::max();
  static constexpr double rounding = 1e-6;  // a sum of probabilities may pass 1 by this much, even as floats

  std::uint64_t counter_;
};

}  // namespace lookback
