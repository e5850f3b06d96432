#pragma once

#include <array>
#include <cmath>
#include <lookback/model/random.hpp>
#include <utility>

/// Distributions that are hard on calendar queues. All have a mean near 1.
enum class delay_kind { exponential, constant, bimodal, heavy_tailed, bursts, outlier, shifting };

inline constexpr std::array<std::pair<const char*, delay_kind>, 7> delay_names{
    {{"exponential", delay_kind::exponential},
     {"constant", delay_kind::constant},
     {"bimodal", delay_kind::bimodal},
     {"heavy-tailed", delay_kind::heavy_tailed},
     {"bursts", delay_kind::bursts},
     {"outlier", delay_kind::outlier},
     {"shifting", delay_kind::shifting}}};

inline double draw_delay(delay_kind kind, double now, lookback::random_stream& random) {
  const double exponential = random.exponential();
  switch (kind) {
    case delay_kind::exponential: return exponential;
    case delay_kind::constant: return 1;
    case delay_kind::bimodal: return exponential * (random.bernoulli(0.9) ? 0.01 : 10);
    case delay_kind::heavy_tailed:
      return 0.5 / std::sqrt(1 - random.uniform());  // Pareto, of infinite variance
    case delay_kind::bursts: return std::floor(now + 1.5) - now + 1e-4 * exponential;
    case delay_kind::outlier: return now == 0 && random.bernoulli(0.001) ? 1e15 : exponential;
    case delay_kind::shifting: {
      // All events gather at each multiple of 16, where time then passes a million times more finely.
      const double phase = now - 16 * std::floor(now / 16);
      return phase < 16e-6 ? 1e-6 * exponential : std::min(exponential, 16 - phase + 1e-6 * exponential);
    }
  }
  return 0;
}
