#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <numeric>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "lookback/detail/graph/node_table.hpp"
#include "lookback/detail/net/buffers_by_rank.hpp"
#include "lookback/detail/ownership/ordered_reduce.hpp"

// Reductions over the nodes of a graph. `term_of(slot)` gives a local node's term. It is a model's code, so
// it runs only within `part.run_model_code`.
namespace lookback::detail {

/// Whether a T is known to hold no floating-point number, so that combining its values rounds nothing.
template <class T>
inline constexpr bool is_exact = std::has_unique_object_representations_v<T>;
template <class T>
inline constexpr bool is_exact<std::vector<T>> = is_exact<T>;
template <class First, class Second>
inline constexpr bool is_exact<std::pair<First, Second>> = (is_exact<First> && is_exact<Second>);
template <class Key, class T>
inline constexpr bool is_exact<std::map<Key, T>> = is_exact<T>;

/// Collective: each rank combines its own terms, and then the ranks combine their results.
template <class T>
T reduce_by_rank(auto& part, T initial, auto&& term_of, auto& combine) {
  std::optional<T> own;
  part.run_model_code("reduce", [&] {
    for (std::uint32_t slot = 0; slot < part.nodes().size(); ++slot) {
      if (!part.nodes().is_live_local(slot)) continue;
      T term = term_of(slot);
      own = own ? combine(std::move(*own), std::move(term)) : std::move(term);
    }
  });
  std::optional<T> all = all_reduce_or_raise(part.network(), own ? &*own : nullptr, combine);
  return all ? combine(std::move(initial), std::move(*all)) : initial;
}

/// Collective: how many items the lower ranks have.
inline std::uint64_t count_before(endpoint& network, std::uint64_t own) {
  std::vector<std::uint64_t> counts(static_cast<std::size_t>(network.size()));
  counts[static_cast<std::size_t>(network.rank())] = own;
  counts = sum_of_all(network, counts);
  return std::accumulate(counts.begin(), counts.begin() + network.rank(), std::uint64_t{});
}

/// The ids that some ranks own.
struct id_extent {
  std::uint64_t count = 0;
  node_id first{};
  node_id last{};
  bool ascending = true;  ///< each rank's ids follow those of the ranks before it

  friend id_extent operator+(const id_extent& low, const id_extent& high) {
    if (low.count == 0 || high.count == 0) return low.count == 0 ? high : low;
    return {low.count + high.count, low.first, high.last,
            low.ascending && high.ascending && low.last < high.first};
  }
};

/// Collective: cuts all `count` ids into one range for each rank, of about equal size, as a sample sort does.
/// Returns where the ranges after the first begin.
inline std::vector<node_id> splitters_of(endpoint& network, const node_table& nodes,
                                         const std::vector<std::uint32_t>& slots, std::uint64_t count) {
  // The ranges need only be roughly even, and every rank gets all samples, so these are few.
  constexpr std::uint64_t samples_per_rank = 32;
  const auto ranks = static_cast<std::uint64_t>(network.size());
  const std::uint64_t stride = count / (samples_per_rank * ranks) + 1;
  std::vector<node_id> samples;
  for (const std::uint32_t slot : slots) {
    if (mix(static_cast<std::uint64_t>(nodes[slot].id)) % stride == 0) samples.push_back(nodes[slot].id);
  }
  samples =
      all_reduce(network, samples, [](const std::vector<node_id>& low, const std::vector<node_id>& high) {
        std::vector<node_id> both(low.size() + high.size());
        std::ranges::merge(low, high, both.begin());
        return both;
      });
  std::vector<node_id> splitters;
  for (std::uint64_t rank = 1; rank < ranks && !samples.empty(); ++rank)
    splitters.push_back(samples[rank * samples.size() / ranks]);
  return splitters;
}

/// The terms that have arrived, each written as an id and a sized block of bytes, in order of id.
inline std::vector<std::pair<node_id, byte_view>> merge_terms(const buffers_by_rank& arrived) {
  std::vector<std::pair<node_id, byte_view>> terms;
  for (const auto& [from, content] : arrived) {
    for (reader in{content}; !in.done();) terms.push_back({in.read<node_id>(), in.read_sized()});
  }
  std::ranges::stable_sort(terms, {}, [](const auto& each) { return each.first; });
  return terms;
}

/// Collective: combines the terms along one tree over the nodes in order of id, so that the result has the
/// same bits wherever the nodes live. Terms travel one by one only if the ranks' ids interleave.
template <class T>
T reduce_by_id(auto& part, T initial, auto&& term_of, auto& combine) {
  endpoint& network = part.network();
  const node_table& nodes = part.nodes();
  const std::vector<std::uint32_t> slots = nodes.live_locals_by_id();
  const id_extent own =
      slots.empty() ? id_extent{} : id_extent{slots.size(), nodes[slots.front()].id, nodes[slots.back()].id};
  const id_extent all = all_reduce(network, own, std::plus<>{});
  reduction_tree<T> tree;
  if (all.ascending) {
    std::uint64_t index = count_before(network, slots.size());
    part.run_model_code("reduce", [&] {
      for (const std::uint32_t slot : slots) tree.add(index++, term_of(slot), combine);
    });
  } else {
    const std::vector<node_id> splitters = splitters_of(network, nodes, slots, all.count);
    buffers_by_rank by_range;
    part.run_model_code("reduce", [&] {
      bytes term;
      for (const std::uint32_t slot : slots) {
        term.clear();
        writer{term}.write(term_of(slot));
        const node_id id = nodes[slot].id;
        writer out{by_range[static_cast<int>(std::ranges::upper_bound(splitters, id) - splitters.begin())]};
        out.write(id);
        out.write_sized(term);
      }
    });
    const buffers_by_rank arrived = exchange(network, std::move(by_range));
    const auto terms = merge_terms(arrived);
    std::uint64_t index = count_before(network, terms.size());
    run_and_share_errors(network, [&] {
      for (const auto& each : terms) tree.add(index++, reader{each.second}.read<T>(), combine);
    });
  }
  return std::move(tree).fold_all(network, std::move(initial), combine);
}

}  // namespace lookback::detail
