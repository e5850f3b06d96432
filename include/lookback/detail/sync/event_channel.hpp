#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <utility>
#include <vector>

#include "lookback/detail/event/payloads.hpp"
#include "lookback/detail/net/endpoint.hpp"
#include "lookback/detail/support/index_map.hpp"

namespace lookback::detail {

/// Carries events between ranks in batches, and accounts for those in flight (after Mattern, 1993).
///
/// A rank's contributions to GVT cut its time into epochs. A batch is its sender's epoch and its number of
/// events, the events as raw bytes, and then their boxed payloads.
template <class Model>
class mailroom {
  using key_type = key<typename Model::time>;

 public:
  /// What a rank knows, at a cut, about events that may be in flight.
  struct account {
    key_type least_sent;      ///< in the epoch that ends
    std::int64_t unreceived;  ///< batches of earlier epochs; this sums to zero once all have arrived
  };

  mailroom(endpoint& network, payloads<Model>& values) : network_{&network}, values_{&values} {}

  /// Takes over the event's reference to its payload.
  [[gnu::always_inline]] void post(int rank, const event<Model>& outgoing) {
    if (outgoing.time <= least_sent_.time) least_sent_ = std::min(least_sent_, outgoing.key());
    outbox& box = outbox_for(rank);
    const std::size_t size = sizeof outgoing + values_->box_bytes(outgoing);
    if (box.bytes + size > eager_bytes) send(box);
    box.events.push_back(outgoing);
    box.bytes += size;
  }

  void flush() {
    for (std::size_t used = 0; used < slots_.size(); ++used) send(outboxes_[used]);
    if (slots_.size() > outboxes_kept) slots_ = {};
  }

  /// Passes every event that has arrived to `accept`, and returns whether there were any.
  bool receive(auto&& accept) {
    bool any = false;
    while (network_->size() > 1 && network_->receive(any_rank, channel::data, incoming_)) {
      any = true;
      reader in{incoming_};
      const auto [epoch, count] = in.read<header>();
      --unreceived_[epoch < epoch_ ? 0 : epoch - epoch_ + 1];
      const char* raw = in.read_bytes(count * sizeof(event<Model>)).data();
      for (std::size_t index = 0; index < count; ++index) {
        auto arrived = from_bytes<event<Model>>(raw + index * sizeof(event<Model>));
        values_->read_box(arrived, in);
        accept(arrived);
      }
    }
    return any;
  }

  /// Ends the epoch. Everything posted must have been flushed.
  account cut() {
    const account closed{std::exchange(least_sent_, key_type::none()), unreceived_[0]};
    unreceived_ = {unreceived_[0] + unreceived_[1], unreceived_[2], 0};
    ++epoch_;
    return closed;
  }

  /// Batches sent less batches received, in all epochs.
  std::int64_t unreceived() const { return unreceived_[0] + unreceived_[1] + unreceived_[2]; }

  std::size_t buffer_bytes() const { return incoming_.size() + outgoing_.size(); }

 private:
  static constexpr std::size_t outboxes_kept = 32;

  struct header {
    std::uint64_t epoch;
    std::uint64_t events;
  };

  struct outbox {
    int rank = 0;
    std::size_t bytes = 0;
    std::vector<event<Model>> events;
  };

  outbox& outbox_for(int rank) {
    std::uint32_t slot = slots_.find(static_cast<std::uint64_t>(rank));
    if (slot == index_map::absent) [[unlikely]] {
      slot = static_cast<std::uint32_t>(slots_.size());
      slots_.assign(static_cast<std::uint64_t>(rank), slot);
      if (slot == outboxes_.size()) outboxes_.emplace_back();
      outboxes_[slot].rank = rank;
    }
    return outboxes_[slot];
  }

  [[gnu::noinline]] void send(outbox& box) {
    if (box.events.empty()) return;
    outgoing_.clear();
    writer out{outgoing_};
    out.write(header{epoch_, box.events.size()});
    out.write_bytes(bytes_of(std::span<const event<Model>>{box.events}));
    for (const auto& each : box.events) values_->write_box(each, out);
    network_->send(box.rank, channel::data, outgoing_);
    ++unreceived_[1];
    for (const auto& each : box.events) values_->release(each);
    box.events.clear();
    box.bytes = 0;
  }

  endpoint* network_;
  payloads<Model>* values_;
  index_map slots_;
  std::vector<outbox> outboxes_;
  bytes outgoing_;
  bytes incoming_;
  std::uint64_t epoch_ = 0;
  key_type least_sent_ = key_type::none();
  std::array<std::int64_t, 3> unreceived_{};  // of earlier epochs, of this one, and of the next
};

}  // namespace lookback::detail
