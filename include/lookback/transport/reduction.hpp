#pragma once

#include <bit>
#include <optional>
#include <utility>

#include "lookback/transport/endpoint.hpp"

namespace lookback::detail {

/// A non-blocking all-reduce of any transferable type, by recursive doubling (Thakur, Rabenseifner and
/// Gropp, 2005). Values are combined in rank order, so `Combine` need only be associative. An endpoint
/// runs one reduction at a time.
template <class T, class Combine>
class reduction {
 public:
  explicit reduction(endpoint& network, Combine combine = {})
      : network_{&network}, combine_{std::move(combine)} {}

  void start(T value) {
    value_.emplace(std::move(value));
    distance_ = 0;
    if (rests()) send(rank() - 1);
    if (!paired()) next_step();
  }

  /// Advances as far as the messages that have arrived allow. True once `result()` is ready.
  bool poll() {
    if (rests()) {
      if (!network_->receive(rank() - 1, channel::reduction, buffer_)) return false;
      value_.emplace(reader{buffer_}.read<T>());
      return true;
    }
    while (distance_ < players_) {
      if (!absorb(distance_ == 0 ? rank() + 1 : partner())) return false;
      next_step();
    }
    if (paired()) send(rank() + 1);
    return true;
  }

  T& result() { return *value_; }

 private:
  // The doubling needs a power of two of players. The first ranks pair up, and the odd one of each pair
  // rests.
  int rank() const { return network_->rank(); }
  bool paired() const { return rank() < 2 * pairs_; }
  bool rests() const { return paired() && rank() % 2 == 1; }

  int partner() const {
    const int player = (paired() ? rank() / 2 : rank() - pairs_) ^ distance_;
    return player < pairs_ ? 2 * player : player + pairs_;
  }

  void next_step() {
    distance_ = distance_ == 0 ? 1 : 2 * distance_;
    if (distance_ < players_) send(partner());
  }

  void send(int to) {
    buffer_.clear();
    writer{buffer_}.write(*value_);
    network_->send(to, channel::reduction, buffer_);
  }

  bool absorb(int from) {
    if (!network_->receive(from, channel::reduction, buffer_)) return false;
    T other = reader{buffer_}.read<T>();
    T own = std::move(*value_);
    value_.emplace(from < rank() ? combine_(std::move(other), std::move(own))
                                 : combine_(std::move(own), std::move(other)));
    return true;
  }

  endpoint* network_;
  [[no_unique_address]] Combine combine_;
  int players_ = static_cast<int>(std::bit_floor(static_cast<unsigned>(network_->size())));
  int pairs_ = network_->size() - players_;
  int distance_ = 0;
  std::optional<T> value_;
  bytes buffer_;
};

}  // namespace lookback::detail
