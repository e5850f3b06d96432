#pragma once

#include <boost/serialization/vector.hpp>

#include "queueing.hpp"

// How checkpoints of format 1 hold this model. A new model needs none of this.
namespace queueing {

struct job {
  double arrived;
  double service;
};

void load_format_1(auto& archive, job& waiting) { archive & waiting.arrived & waiting.service; }

void load_format_1(auto& archive, station& state) {
  std::vector<job> line;
  double free_since = 0;
  station_rules rules = state.rules();
  archive & line & free_since & rules.busy_time & rules.total_stay & rules.served;
  state.restore(rules, free_since);
  for (const job& each : line) state.admit(lookback::event_key<>::before(each.arrived), each.service, {});
}

}  // namespace queueing
