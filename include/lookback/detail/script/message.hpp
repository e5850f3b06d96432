#pragma once

#include <array>
#include <cstdint>

#include "lookback/detail/event/event.hpp"
#include "lookback/detail/script/wait.hpp"

namespace lookback::detail {

/// A sender and a type of event, in one word so that a search compares once. A receive's may be from
/// `anyone`.
class link_id {
 public:
  static constexpr process_id anyone{0xffffffff};  // no process has this id

  link_id() = default;
  constexpr link_id(process_id sender, std::size_t event_type)
      : word_{std::uint64_t{event_type} << 32 | static_cast<std::uint32_t>(sender)} {}

  /// Accepts nothing.
  static constexpr link_id none() { return {{}, 0xff}; }

  process_id sender() const { return static_cast<process_id>(word_); }
  std::size_t event_type() const { return word_ >> 32; }
  std::uint64_t word() const { return word_; }

  bool named() const { return sender() != anyone; }
  link_id from_anyone() const { return {anyone, event_type()}; }
  bool accepts(link_id arrived) const { return arrived == *this || arrived.from_anyone() == *this; }

  bool operator==(const link_id&) const = default;

 private:
  std::uint64_t word_;
};

/// An event in a mailbox. It lies there from when it reaches the rank, which may be long before its time.
template <class Model>
struct mailbox_entry {
  using time_point = typename Model::time;

  time_point time;
  std::uint64_t order;
  link_id link;
  tiebreak tie;
  /// It was sent by an event without a window, and so came in the order of sending.
  [[no_unique_address]] only_if<Model::windowed, bool> on_link;
  alignas(8) std::array<char, Model::payload_bytes> payload;

  detail::key<time_point> key() const { return {time, tie, order}; }
};

/// A wait for a message.
template <class Model>
class message_wait : public wait {
 public:
  /// What it takes. Once it has, the sender is that of the message.
  link_id link;
  alignas(8) std::array<char, Model::payload_bytes> payload;

  void take(const mailbox_entry<Model>& found) {
    link = found.link;
    payload = found.payload;
  }

  static message_wait& of(const waiter& receiver) { return static_cast<message_wait&>(*receiver.what); }

 protected:
  explicit message_wait(link_id wanted) : link{wanted} {}
  message_wait(const message_wait& other) : wait{other}, link{other.link} {}
  ~message_wait() = default;
};

}  // namespace lookback::detail
