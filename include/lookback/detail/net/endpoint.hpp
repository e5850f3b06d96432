#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "lookback/detail/system/system_memory.hpp"
#include "lookback/transport/communicator.hpp"

namespace lookback::detail {

/// What one rank has put on the network.
struct traffic {
  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;
};

/// A rank's private end of a group's network. Messages may have any length: one that fills the transport's
/// limit is continued by the next.
class endpoint final : public wall_clock {
 public:
  explicit endpoint(const communicator& group) : transport_{group.transport().duplicate()} {}
  endpoint(const endpoint&) = delete;
  endpoint& operator=(const endpoint&) = delete;

  ~endpoint() {
    std::erase_if(transport_->duties(), [&](const duty& each) { return is_own(each); });
  }

  int rank() const { return rank_; }
  int size() const { return size_; }
  bool alive() const { return transport_->alive(); }
  duration now() const override { return transport_->now(); }
  const traffic& sent() const { return sent_; }

  /// The bytes of memory that this rank may count on. Not collective.
  std::uint64_t memory_share() const {
    if (!memory_share_) memory_share_ = memory_per_rank(ranks_on_node_);
    return *memory_share_;
  }

  /// Has this rank call `serve_one` whenever it waits on another endpoint.
  void serve_from_elsewhere(std::function<bool()> serve_one) {
    transport_->duties().push_back({transport_.get(), std::move(serve_one)});
  }

  /// Serves one request of each other endpoint that has any, and returns whether there was one.
  bool serve_elsewhere() {
    bool any = false;
    for (const duty& each : transport_->duties()) any |= !is_own(each) && each.serve_one();
    return any;
  }

  /// Waiting for the rest of a message may have slept through the arrival of another, so then this returns.
  void idle() {
    const bool woke = std::exchange(slept_, false);
    if (!serve_elsewhere() && !woke) transport_->idle();
  }

  void abandon() { transport_->abandon(); }
  void worked(std::size_t events) { transport_->worked(events); }
  void finish_sends(channel stream) { transport_->finish_sends(stream); }

  void send(int to, channel stream, byte_view message) {
    sent_.bytes += message.size();
    for (bool more = true; more; ++sent_.messages) {
      const std::size_t length = std::min(message.size(), limit_);
      transport_->send(to, stream, message.first(length));
      message = message.subspan(length);
      more = length == limit_;
    }
  }

  /// If a message has arrived, puts it in `message` and returns its sender.
  std::optional<int> receive(int from, channel stream, bytes& message) {
    message.clear();
    const auto sender = transport_->receive(from, stream, message);
    for (std::size_t parts = 1; sender && message.size() == parts * limit_; ++parts) {
      for (; !transport_->receive(*sender, stream, message); slept_ = true) transport_->idle();
    }
    return sender;
  }

  channel next_exchange_channel() {
    return ++exchanges_ % 2 == 0 ? channel::even_exchange : channel::odd_exchange;
  }

 private:
  bool is_own(const duty& owed) const { return owed.arrives_on == transport_.get(); }

  std::unique_ptr<transport> transport_;
  int rank_ = transport_->rank();
  int size_ = transport_->size();
  std::size_t limit_ = transport_->message_limit();
  std::uint32_t ranks_on_node_ = transport_->ranks_on_node();
  mutable std::optional<std::uint64_t> memory_share_;  // found when first needed, since that reads files
  traffic sent_;
  bool slept_ = false;
  std::uint64_t exchanges_ = 0;
};

}  // namespace lookback::detail
