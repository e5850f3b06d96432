#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <tuple>
#include <type_traits>

#include "lookback/model/hash.hpp"
#include "lookback/model/key.hpp"
#include "lookback/model/process_id.hpp"

namespace lookback::detail {

/// Stands in for a member that a model does not need. Distinct tags let several share an address.
template <int Tag>
struct unused {};
template <bool Needed, class T, int Tag = 0>
using only_if = std::conditional_t<Needed, T, unused<Tag>>;

/// An event or an anti-message, as queues, logs and batches hold it. Always trivially copyable.
template <time_type Time, std::size_t PayloadBytes, bool Windowed>
struct basic_event {
  using key_type = detail::key<Time>;
  static constexpr bool windowed = Windowed;

  Time time;
  std::uint64_t order;  ///< the last word of the key
  std::uint64_t id;     ///< a hash of the ancestry, which keys the random numbers and enters the digest
  tiebreak tie;
  std::uint32_t target;  ///< the receiver's index within its type; on its own rank's queue, its slot
  std::uint64_t serial;  ///< its place in the sending rank's log, since a re-executed sender repeats its ids
  process_id sender;
  std::uint8_t process_type;
  std::uint8_t event_type;
  bool anti;
  [[no_unique_address]] only_if<Windowed, Time> lookback;
  alignas(8) std::array<char, PayloadBytes> payload;

  key_type key() const { return {time, tie, order}; }

  /// The virtual look-back time that the engine goes by: never later than `time`.
  Time vlt() const {
    if constexpr (Windowed) {
      return lookback;
    } else {
      return time;
    }
  }

  /// The VLT as a key. An event exactly at an earlier VLT counts as a dependency.
  [[gnu::always_inline]] key_type vlt_key() const {
    return Windowed && vlt() < time ? key_type::after(vlt()) : key();
  }

  /// Whether this event had to be handled after one with the given key.
  bool depends_on(const key_type& other) const { return other.time <= vlt() && other < vlt_key(); }

  /// Whether the two are one send, as an event and its anti-message are.
  bool same_send(const basic_event& other) const { return serial == other.serial && id == other.id; }

  // The order of selection is by VLT and then by key. An anti-message comes directly before its event.
  // `coordinate` gives the leading fields of that order as words, for sorting by distribution.
  static constexpr int coordinates = Windowed ? 4 : 3;

  [[gnu::always_inline]] std::uint64_t coordinate(int level = 0) const {
    if (level == 0) return Windowed ? ordered_bits(vlt()) : magnitude_bits(time);
    if (level == coordinates - 1) return order;
    return level == coordinates - 2 ? tie.word() : magnitude_bits(time);
  }

  bool operator<(const basic_event& other) const {
    return std::tuple{vlt(), time, tie, order, serial, !anti} <
           std::tuple{other.vlt(), other.time, other.tie, other.order, other.serial, !other.anti};
  }
};

template <class Model>
using event = basic_event<typename Model::time, Model::payload_bytes, Model::windowed>;

/// The word from which all of an event's hashes derive: its identity, and in parallel its random numbers.
template <time_type Time>
[[gnu::always_inline]] inline std::uint64_t event_seed(std::uint64_t id, Time time, process_id process) {
  const auto bits = std::bit_cast<std::conditional_t<sizeof(Time) == 8, std::uint64_t, std::uint32_t>>(time);
  return id + static_cast<std::uint64_t>(process) * 0xaf251af3b0f025b5 + bits * 0xd1342543de82ef95;
}

/// The hash that stands for an event in the digest, and from which the ids of its sends count up.
template <time_type Time>
[[gnu::always_inline]] inline std::uint64_t event_hash(std::uint64_t id, Time time, process_id process) {
  return mix(event_seed(id, time, process));
}

}  // namespace lookback::detail
