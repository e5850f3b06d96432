#pragma once

#include <bit>
#include <optional>
#include <utility>

#include "lookback/transport/endpoint.hpp"

namespace lookback::detail {

/// Who tells whom in an all-reduce by recursive doubling (Thakur, Rabenseifner and Gropp, 2005).
class doubling {
 public:
  /// Advances as far as the messages that have arrived allow. True once the result is ready.
  [[gnu::noinline]] bool poll() {
    if (rests()) return take_in(rank() - 1, part::whole);
    while (distance_ < players_) {
      const int from = distance_ == 0 ? rank() + 1 : partner();
      if (!take_in(from, from < rank() ? part::lower : part::higher)) return false;
      next_step();
    }
    if (paired()) send(rank() + 1);
    return true;
  }

 protected:
  /// Whose values a message combines: those of lower ranks, of higher ones, or of all.
  enum class part { lower, higher, whole };

  doubling(endpoint& network, channel stream) : network_{&network}, stream_{stream} {}
  ~doubling() = default;

  [[gnu::noinline]] void begin() {
    distance_ = 0;
    if (rests()) send(rank() - 1);
    if (!paired()) next_step();
  }

 private:
  virtual void write(writer& out) const = 0;
  virtual void absorb(reader& in, part of) = 0;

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
    writer out{buffer_};
    write(out);
    network_->send(to, stream_, buffer_);
  }

  bool take_in(int from, part of) {
    if (!network_->receive(from, stream_, buffer_)) return false;
    reader in{buffer_};
    absorb(in, of);
    return true;
  }

  endpoint* network_;
  channel stream_;
  int players_ = static_cast<int>(std::bit_floor(static_cast<unsigned>(network_->size())));
  int pairs_ = network_->size() - players_;
  int distance_ = 0;
  bytes buffer_;
};

/// A non-blocking all-reduce of any transferable type. Values are combined in rank order, so `Combine` need
/// only be associative. An endpoint runs one reduction at a time on each channel.
template <class T, class Combine>
class reduction final : public doubling {
 public:
  explicit reduction(endpoint& network, Combine combine = {}, channel stream = channel::reduction)
      : doubling{network, stream}, combine_{std::move(combine)} {}

  void start(T value) {
    value_.emplace(std::move(value));
    begin();
  }

  T& result() { return *value_; }

 private:
  void write(writer& out) const override { out.write(*value_); }

  void absorb(reader& in, part of) override {
    T other = in.read<T>();
    if (of == part::whole) return void(value_.emplace(std::move(other)));
    T own = std::move(*value_);
    value_.emplace(
        combine_(std::move(of == part::lower ? other : own), std::move(of == part::lower ? own : other)));
  }

  [[no_unique_address]] Combine combine_;
  std::optional<T> value_;
};

}  // namespace lookback::detail
