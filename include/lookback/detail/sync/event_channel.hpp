#pragma once

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstdint>
#include <map>

#include "lookback/detail/net/collectives.hpp"
#include "lookback/detail/runtime/event_batcher.hpp"
#include "lookback/detail/support/first_error.hpp"

namespace lookback::detail {

/// Carries batches of events between ranks, and counts those in flight (after Mattern, 1993).
///
/// A rank's contributions to the rounds cut its time into epochs, and each batch bears its sender's epoch.
/// Summed over all ranks, batches sent less batches received is zero for the earlier epochs once all of those
/// have arrived.
///
/// While events are *relayed*, batches are not sent but held, and travel as the cargo of the next round's
/// reduction. They need no count then, since they have all arrived when that round ends.
class event_channel final : public batch_carrier {
 public:
  using batch_consumer = function_ref<void(reader&)>;

  explicit event_channel(endpoint& network) : network_{&network} {}

  bytes& begin_batch() override {
    outgoing_.clear();
    if (!relays()) writer{outgoing_}.write(epoch_);
    return outgoing_;
  }

  void send_batch(int rank) override {
    if (relays()) return writer{held_[rank]}.write_sized(outgoing_);
    sends_timed_ < sends_to_time ? send_timed(rank) : network_->send(rank, channel::data, outgoing_);
    ++unreceived_.present;
  }

  /// Passes on every batch that has arrived, and returns whether there were any.
  [[gnu::noinline]] bool receive(batch_consumer accept) {
    bool any = false;
    while (network_->size() > 1 && network_->receive(any_rank, channel::data, incoming_)) {
      any = true;
      reader in{incoming_};
      const auto epoch = in.read<std::uint64_t>();
      --(epoch < epoch_ ? unreceived_.earlier : epoch == epoch_ ? unreceived_.present : unreceived_.next);
      accept(in);
    }
    return any;
  }

  /// Ends the epoch, and returns this rank's count for the epochs before it.
  std::int64_t end_epoch() {
    const std::int64_t earlier = unreceived_.earlier;
    unreceived_ = {earlier + unreceived_.present, unreceived_.next, 0};
    if (++epoch_ % epochs_remembered == 0) earlier_destinations_ = std::exchange(destinations_, 0);
    return earlier;
  }

  /// Collective: returns once every batch has arrived. If `accept` throws, the others still do, and then
  /// every rank throws.
  [[gnu::noinline]] void drain(batch_consumer accept) {
    first_error fault;
    const auto receive_all = [&] {
      while (!fault.attempt([&] { receive(accept); })) {
      }
    };
    await_arrivals(*network_, channel::data, receive_all,
                   [&] { return unreceived_.earlier + unreceived_.present + unreceived_.next; });
    raise_any(*network_, fault.message());
  }

  /// On all ranks, while nothing is in flight, since two routes would mix up a pair's order. With no grid,
  /// batches go straight to their ranks.
  void relay_over(const rank_grid* grid) { grid_ = grid; }

  /// Moves the batches that are held for a hop to the end of a message, each with its size.
  void take_held(int hop, bytes& message) {
    bytes& batches = held_[hop];
    append_bytes(message, batches);
    batches.clear();
  }

  /// Whether this rank's events had better be relayed: because they go to very many ranks, or because each
  /// message takes long and a round goes to all ranks anyway.
  bool wants_relaying(int ranks) const {
    return std::popcount(destinations_ | earlier_destinations_) > most_destinations ||
           (ranks > 1 && ranks <= rank_grid::base && sends_timed_ == sends_to_time &&
            quickest_send_ > slow_send);
  }

  /// Whether all that was sent before a round's contributions can be received once that round has ended.
  bool arrive_within_round() const { return relays() || network_->delivers_at_once(); }

  /// On all ranks, while nothing is in flight: begins the counts again, since other ranks will take part in
  /// rounds.
  void restart() {
    epoch_ = 0;
    unreceived_ = {};
    destinations_ = earlier_destinations_ = 0;
  }

  std::size_t buffer_bytes() const { return incoming_.size() + outgoing_.size(); }

 private:
  /// More than the neighbours of a rank in a model with three dimensions.
  static constexpr int most_destinations = 32;
  static constexpr std::uint64_t epochs_remembered = 64;
  /// Several times what a send takes without a system call, and well below what one over TCP does.
  static constexpr duration slow_send = std::chrono::microseconds{2};
  /// The quickest of these counts, since the first sends are slow on any network.
  static constexpr int sends_to_time = 64;

  [[gnu::noinline]] void send_timed(int rank) {
    const duration began = network_->now();
    network_->send(rank, channel::data, outgoing_);
    quickest_send_ = std::min(quickest_send_, network_->now() - began);
    ++sends_timed_;
  }

  /// Batches sent less batches received. Another rank may be one epoch ahead.
  struct by_epoch {
    std::int64_t earlier = 0;
    std::int64_t present = 0;
    std::int64_t next = 0;
  };

  endpoint* network_;
  bytes outgoing_;
  bytes incoming_;
  std::map<int, bytes> held_;  // by hop
  std::uint64_t epoch_ = 0;
  by_epoch unreceived_;
  std::uint64_t earlier_destinations_ = 0;
  int sends_timed_ = 0;
  duration quickest_send_ = duration::max();
};

}  // namespace lookback::detail
