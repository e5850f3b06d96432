#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "lookback/detail/checkpoint/checkpoint_store.hpp"
#include "lookback/detail/graph/node_record.hpp"
#include "lookback/detail/values/stored_value.hpp"

// A graph in a checkpoint. Each node is one item: its id is the key, and the content is its `node_record`
// followed by its value.
namespace lookback::detail {

/// What a checkpoint holds of the graph as a whole. Its bytes are stored.
struct graph_summary {
  std::uint64_t steps_done;
  std::uint64_t id_bound;  ///< one more than the greatest id that the model has chosen
};

/// What must be the same in the graph that saves and the one that resumes.
template <class T>
auto describe_graph(std::uint64_t seed) {
  static_assert(storable<T>, "lookback: to checkpoint: a node's value " LOOKBACK_CANNOT_TRAVEL);
  return
      [seed](std::uint32_t format) { return concat("seed ", seed, "; graph of ", stored_form<T>(format)); };
}

/// Places the nodes of a checkpoint. On as many ranks as saved them, each goes where it was. On others, the
/// nodes are taken by share and then by id and cut into ranges of equal weight, as `balance` does, so
/// those that were together mostly stay so.
class saved_placement {
 public:
  /// Collective, after the store has been opened.
  saved_placement(endpoint& network, const checkpoint_store& store) : ranks_{network.size()} {
    const std::size_t shares = store.current().shares;
    if (std::cmp_equal(shares, ranks_)) return;
    std::vector<double> weights(shares);
    std::vector<double> counts(shares);
    store.scan(network, [&](std::uint32_t share, const checkpoint_item& item) {
      weights[share] += weight_of(item);
      ++counts[share];
    });
    weights = sum_of_all(network, weights);
    weightless_ = std::ranges::all_of(weights, [](double weight) { return weight == 0; });
    if (weightless_) weights = sum_of_all(network, counts);
    before_.push_back(0);
    std::partial_sum(weights.begin(), weights.end(), std::back_inserter(before_));
  }

  /// To be called once for each node of a share, in order.
  int next_owner(std::uint32_t share, const checkpoint_item& item) {
    if (before_.empty()) return static_cast<int>(share);
    const double weight = weight_of(item);
    const double middle = std::exchange(before_[share], before_[share] + weight) + weight / 2;
    return std::min(ranks_ - 1, static_cast<int>(middle / before_.back() * ranks_));
  }

 private:
  double weight_of(const checkpoint_item& item) const {
    reader in{item.content};
    return weightless_ ? 1 : node_record::read(in).weight;
  }

  int ranks_;
  bool weightless_ = false;
  std::vector<double> before_;  // for each share the weight before its next node, and last the total
};

}  // namespace lookback::detail
