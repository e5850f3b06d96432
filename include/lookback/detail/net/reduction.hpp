#pragma once

#include <cstring>
#include <utility>

#include "lookback/detail/net/endpoint.hpp"
#include "lookback/detail/support/function_ref.hpp"
#include "lookback/detail/support/rank_grid.hpp"

// All-reduces. The algorithm works on bytes, so it is compiled once. The templates only convert values.
namespace lookback::detail {

/// Combines the value of some ranks, in `low`, with that of the next higher ones, and leaves it in `low`.
using byte_combiner = function_ref<void(bytes& low, byte_view high)>;

/// What travels with the messages of a reduction. They come in the order of the hops of every route, so all
/// that a rank has for any other arrives within one reduction (the crystal router of Fox et al., 1988).
class cargo {
 public:
  /// Appends what is waiting for a rank that is one hop away.
  virtual void load(int hop, bytes& message) = 0;
  /// Takes what another rank has loaded. Some of it may have further to go.
  virtual void unload(byte_view loaded) = 0;

 protected:
  ~cargo() = default;
};

/// A non-blocking all-reduce of bytes over a `rank_grid`, by recursive multiplying (Ruefenacht, Bull and
/// Booth, 2016). A leader combines the values of its block. Then, for each dimension, it swaps its value with
/// the leaders along that and combines theirs. Last it gives the result to its block.
class grid_reduction {
 public:
  grid_reduction(endpoint& network, channel stream) : network_{&network}, stream_{stream} {
    limit_to(network.size());
  }
  [[gnu::noinline]] ~grid_reduction() = default;

  /// From now on, only the first so many ranks take part. Cargo is spread over as many leaders as possible.
  void limit_to(int ranks, cargo* carried = nullptr) {
    grid_ = {rank(), ranks, carried != nullptr || ranks < 4 * usual_block ? 1 : usual_block};
    cargo_ = carried;
  }

  const rank_grid& grid() const { return grid_; }

  [[gnu::noinline]] void start(byte_view own) {
    value_.clear();
    append_bytes(value_, own);
    member_ = rank() + 1;
    dimension_ = 0;
    if (rank() != grid_.leader()) send(grid_.leader(), value_);
  }

  /// Advances as far as the messages that have arrived allow. True once the result is ready.
  [[gnu::noinline]] bool poll(byte_combiner combine) {
    if (rank() != grid_.leader()) return receive(grid_.leader(), value_);
    for (; member_ < grid_.block_end(); ++member_) {
      if (!receive(member_, received_)) return false;
      combine(value_, received_);
    }
    for (dimension_ == 0 ? begin(1) : void(); dimension_ < grid_.blocks();
         begin(rank_grid::base * dimension_)) {
      for (; digit_ < grid_.length(dimension_); ++digit_) {
        const int from = grid_.leader_along(dimension_, digit_);
        if (from != rank() && !receive(from, received_)) return false;
        bytes& next = from == rank() ? own_ : received_;
        digit_ == 0 ? value_.swap(next) : combine(value_, next);
      }
    }
    for (int member = rank() + 1; member < grid_.block_end(); ++member) send(member, value_);
    return true;
  }

  byte_view result() const { return value_; }
  bytes take_result() { return std::move(value_); }

 private:
  /// In a job of several such blocks. A leader of many more ranks would spend too long on them.
  static constexpr int usual_block = 8;

  int rank() const { return network_->rank(); }

  [[gnu::noinline]] void begin(int dimension) {
    dimension_ = dimension;
    digit_ = 0;
    if (dimension >= grid_.blocks()) return;
    own_.swap(value_);
    for (int digit = 0; digit < grid_.length(dimension); ++digit) {
      if (const int to = grid_.leader_along(dimension, digit); to != rank()) send(to, own_);
    }
  }

  [[gnu::noinline]] void send(int to, byte_view value) {
    if (cargo_ == nullptr) return network_->send(to, stream_, value);
    loaded_.clear();
    writer{loaded_}.write_sized(value);
    cargo_->load(to, loaded_);
    network_->send(to, stream_, loaded_);
  }

  [[gnu::noinline]] bool receive(int from, bytes& value) {
    if (!network_->receive(from, stream_, cargo_ == nullptr ? value : loaded_)) return false;
    if (cargo_ == nullptr) return true;
    reader in{loaded_};
    value.clear();
    append_bytes(value, in.read_sized());
    cargo_->unload(in.rest());
    return true;
  }

  endpoint* network_;
  channel stream_;
  rank_grid grid_;
  cargo* cargo_ = nullptr;
  int member_ = 0;     // the next of its block that a leader is to hear from
  int dimension_ = 0;  // 0 until it has heard from all
  int digit_ = 0;      // of the next value along that dimension
  bytes value_;        // this rank's at first, and in the end that of all
  bytes own_;          // this leader's, before this dimension
  bytes received_;
  bytes loaded_;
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

  void limit_to(int ranks, cargo* carried = nullptr) { steps_.limit_to(ranks, carried); }
  const rank_grid& grid() const { return steps_.grid(); }
  void start(const T& own) { steps_.start(encode_operand(own)); }

  /// Advances as far as the messages that have arrived allow. True once the result is ready.
  bool poll() { return steps_.poll(on_bytes<T>(combine_)); }

  T result() const { return decode_operand<T>(steps_.result()); }

 private:
  grid_reduction steps_;
  [[no_unique_address]] Combine combine_;
};

/// Collective: combines every rank's bytes, calling `meanwhile` as long as it waits.
[[gnu::noinline]] inline bytes all_reduce_bytes(endpoint& network, byte_view own, byte_combiner combine,
                                                function_ref<void()> meanwhile, channel stream) {
  grid_reduction steps{network, stream};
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
