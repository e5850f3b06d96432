#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "lookback/detail/containers/lean_vector.hpp"
#include "lookback/detail/net/reduction.hpp"
#include "lookback/detail/net/termination.hpp"
#include "lookback/detail/support/first_error.hpp"
#include "lookback/detail/support/function_ref.hpp"

// Blocking collectives. Every rank of the endpoint calls them in the same order. Those that run a
// caller's code take it as a `function_ref`, so that they are compiled once.
namespace lookback::detail {

/// Refuses a reduction whose initial value would silently cut its terms short.
template <class Term, class Result>
constexpr void require_room_for() {
  using term = std::remove_cvref_t<Term>;
  if constexpr (std::is_arithmetic_v<term> && std::is_arithmetic_v<Result>) {
    static_assert(
        sizeof(term) <= sizeof(Result) && (std::is_integral_v<term> || !std::is_integral_v<Result>),
        "lookback: reduce would truncate its values: give an initial value of their type, such as 0.0 or 0L");
  }
}

template <class T>
T least_of_all(endpoint& network, const T& own) {
  return all_reduce(network, own, [](const T& low, const T& high) { return std::min(low, high); });
}

/// Adds up vectors of one length, element by element.
template <class Number>
std::vector<Number> sum_of_all(endpoint& network, const std::vector<Number>& own) {
  return all_reduce(network, own, [](std::vector<Number> sum, const std::vector<Number>& more) {
    std::ranges::transform(sum, more, sum.begin(), std::plus<>{});
    return sum;
  });
}

[[gnu::noinline]] inline bool on_any_rank(endpoint& network, bool condition) {
  return all_reduce(network, condition, std::logical_or<>{});
}

/// The bytes of the lowest rank that has any.
[[gnu::noinline]] inline bytes first_bytes_of_any(endpoint& network, byte_view own) {
  return all_reduce_bytes(network, own, [](bytes& low, byte_view high) {
    if (low.empty()) append_bytes(low, high);
  });
}

/// The elements or the text of the lowest rank that has any.
template <flat_sequence Sequence>
Sequence first_of_any(endpoint& network, const Sequence& own) {
  return all_reduce(network, own,
                    [](const Sequence& low, const Sequence& high) { return low.empty() ? high : low; });
}

/// Throws on every rank if any has a message.
[[gnu::noinline]] inline void raise_any(endpoint& network, std::string_view own_message) {
  const bytes message = first_bytes_of_any(network, own_message);
  if (!message.empty()) fail(std::string_view{message.data(), message.size()});
}

/// Runs local work. If it throws on any rank, every rank throws the lowest such rank's message.
[[gnu::noinline]] inline void run_and_share_errors(endpoint& network, function_ref<void()> work) {
  first_error fault;
  fault.attempt(work);
  raise_any(network, fault.message());
}

/// Runs work on rank 0 only. If it throws, every rank does.
[[gnu::noinline]] inline void on_root(endpoint& network, function_ref<void()> work) {
  run_and_share_errors(network, [&] {
    if (network.rank() == 0) work();
  });
}

/// The part of `all_reduce_or_raise` that does not depend on the type. No bytes stand for no value.
[[gnu::noinline]] inline bytes all_reduce_bytes_or_raise(endpoint& network, function_ref<bytes()> own,
                                                         byte_combiner combine) {
  first_error fault;
  bytes all;
  fault.attempt([&] { all = own(); });
  all = all_reduce_bytes(network, all, [&](bytes& low, byte_view high) {
    if (low.empty()) return append_bytes(low, high);
    if (!high.empty() && !fault) fault.attempt([&] { combine(low, high); });
  });
  raise_any(network, fault.message());
  return all;
}

/// An `all_reduce` through a model's code: if that throws on any rank, every rank throws. A rank's value may
/// be null, and the result is empty if all are.
template <class T>
std::optional<T> all_reduce_or_raise(endpoint& network, const T* own, auto&& combine) {
  const bytes all = all_reduce_bytes_or_raise(
      network, [&] { return own == nullptr ? bytes{} : to_bytes(*own); }, on_bytes<T>(combine));
  if (all.empty()) return std::nullopt;
  return decode_operand<T>(all);
}

/// Throws on every rank unless all give the same text.
[[gnu::noinline]] inline void require_same(endpoint& network, std::string_view what, std::string_view own) {
  const bytes of_root = first_bytes_of_any(network, network.rank() == 0 ? own : std::string_view{});
  const std::string_view first{of_root.data(), of_root.size()};
  run_and_share_errors(network, [&] {
    if (own == first) return;
    fail("ranks disagree on ", what, ": rank 0 has '", first, "' but rank ", network.rank(), " has '", own,
         "'; give every rank the same");
  });
}

/// A message, and the rank that it goes to or has come from.
struct parcel {
  int rank;
  bytes content;
};

/// Delivers every rank's messages, and returns those for this rank in no particular order. Nobody need know
/// who will write to them, and a rank talks only to those that it has messages for.
[[gnu::noinline]] inline lean_vector<parcel> exchange_parcels(endpoint& network,
                                                              lean_vector<parcel> outgoing) {
  const channel stream = network.next_exchange_channel();
  lean_vector<parcel> incoming;
  for (parcel& each : outgoing) {
    parcel leaving = std::move(each);  // so that its memory is freed as soon as it has been sent
    if (leaving.rank == network.rank()) {
      incoming.emplace_back(std::move(leaving));
    } else {
      network.send(leaving.rank, stream, leaving.content);
    }
  }
  const auto collect = [&] {
    bytes content;
    while (const auto from = network.receive(any_rank, stream, content))
      incoming.emplace_back(parcel{*from, std::move(content)});
  };
  await_arrivals(network, stream, collect, [&] { return std::ssize(outgoing) - std::ssize(incoming); });
  return incoming;
}

}  // namespace lookback::detail
