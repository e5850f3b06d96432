#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <optional>
#include <string>
#include <vector>

#include "lookback/detail/values/stored_value.hpp"
#include "lookback/graph/graph.hpp"
#include "lookback/io/checkpoint_folder.hpp"

namespace lookback {
namespace detail {

template <class T>
std::string describe_graph(std::uint64_t seed) {
  static_assert(storable<T>,
                "lookback: to checkpoint, give a node's value that holds a container, pointer or optional a "
                "serialize(archive, version)");
  return concat("seed ", seed, "; graph of ", stored_form<T>());
}

/// Places the nodes of a checkpoint. On as many ranks as saved them, each goes where it was. On others, the
/// nodes are taken by share and then by id and cut into stretches of equal weight, as `balance` does, so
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
    return weightless_ ? 1 : reader{item.content}.read<float>();
  }

  int ranks_;
  bool weightless_ = false;
  std::vector<double> before_;  // for each share the weight before its next node, and last the total
};

}  // namespace detail

/// Collective: synchronizes, and saves every node with its weight and edges, and the number of steps done.
template <class T, sync_mode Mode, class Update>
void save_checkpoint(graph<T, Mode, Update>& saved, const checkpoint_folder& folder) {
  auto& part = detail::graph_access::part(saved);
  part.synchronize("save_checkpoint");
  const std::array summary{saved.steps_done(), detail::id_bound(part.mail.network, part.nodes)};
  store_of(folder).save(part.mail.network, detail::describe_graph<T>(saved.seed()), detail::to_bytes(summary),
                        {}, [&](const auto& add) {
                          detail::bytes item;
                          saved.visit([&](node each) {
                            item.clear();
                            detail::writer out{item};
                            out.write(saved.weight(each));
                            out.write(std::uint64_t{saved.out_edges(each).size()});
                            for (const edge leaving : saved.out_edges(each)) {
                              out.write(saved.id(leaving.other));
                              out.write(leaving.layer);
                              out.write(leaving.weight);
                            }
                            detail::store(part.values[each.slot], item);
                            add({static_cast<std::uint64_t>(saved.id(each)), item});
                          });
                        });
}

/// Collective: fills an empty graph from a checkpoint, on any rank count and in any mode. Without a
/// partition, nodes go to the ranks that they were on, or on another rank count are spread evenly in that
/// order.
template <class T, sync_mode Mode, class Update>
void resume(graph<T, Mode, Update>& empty, const checkpoint_folder& folder,
            const std::optional<partition>& rule = {}) {
  auto& part = detail::graph_access::part(empty);
  detail::endpoint& network = part.mail.network;
  part.meet("resume");
  if (detail::on_any_rank(network, part.nodes.size() > 0))
    detail::fail("only an empty graph can resume from a checkpoint");
  detail::checkpoint_store& store = store_of(folder);
  const detail::manifest& stored = store.open(network, detail::describe_graph<T>(empty.seed()));
  const auto summary = detail::reader{stored.summary}.read<std::array<std::uint64_t, 2>>();
  detail::graph_access::steps(empty) = summary[0];

  std::optional<detail::saved_placement> saved;
  if (!rule) saved.emplace(network, store);
  const auto owner_of = [&](std::uint32_t share, const detail::checkpoint_item& item) {
    return rule ? detail::owner_by(*rule, item.key, summary[1], network.size())
                : saved->next_owner(share, item);
  };
  store.load(network, owner_of, [&](const detail::checkpoint_item& item) {
    detail::reader in{item.content};
    const node made = detail::graph_access::create(empty, node_id{item.key}, T{});
    empty.set_weight(made, in.read<float>());
    for (auto left = in.read<std::uint64_t>(); left > 0; --left) {
      const auto to = in.read<node_id>();
      empty.queue_link(made, to, {in.read<layer>(), in.read<float>()});
    }
    detail::load(part.values[made.slot], in.rest(), stored.archive_version);
  });
  empty.synchronize();
}

}  // namespace lookback
