#pragma once

#include <boost/serialization/vector.hpp>

#include "queueing.hpp"

// How checkpoints of format 1 hold this model. A new model needs none of this.
namespace queueing {

void load_format_1(auto& archive, job& waiting) { archive& waiting.arrived& waiting.service; }

void load_format_1(auto& archive, station& state) {
  archive& state.line& state.free_since& state.busy_time& state.total_stay& state.served;
}

}  // namespace queueing
