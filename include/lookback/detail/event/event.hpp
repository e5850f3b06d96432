#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <type_traits>

#include "lookback/model/hash.hpp"
#include "lookback/model/key.hpp"
#include "lookback/model/process_id.hpp"

// The event as the engine holds it. Queues, logs and batches between ranks all keep this one record, by
// value, and copy it as bytes. The rest of this folder is what lies between it and a model: the model's own
// values (payloads.hpp), finding and calling a handler (dispatch.hpp, invoke.hpp), and what a handler leaves
// behind (effects.hpp).

namespace lookback::detail {

/// Stands in for a member that a model does not need. Distinct tags let several share an address.
template <int Tag>
struct unused {};

template <bool Needed, class T, int Tag = 0>
using only_if = std::conditional_t<Needed, T, unused<Tag>>;

enum class event_status : std::uint8_t {
  anti_message,  ///< cancels the event of the same send, and sorts directly before it
  ordinary,
  deferred,  ///< an ordinary event that is queued without its window (see `pending_set::too_wide`)
  undone,    ///< only in the history
};

template <time_type Time, std::size_t PayloadBytes, bool Windowed>
struct basic_event {
  using key_type = detail::key<Time>;

  static constexpr bool windowed = Windowed;

  Time time;
  std::uint64_t order;  ///< the last word of the key
  std::uint64_t id;     ///< a hash of the ancestry, which keys the random numbers and enters the digest
  tiebreak tie;
  std::uint32_t receiver;  ///< see `receiver_index` and `receiver_slot`
  /// Tells a send from its repetition after a rollback, which has the same id. It is the send's place in its
  /// rank's log; for a wake-up, a count of the wake-ups queued on the rank.
  std::uint64_t serial;
  process_id sender;
  std::uint8_t process_type;
  std::uint8_t event_type;
  event_status status;
  [[no_unique_address]] only_if<Windowed, Time> lookback;
  alignas(8) std::array<char, PayloadBytes> payload;

  /// Until the event is queued: the receiver's index among all processes of its type.
  std::uint32_t receiver_index() const { return receiver; }

  /// Once it is queued: the receiver's place among its own rank's processes of that type.
  std::uint32_t receiver_slot() const { return receiver; }

  bool is_anti() const { return status == event_status::anti_message; }

  key_type key() const { return {time, tie, order}; }

  /// The virtual look-back time (VLT) that the engine goes by. It is never later than `time`.
  Time vlt() const {
    if constexpr (Windowed) {
      return lookback;
    } else {
      return time;
    }
  }

  /// Whether the engine may handle this event before earlier ones.
  bool has_window() const { return Windowed && vlt() < time; }

  /// The VLT as a key. With a window it lies after all events of that time, since they count as dependencies.
  key_type vlt_key() const { return has_window() ? key_type::after(vlt()) : key(); }

  /// Whether this event had to be handled after one with the given key.
  bool depends_on(const key_type& other) const { return other.time <= vlt() && other < vlt_key(); }

  /// Whether the two are one send, as an event and its anti-message are.
  bool same_send(const basic_event& other) const { return serial == other.serial && id == other.id; }

  /// Events are taken by VLT, and then by key.
  bool operator<(const basic_event& other) const {
    if (vlt() != other.vlt()) return vlt() < other.vlt();
    if (time != other.time) return time < other.time;
    if (tie != other.tie) return tie < other.tie;
    if (order != other.order) return order < other.order;
    return serial != other.serial ? serial < other.serial : status < other.status;
  }

  /// The leading fields of that order as words, by which the queue distributes events into buckets.
  static constexpr int coordinates = Windowed ? 4 : 3;

  std::uint64_t coordinate(int level = 0) const {
    if (level == 0) return Windowed ? ordered_bits(vlt()) : magnitude_bits(time);
    if (level == coordinates - 1) return order;
    return level == coordinates - 2 ? tie.word() : magnitude_bits(time);
  }
};

template <class Model>
using event = basic_event<typename Model::time, Model::payload_bytes, Model::windowed>;

/// The seed of an event's random numbers. The factors are arbitrary odd numbers; every digest depends on
/// them.
template <time_type Time>
std::uint64_t event_seed(std::uint64_t id, Time time, process_id process) {
  return id + static_cast<std::uint64_t>(process) * 0xaf251af3b0f025b5 + bits_of(time) * 0xd1342543de82ef95;
}

/// The hash that stands for an event in the digest, and from which the ids of its sends count up.
template <time_type Time>
std::uint64_t event_hash(std::uint64_t id, Time time, process_id process) {
  return mix(event_seed(id, time, process));
}

}  // namespace lookback::detail
