#pragma once

#include <bit>
#include <utility>

#include "lookback/detail/net/endpoint.hpp"

namespace lookback::detail {

/// An all-reduce of bytes by recursive doubling (Thakur, Rabenseifner and Gropp, 2005).
class doubling {
 public:
  /// Advances as far as the messages that have arrived allow. True once the result is ready.
  [[gnu::noinline]] bool poll() {
    if (rests()) return network_->receive(rank() - 1, stream_, value).has_value();
    while (distance_ < players_) {
      const int from = distance_ == 0 ? rank() + 1 : partner();
      if (!network_->receive(from, stream_, other_)) return false;
      merged_.clear();
      merge(from < rank() ? other_ : value, from < rank() ? value : other_, merged_);
      value.swap(merged_);
      next_step();
    }
    if (paired()) send(rank() + 1);
    return true;
  }

 protected:
  doubling(endpoint& network, channel stream) : network_{&network}, stream_{stream} {}
  [[gnu::noinline]] ~doubling() = default;

  [[gnu::noinline]] void begin() {
    distance_ = 0;
    if (rests()) send(rank() - 1);
    if (!paired()) next_step();
  }

  bytes value;  ///< this rank's at first, and in the end that of all

 private:
  /// Combines the values of lower ranks with those of higher ones.
  virtual void merge(byte_view low, byte_view high, bytes& into) = 0;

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

  void send(int to) { network_->send(to, stream_, value); }

  endpoint* network_;
  channel stream_;
  int players_ = static_cast<int>(std::bit_floor(static_cast<unsigned>(network_->size())));
  int pairs_ = network_->size() - players_;
  int distance_ = 0;
  bytes other_;
  bytes merged_;
};

/// A non-blocking all-reduce of any transferable type. Values are combined in rank order, so `Combine` need
/// only be associative. An endpoint runs one reduction at a time on each channel.
template <class T, class Combine>
class reduction final : public doubling {
 public:
  explicit reduction(endpoint& network, Combine combine = {}, channel stream = channel::reduction)
      : doubling{network, stream}, combine_{std::move(combine)} {}

  void start(const T& own) {
    value.clear();
    writer{value}.write(own);
    begin();
  }

  T result() const { return reader{value}.read<T>(); }

 private:
  void merge(byte_view low, byte_view high, bytes& into) override {
    writer{into}.write<T>(combine_(reader{low}.read<T>(), reader{high}.read<T>()));
  }

  [[no_unique_address]] Combine combine_;
};

}  // namespace lookback::detail
