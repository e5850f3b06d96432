#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>

#include "lookback/detail/containers/lean_vector.hpp"
#include "lookback/detail/containers/outboxes.hpp"
#include "lookback/detail/event/payloads.hpp"
#include "lookback/detail/support/rank_grid.hpp"

namespace lookback::detail {

/// Takes batches of events to other ranks, in order between each pair.
class batch_carrier {
 public:
  /// Returns the buffer to which the batch is to be appended.
  virtual bytes& begin_batch() = 0;
  virtual void send_batch(int rank) = 0;

  /// The rank in whose batch an event for `owner` goes.
  int next_hop(int owner) {
    destinations_ |= std::uint64_t{1} << (owner & 63);
    return grid_ == nullptr ? owner : grid_->next_hop(owner);
  }

  /// Whether batches go from hop to hop, with the rounds.
  bool relays() const { return grid_ != nullptr; }

 protected:
  ~batch_carrier() = default;

  const rank_grid* grid_ = nullptr;  ///< only while events are relayed
  std::uint64_t destinations_ = 0;   ///< a bit for each owner, modulo 64, that has been sent to lately
};

/// Packs the events for other ranks into batches, and unpacks those that arrive. A batch is its number of
/// events, the events as raw bytes, and then their boxed values.
template <class Model>
class event_batcher {
  using key_type = key<typename Model::time>;

 public:
  event_batcher(batch_carrier& carrier, payloads<Model>& values) : carrier_{&carrier}, values_{&values} {}

  /// Takes over the event's reference to its value.
  void add(int rank, const event<Model>& outgoing) {
    if (outgoing.time <= least_sent_.time) least_sent_ = std::min(least_sent_, outgoing.key());
    pass_on(rank, outgoing);
  }

  /// As `add`, for an event that its sender has already counted as in flight.
  [[gnu::always_inline]] void pass_on(int rank, const event<Model>& outgoing) {
    const int hop = carrier_->next_hop(rank);
    batch& filling = outboxes_.to(hop);
    const std::size_t size = sizeof outgoing + values_->box_bytes(outgoing);
    if (filling.bytes + size > eager_bytes && !filling.empty()) send(hop, filling);
    filling.events.emplace_back(outgoing);
    filling.bytes += size;
  }

  bool relays() const { return carrier_->relays(); }

  void flush() {
    outboxes_.flush([&](int rank, batch& full) { send(rank, full); });
  }

  /// The least key that has been sent since the last call.
  key_type take_least_sent() { return std::exchange(least_sent_, key_type::none()); }

  /// Calls `accept(event)` for each event of a batch.
  void unpack(reader& in, auto&& accept) {
    const auto count = in.read<std::uint64_t>();
    const char* raw = in.read_bytes(count * sizeof(event<Model>)).data();
    for (std::size_t index = 0; index < count; ++index) {
      auto arrived = from_bytes<event<Model>>(raw + index * sizeof(event<Model>));
      values_->read_box(arrived, in);
      accept(arrived);
    }
  }

 private:
  struct batch {
    lean_vector<event<Model>> events;
    std::size_t bytes = 0;  // an estimate

    bool empty() const { return events.empty(); }
  };

  [[gnu::noinline]] void send(int rank, batch& full) {
    writer out{carrier_->begin_batch()};
    out.write(std::uint64_t{full.events.size()});
    out.write_bytes(bytes_of(std::span<const event<Model>>{full.events.data(), full.events.size()}));
    for (const auto& each : full.events) values_->write_box(each, out);
    carrier_->send_batch(rank);
    for (const auto& each : full.events) values_->release(each);
    full.events.clear();
    full.bytes = 0;
  }

  batch_carrier* carrier_;
  payloads<Model>* values_;
  outboxes<batch> outboxes_;
  key_type least_sent_ = key_type::none();
};

}  // namespace lookback::detail
