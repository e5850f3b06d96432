#pragma once

#include <functional>
#include <numeric>
#include <vector>

#include "lookback/detail/net/collectives.hpp"
#include "lookback/detail/ownership/metis_call.hpp"
#include "lookback/partition/topology.hpp"

namespace lookback {

/// Splits a topology into parts of equal weight with a light cut, using METIS (Karypis and Kumar, 1998), and
/// returns each item's part. One topology always gives one answer. METIS reseeds `rand()` and draws from it.
/// Link `lookback::metis`.
inline std::vector<int> metis_parts(const topology& shape, int parts) {
  if (parts < 1) detail::fail("a partition needs at least one part, not ", parts);
  detail::metis_input input{shape, parts};
  if (parts > 1 && std::ssize(shape.weights) > parts) return input.split(parts);
  std::vector<int> found(shape.weights.size());
  if (parts > 1) std::iota(found.begin(), found.end(), 0);
  return found;
}

/// Collective: one part for each rank. Only rank 0 calls `describe` and METIS, and holds the topology.
inline std::vector<int> metis_ranks(const communicator& group, const std::function<topology()>& describe) {
  detail::endpoint network{group};
  std::vector<int> found;
  detail::on_root(network, [&] { found = metis_parts(describe(), network.size()); });
  return detail::first_of_any(network, found);
}

}  // namespace lookback
