#pragma once

#include <cstdint>

namespace lookback {
namespace detail {
/// 2^64 divided by the golden ratio: the step of SplitMix64's counter.
inline constexpr std::uint64_t golden_gamma = 0x9e3779b97f4a7c15;

/// For the hottest paths: one multiplication where `mix` takes two (after Wang Yi's wyrand).
constexpr std::uint64_t quick_mix(std::uint64_t word) {
  const __uint128_t product = __uint128_t{word} * (word ^ 0xe7037ed1a0b428db);
  return static_cast<std::uint64_t>(product >> 64 ^ product);
}
}  // namespace detail

/// Scrambles a word: one step of SplitMix64 (Steele, Lea and Flood, OOPSLA 2014).
constexpr std::uint64_t mix(std::uint64_t word) {
  word += detail::golden_gamma;
  word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9;
  word = (word ^ word >> 27) * 0x94d049bb133111eb;
  return word ^ word >> 31;
}

/// Folds a word into a hash. The order of the words matters.
constexpr std::uint64_t mix(std::uint64_t hash, std::uint64_t word) {
  return mix(hash + word * 0xd1342543de82ef95);
}

}  // namespace lookback
