#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lookback/detail/net/reduction.hpp"
#include "lookback/detail/support/function_ref.hpp"

// Blocking collectives. Every rank of the endpoint calls them in the same order.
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

/// Combines every rank's value, calling `meanwhile` as long as it waits.
template <class T, class Combine, class Meanwhile>
T all_reduce(endpoint& network, const T& own, Combine combine, Meanwhile meanwhile,
             channel stream = channel::reduction) {
  reduction<T, Combine> running{network, std::move(combine), stream};
  running.start(own);
  while (!running.poll()) meanwhile();
  network.finish_sends(stream);
  return running.result();
}

template <class T, class Combine>
T all_reduce(endpoint& network, const T& own, Combine combine) {
  return all_reduce(network, own, std::move(combine), [&] { network.idle(); });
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

/// The bytes or the text of the lowest rank that has any.
template <flat_sequence Sequence>
Sequence first_of_any(endpoint& network, const Sequence& own) {
  return all_reduce(network, own,
                    [](const Sequence& low, const Sequence& high) { return low.empty() ? high : low; });
}

/// Throws on every rank if any has a message.
[[gnu::noinline]] inline void raise_any(endpoint& network, const std::string& own_message) {
  if (const std::string message = first_of_any(network, own_message); !message.empty()) throw error{message};
}

/// Runs local work. If it throws on any rank, every rank throws the lowest such rank's message.
void run_and_share_errors(endpoint& network, auto&& work) { raise_any(network, attempt(work)); }

/// An `all_reduce` through a model's code: if that throws on any rank, every rank throws. A rank's value may
/// be null, and the result is empty if all are.
template <class T>
std::optional<T> all_reduce_or_raise(endpoint& network, const T* own, auto&& combine) {
  bytes all;
  std::string fault = attempt([&] { all = own == nullptr ? bytes{} : to_bytes(*own); });
  all = all_reduce(network, all, [&](bytes low, bytes high) {
    if (low.empty()) return high;
    if (!high.empty() && fault.empty())
      fault = attempt([&] { low = to_bytes<T>(combine(reader{low}.read<T>(), reader{high}.read<T>())); });
    return low;
  });
  raise_any(network, fault);
  if (all.empty()) return std::nullopt;
  return reader{all}.read<T>();
}

/// Runs work on rank 0 only. If it throws, every rank does.
void on_root(endpoint& network, auto&& work) {
  run_and_share_errors(network, [&] {
    if (network.rank() == 0) work();
  });
}

/// Throws on every rank unless all give the same text.
[[gnu::noinline]] inline void require_same(endpoint& network, std::string_view what, const std::string& own) {
  const std::string first = first_of_any(network, network.rank() == 0 ? own : "");
  run_and_share_errors(network, [&] {
    if (own == first) return;
    fail("ranks disagree on ", what, ": rank 0 has '", first, "' but rank ", network.rank(), " has '", own,
         "'; give every rank the same");
  });
}

/// Returns once every message that any rank has sent on a stream has arrived. `receive` takes in those that
/// are there, and sends nothing. `unreceived` gives this rank's count of messages sent less messages
/// received.
inline void await_arrivals(endpoint& network, channel stream, function_ref<void()> receive,
                           function_ref<std::int64_t()> unreceived) {
  const auto receive_and_idle = [&] {
    receive();
    network.idle();
  };
  do {
    receive();
  } while (all_reduce(network, unreceived(), std::plus<>{}, receive_and_idle) != 0);
  network.finish_sends(stream);
}

/// At most one message for each rank, or from each.
using buffers_by_rank = std::map<int, bytes>;

/// Delivers every rank's messages, given by destination, and returns those for this rank, by sender. Nobody
/// need know who will write to them, and a rank talks only to those that it has messages for.
inline buffers_by_rank exchange(endpoint& network, buffers_by_rank&& outgoing) {
  const channel stream = network.next_exchange_channel();
  buffers_by_rank incoming;
  std::int64_t sent = 0;
  for (auto& [to, content] : outgoing) {
    if (to == network.rank()) {
      incoming[to] = std::move(content);
    } else {
      network.send(to, stream, std::exchange(content, {}));
    }
    ++sent;
  }
  const auto collect = [&] {
    bytes content;
    while (const auto from = network.receive(any_rank, stream, content)) {
      incoming[*from] = std::move(content);
    }
  };
  await_arrivals(network, stream, collect, [&] { return sent - std::ssize(incoming); });
  return incoming;
}

}  // namespace lookback::detail
