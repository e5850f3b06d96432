#pragma once

#include <bit>
#include <cstring>
#include <utility>

#include "lookback/detail/net/endpoint.hpp"
#include "lookback/detail/support/function_ref.hpp"

// All-reduces. The algorithm works on bytes, so it is compiled once. The templates only convert values.
namespace lookback::detail {

/// Combines the value of some ranks, in `low`, with that of the next higher ones, and leaves it in `low`.
using byte_combiner = function_ref<void(bytes& low, byte_view high)>;

/// A non-blocking all-reduce of bytes by recursive doubling (Thakur, Rabenseifner and Gropp, 2005): in step
/// k, each rank swaps its value with the rank whose number differs in bit k, and both combine the two.
///
/// That needs a power of two of ranks. So the first ranks form pairs, one for each rank too many. The odd
/// rank of a pair gives its value to the even one, takes no part in the doubling, and is sent the result.
class recursive_doubling {
 public:
  recursive_doubling(endpoint& network, channel stream) : network_{&network}, stream_{stream} {
    limit_to(network.size());
  }
  [[gnu::noinline]] ~recursive_doubling() = default;

  /// From now on, only the first so many ranks take part.
  void limit_to(int ranks) {
    participants_ = static_cast<int>(std::bit_floor(static_cast<unsigned>(ranks)));
    pairs_ = ranks - participants_;
  }

  [[gnu::noinline]] void start(byte_view own) {
    value_.clear();
    append_bytes(value_, own);
    distance_ = 0;
    if (sits_out()) send(rank() - 1);
    if (!paired()) next_step();
  }

  /// Advances as far as the messages that have arrived allow. True once the result is ready.
  [[gnu::noinline]] bool poll(byte_combiner combine) {
    if (sits_out()) return network_->receive(rank() - 1, stream_, value_).has_value();
    while (distance_ < participants_) {
      const int from = distance_ == 0 ? rank() + 1 : partner();
      if (!network_->receive(from, stream_, received_)) return false;
      if (from < rank()) value_.swap(received_);
      combine(value_, received_);
      next_step();
    }
    if (paired()) send(rank() + 1);
    return true;
  }

  byte_view result() const { return value_; }
  bytes take_result() { return std::move(value_); }

 private:
  int rank() const { return network_->rank(); }
  bool paired() const { return rank() < 2 * pairs_; }
  bool sits_out() const { return paired() && rank() % 2 == 1; }

  int partner() const {
    const int participant = (paired() ? rank() / 2 : rank() - pairs_) ^ distance_;
    return participant < pairs_ ? 2 * participant : participant + pairs_;
  }

  [[gnu::noinline]] void next_step() {
    distance_ = distance_ == 0 ? 1 : 2 * distance_;
    if (distance_ < participants_) send(partner());
  }

  void send(int to) { network_->send(to, stream_, value_); }

  endpoint* network_;
  channel stream_;
  int participants_ = 0;
  int pairs_ = 0;
  int distance_ = 0;  // to the partner of this step; 0 while the even rank of a pair awaits the odd one
  bytes value_;       // this rank's at first, and in the end that of all
  bytes received_;
};

/// The bytes that stand for a value in a reduction. They may be a view of the value itself.
template <class T>
auto encode_operand(const T& value) {
  if constexpr (raw_copyable<T>) {
    return bytes_of_value(value);
  } else {
    return to_bytes(value);
  }
}

/// A trivially copyable value needs no `reader`, which would be most of the code of its reduction.
template <class T>
T decode_operand(byte_view encoded) {
  if constexpr (raw_copyable<T>) {
    if (encoded.size() != sizeof(T)) fail("ranks are in different reductions: make the same calls on all");
    return from_bytes<T>(encoded.data());
  } else {
    return reader{encoded}.read<T>();
  }
}

/// Makes a `byte_combiner` of a function that combines two values of type T.
template <class T>
auto on_bytes(auto& combine) {
  return [&combine](bytes& low, byte_view high) {
    const T both = combine(decode_operand<T>(low), decode_operand<T>(high));
    if constexpr (raw_copyable<T>) {
      std::memcpy(low.data(), &both, sizeof both);
    } else {
      low = to_bytes(both);
    }
  };
}

/// A non-blocking all-reduce of any transferable type. Values are combined in rank order, so `Combine` need
/// only be associative. An endpoint runs one reduction at a time on each channel.
template <class T, class Combine>
class reduction {
 public:
  explicit reduction(endpoint& network, Combine combine = {}, channel stream = channel::reduction)
      : steps_{network, stream}, combine_{std::move(combine)} {}

  void limit_to(int ranks) { steps_.limit_to(ranks); }
  void start(const T& own) { steps_.start(encode_operand(own)); }

  /// Advances as far as the messages that have arrived allow. True once the result is ready.
  bool poll() { return steps_.poll(on_bytes<T>(combine_)); }

  T result() const { return decode_operand<T>(steps_.result()); }

 private:
  recursive_doubling steps_;
  [[no_unique_address]] Combine combine_;
};

/// Collective: combines every rank's bytes, calling `meanwhile` as long as it waits.
[[gnu::noinline]] inline bytes all_reduce_bytes(endpoint& network, byte_view own, byte_combiner combine,
                                                function_ref<void()> meanwhile, channel stream) {
  recursive_doubling steps{network, stream};
  steps.start(own);
  while (!steps.poll(combine)) meanwhile();
  network.finish_sends(stream);
  return steps.take_result();
}

[[gnu::noinline]] inline bytes all_reduce_bytes(endpoint& network, byte_view own, byte_combiner combine) {
  return all_reduce_bytes(network, own, combine, [&] { network.idle(); }, channel::reduction);
}

/// Collective: combines every rank's value, calling `meanwhile` as long as it waits.
template <class T, class Combine>
T all_reduce(endpoint& network, const T& own, Combine combine, function_ref<void()> meanwhile,
             channel stream = channel::reduction) {
  return decode_operand<T>(
      all_reduce_bytes(network, encode_operand(own), on_bytes<T>(combine), meanwhile, stream));
}

template <class T, class Combine>
[[gnu::noinline]] T all_reduce(endpoint& network, const T& own, Combine combine) {
  return decode_operand<T>(all_reduce_bytes(network, encode_operand(own), on_bytes<T>(combine)));
}

}  // namespace lookback::detail
