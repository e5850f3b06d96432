#pragma once

#include <array>
#include <cstdint>

#include "lookback/detail/net/collectives.hpp"
#include "lookback/detail/runtime/event_batcher.hpp"
#include "lookback/detail/support/first_error.hpp"

namespace lookback::detail {

/// Carries batches of events between ranks, and counts those in flight (after Mattern, 1993).
///
/// A rank's contributions to the rounds cut its time into epochs, and each batch bears its sender's epoch.
/// Summed over all ranks, batches sent less batches received is zero for the earlier epochs once all of those
/// have arrived.
class event_channel final : public batch_carrier {
 public:
  using batch_consumer = function_ref<void(reader&)>;

  explicit event_channel(endpoint& network) : network_{&network} {}

  bytes& begin_batch() override {
    outgoing_.clear();
    writer{outgoing_}.write(epoch_);
    return outgoing_;
  }

  void send_batch(int rank) override {
    network_->send(rank, channel::data, outgoing_);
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
    ++epoch_;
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

  /// On all ranks, while nothing is in flight: begins the counts again, since other ranks will take part in
  /// rounds.
  void restart() {
    epoch_ = 0;
    unreceived_ = {};
  }

  std::size_t buffer_bytes() const { return incoming_.size() + outgoing_.size(); }

 private:
  /// Batches sent less batches received. Another rank may be one epoch ahead.
  struct by_epoch {
    std::int64_t earlier = 0;
    std::int64_t present = 0;
    std::int64_t next = 0;
  };

  endpoint* network_;
  bytes outgoing_;
  bytes incoming_;
  std::uint64_t epoch_ = 0;
  by_epoch unreceived_;
};

}  // namespace lookback::detail
