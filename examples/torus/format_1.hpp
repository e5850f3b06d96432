#pragma once

#include <boost/serialization/array.hpp>
#include <boost/serialization/deque.hpp>
#include <boost/serialization/map.hpp>

#include "torus.hpp"

// How checkpoints of format 1 hold this model. A new model needs none of this.
namespace torus {

void load_format_1(auto& archive, packet& held) {
  archive & held.source & held.target & held.number & held.is_ack;
}

struct message_with_deadline {
  message sent;
  ticks deadline;
};

void load_format_1(auto& archive, message_with_deadline& old) {
  archive & old.sent.target & old.sent.born & old.sent.patience & old.deadline;
}

void load_format_1(auto& archive, router& state) {
  std::map<int, message_with_deadline> unacknowledged;
  archive & state.credits & state.queues & unacknowledged & state.offered & state.delivered;
  archive & state.retransmitted & state.created & state.consumed & state.lost & state.hops_out &
      state.hops_in;
  archive & state.total_latency;
  for (const auto& [number, old] : unacknowledged) {
    state.unacknowledged[number] = old.sent;
    state.timers.set(number, old.deadline);
  }
}

}  // namespace torus
