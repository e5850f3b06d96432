#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>

#include "lookback/detail/containers/lean_vector.hpp"
#include "lookback/detail/net/transport.hpp"
#include "lookback/detail/system/system_memory.hpp"
#include "lookback/transport/communicator.hpp"

// How ranks talk to each other, from the bottom up. A `transport` moves bytes, over MPI or over a simulated
// network. An `endpoint` is the private connection that each simulation and graph makes from one. The
// reductions, the detection of termination and the other collectives are built from an endpoint's sends and
// receives, so tests on the simulated network drive the same code that users run. At the top,
// `collective_guard` checks that all ranks make the same collective calls.
namespace lookback::detail {

/// What one rank has put on the network. Each part of a long message counts as a message.
struct traffic {
  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;
};

/// A rank's private end of a group's network. Messages may have any length: a part that fills the transport's
/// limit is followed by another, which may be empty.
class endpoint final : public wall_clock {
 public:
  /// Collective.
  [[gnu::noinline]] explicit endpoint(const communicator& group)
      : transport_{group.transport().duplicate()} {}
  endpoint(const endpoint&) = delete;
  endpoint& operator=(const endpoint&) = delete;

  [[gnu::noinline]] ~endpoint() {
    if (own_hook_ != nullptr) hooks_->erase_if([&](const progress_hook* each) { return each == own_hook_; });
  }

  int rank() const { return rank_; }
  int size() const { return size_; }
  bool alive() const { return transport_->alive(); }
  [[gnu::noinline]] duration now() const override { return transport_->now(); }
  bool delivers_at_once() const { return delivers_at_once_; }
  const traffic& sent() const { return sent_; }

  /// The bytes of memory that this rank may count on. Not collective.
  std::uint64_t memory_share() const {
    if (!memory_share_) memory_share_ = memory_per_rank(ranks_on_node_);
    return *memory_share_;
  }

  /// Has this rank call `hook` whenever it waits on another endpoint. An endpoint has at most one hook.
  void set_progress_hook(progress_hook& hook) {
    hooks_->emplace_back(&hook);
    own_hook_ = &hook;
  }

  /// Calls the hook of every other endpoint once, and returns whether any had something to do.
  bool serve_other_endpoints() {
    bool any = false;
    for (progress_hook* hook : *hooks_) any |= hook != own_hook_ && hook->serve_one();
    return any;
  }

  /// Says that the caller can do nothing until a message arrives. May return before one does.
  [[gnu::noinline]] void idle() {
    if (!serve_other_endpoints()) resting_ ? transport_->rest() : transport_->idle();
  }

  /// Says whether this rank is out of use, and so should sleep through long waits.
  void set_resting(bool resting) { resting_ = resting; }

  void abandon() { transport_->abandon(); }
  void worked(std::size_t events) { transport_->worked(events); }
  [[gnu::noinline]] void finish_sends(channel stream) { transport_->finish_sends(stream); }

  /// Copies the message and returns without waiting.
  [[gnu::noinline]] void send(int to, channel stream, byte_view message) {
    sent_.bytes += message.size();
    for (std::size_t limit = limits_.first;; limit = limits_.later) {
      transport_->send(to, stream, message.first(std::min(message.size(), limit)));
      ++sent_.messages;
      if (message.size() < limit) return;
      message = message.subspan(limit);
    }
  }

  /// If a message has arrived, puts it in `message` and returns its sender. Otherwise the next call for this
  /// channel must ask for the same `from`.
  [[gnu::noinline]] std::optional<int> receive(int from, channel stream, bytes& message) {
    message.clear();
    const auto sender = transport_->receive_first(from, stream, message);
    for (std::size_t full = limits_.first; sender && message.size() == full; full += limits_.later)
      transport_->receive_next(*sender, stream, message);
    return sender;
  }

  channel next_exchange_channel() {
    return ++exchanges_ % 2 == 0 ? channel::even_exchange : channel::odd_exchange;
  }

 private:
  std::unique_ptr<transport> transport_;
  int rank_ = transport_->rank();
  int size_ = transport_->size();
  part_limits limits_ = transport_->limits();
  bool delivers_at_once_ = transport_->delivers_at_once();
  std::uint32_t ranks_on_node_ = transport_->ranks_on_node();
  lean_vector<progress_hook*>* hooks_ = &transport_->progress_hooks();
  progress_hook* own_hook_ = nullptr;
  mutable std::optional<std::uint64_t> memory_share_;  // found when first needed, since that reads files
  bool resting_ = false;
  traffic sent_;
  std::uint64_t exchanges_ = 0;
};

}  // namespace lookback::detail
