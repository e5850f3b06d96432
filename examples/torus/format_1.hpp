#pragma once

#include <boost/serialization/array.hpp>
#include <boost/serialization/deque.hpp>
#include <boost/serialization/map.hpp>

#include "torus.hpp"

// How checkpoints of format 1 hold this model. A new model needs none of this.
namespace torus {

void load_format_1(auto& archive, packet& held) {
  archive& held.source& held.target& held.number& held.is_ack;
}

void load_format_1(auto& archive, message& sent) {
  archive& sent.target& sent.born& sent.patience& sent.deadline;
}

void load_format_1(auto& archive, router& state) {
  archive& state.credits& state.queues& state.unacknowledged& state.offered& state.delivered;
  archive& state.retransmitted& state.created& state.consumed& state.lost& state.hops_out& state.hops_in;
  archive& state.total_latency;
}

}  // namespace torus
