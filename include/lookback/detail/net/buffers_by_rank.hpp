#pragma once

#include <map>
#include <utility>

#include "lookback/detail/net/collectives.hpp"

namespace lookback::detail {

/// At most one message for each rank, or from each.
using buffers_by_rank = std::map<int, bytes>;

/// Collective: `exchange_parcels` for messages that are filled, or read, by rank.
[[gnu::noinline]] inline buffers_by_rank exchange(endpoint& network, buffers_by_rank&& outgoing) {
  lean_vector<parcel> parcels;
  for (auto& [to, content] : outgoing) parcels.emplace_back(parcel{to, std::move(content)});
  buffers_by_rank incoming;
  for (auto& [from, content] : exchange_parcels(network, std::move(parcels)))
    incoming[from] = std::move(content);
  return incoming;
}

}  // namespace lookback::detail
