#pragma once

#include <cmath>
#include <cstdint>
#include <lookback/model/hash.hpp>

/// PHOLD's draws from a 128-bit multiplicative generator that is kept in each process's state. Any engine
/// that runs this commits the same number of events.
class lehmer {
 public:
  explicit lehmer(std::uint64_t process)
      : state_{__uint128_t{lookback::mix(process)} << 64 | lookback::mix(~process) | 1} {}

  double delay(double lookahead) { return lookahead - (1 - lookahead) * std::log(1 - next()); }

  std::uint64_t destination(std::uint64_t self, std::uint64_t processes, double remote) {
    return next() <= remote ? static_cast<std::uint64_t>(next() * static_cast<double>(processes)) : self;
  }

 private:
  double next() {
    state_ *= __uint128_t{0x0fc94e3bf4e9ab32} << 64 | 0x866458cd56f5e605;
    return static_cast<double>(static_cast<std::uint64_t>(state_ >> 75)) * 0x1p-53;
  }

  __uint128_t state_;
};
