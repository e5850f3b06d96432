#pragma once

#include <array>
#include <cstdint>

#include "lookback/detail/event/event.hpp"
#include "lookback/detail/script/wait.hpp"

namespace lookback::detail {

/// An event in a mailbox. It lies there from when it reaches the rank, which may be long before its time.
template <class Model>
struct message : list_node {
  using time_point = typename Model::time;

  time_point time;
  std::uint64_t order;
  tiebreak tie;
  process_id sender;
  std::uint32_t place;  ///< in a heap
  std::uint8_t event_type;
  /// It was sent by an event without a window, and so came in the order of sending.
  bool on_link;
  alignas(8) std::array<char, Model::payload_bytes> payload;

  detail::key<time_point> key() const { return {time, tie, order}; }
};

/// Which messages a receive takes.
struct message_filter {
  enum class from : std::uint8_t {
    anyone,
    ordered_sender,    ///< all that it sends is `on_link`
    unordered_sender,  ///< it may have events with windows
  };

  process_id sender{};
  std::uint8_t event_type = 0;
  from source = from::anyone;

  bool named() const { return source != from::anyone; }
  bool accepts(const auto& arrived) const {
    return arrived.event_type == event_type && (arrived.sender == sender || !named());
  }
};

/// A wait for a message.
template <class Model>
class message_wait : public wait {
 public:
  message_filter filter;
  message<Model>* taken = nullptr;

  static message_wait& of(const waiter& receiver) { return static_cast<message_wait&>(*receiver.what); }

 protected:
  explicit message_wait(const message_filter& wanted) : filter{wanted} {}
  message_wait(const message_wait&) = default;
  ~message_wait() = default;
};

/// A receive, and the message that it would take.
template <class Model>
struct match {
  waiter* receiver = nullptr;
  message<Model>* found = nullptr;
};

}  // namespace lookback::detail
