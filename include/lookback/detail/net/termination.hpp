#pragma once

#include <cstdint>
#include <functional>
#include <utility>

#include "lookback/detail/net/reduction.hpp"

// Detecting that no message is left anywhere, by Mattern's four counters (1987).
//
// Ranks add up their counts of messages in waves. A wave in which as many have been received as sent is not
// enough, since ranks count at different moments: after it has counted, a rank may receive a message and send
// another, whose receipt is counted and hides one that is still in flight. So the number of messages that
// were served must also be that of the wave before.
namespace lookback::detail {

/// One rank's counts, or their sum over ranks.
struct message_counts {
  std::int64_t unreceived = 0;  ///< messages sent less messages received
  std::uint64_t served = 0;     ///< messages received that may have caused others to be sent

  friend message_counts operator+(const message_counts& low, const message_counts& high) {
    return {low.unreceived + high.unreceived, low.served + high.served};
  }
};

/// Keeps the last wave, so that a call needs only one if nothing has been served since the call before.
class termination_detector {
 public:
  /// Collective: `add_up` runs one wave, and returns the counts of all ranks. It is called until no message
  /// is left.
  void await(function_ref<message_counts()> add_up) {
    while (true) {
      const message_counts all = add_up();
      if (std::exchange(served_, all.served) == all.served && all.unreceived == 0) return;
    }
  }

 private:
  std::uint64_t served_ = 0;
};

/// Collective: returns once every message that any rank has sent on a channel has arrived. `receive` takes in
/// those that are there, and sends nothing, so none counts as served. `unreceived` gives this rank's count of
/// messages sent less messages received.
[[gnu::noinline]] inline void await_arrivals(endpoint& network, channel stream, function_ref<void()> receive,
                                             function_ref<std::int64_t()> unreceived) {
  const auto receive_and_idle = [&] {
    receive();
    network.idle();
  };
  termination_detector{}.await([&] {
    receive();
    return message_counts{all_reduce(network, unreceived(), std::plus<>{}, receive_and_idle)};
  });
  network.finish_sends(stream);
}

}  // namespace lookback::detail
