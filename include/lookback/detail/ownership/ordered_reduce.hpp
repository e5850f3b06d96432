#pragma once

#include <cstdint>
#include <utility>

#include "lookback/detail/containers/lean_vector.hpp"
#include "lookback/detail/net/collectives.hpp"
#include "lookback/detail/ownership/placement.hpp"
#include "lookback/detail/values/stored_value.hpp"

namespace lookback::detail {

/// The combined value of 2^height consecutive indices, of which the first is a multiple of that number.
template <class T>
struct complete_subtree {
  std::uint64_t position = 0;  // among the subtrees of its height
  std::uint64_t height = 0;
  T value = blank<T>();
};

/// Combines values along one fixed binary tree over their indices, so that even a floating-point sum has the
/// same bits on any rank count. It holds the complete subtrees of a contiguous range of indices.
template <class T>
class reduction_tree {
 public:
  using subtree = complete_subtree<T>;

  void add(std::uint64_t index, T value, auto& combine) { push({index, 0, std::move(value)}, combine); }

  /// Collective: joins the trees of all ranks, whose ranges follow one another, and folds them into `total`.
  T fold_all(endpoint& network, T total, auto& combine) && {
    const auto join = [&](bytes& low, byte_view high) {
      subtrees_.clear();
      push_encoded(low, combine);
      push_encoded(high, combine);
      low = encoded();
    };
    const bytes all = all_reduce_bytes_or_raise(network, [&] { return encoded(); }, join);
    subtrees_.clear();
    push_encoded(all, combine);
    for (subtree& each : subtrees_) total = combine(std::move(total), std::move(each.value));
    return total;
  }

 private:
  [[gnu::noinline]] bytes encoded() const {
    bytes all;
    writer out{all};
    for (const subtree& each : subtrees_) out.write(each);
    return all;
  }

  [[gnu::noinline]] void push_encoded(byte_view trees, auto& combine) {
    for (reader in{trees}; !in.done();) push(in.read<subtree>(), combine);
  }

  /// Joins the new subtree with its left sibling for as long as that is here, like a carry in binary
  /// addition.
  void push(subtree right, auto& combine) {
    for (; !subtrees_.empty() && right.position % 2 == 1; subtrees_.pop_back()) {
      subtree& left = subtrees_.back();
      if (left.height != right.height) break;
      right = {right.position / 2, right.height + 1, combine(std::move(left.value), std::move(right.value))};
    }
    subtrees_.emplace_back(std::move(right));
  }

  lean_vector<subtree> subtrees_;
};

/// Collective: sends the term of each local item to the rank that would own the item under a block partition.
/// There it calls `accept(item, term)`, in the order of the items.
[[gnu::noinline]] inline void send_terms_to_blocks(endpoint& network, const placement& where,
                                                   std::uint64_t count,
                                                   function_ref<bytes(std::uint32_t slot)> term_of,
                                                   function_ref<void(std::uint64_t item, byte_view)> accept) {
  lean_vector<parcel> by_block;
  run_and_share_errors(network, [&] {
    const partition blocks = partition::block();
    for (std::uint32_t slot = 0; slot < where.size(); ++slot) {
      const int to = blocks.owner(where.item(slot), count, network.size());  // never less than the last
      if (by_block.empty() || by_block.back().rank != to) by_block.emplace_back(parcel{to, {}});
      writer out{by_block.back().content};
      out.write(where.item(slot));
      out.write_sized(term_of(slot));
    }
  });
  const lean_vector<parcel> arrived = exchange_parcels(network, std::move(by_block));
  run_and_share_errors(network, [&] {
    const std::uint64_t first = partition::block_begin(network.rank(), count, network.size());
    lean_vector<byte_view> block;
    block.resize(partition::block_begin(network.rank() + 1, count, network.size()) - first);
    for (const auto& [from, content] : arrived) {
      for (reader in{content}; !in.done();) {
        const auto item = in.read<std::uint32_t>();
        block[item - first] = in.read_sized();
      }
    }
    for (std::size_t at = 0; at < block.size(); ++at) accept(first + at, block[at]);
  });
}

/// Collective: reduces `value_of(slot)` over all `count` items of a placement, in the order of the items.
template <class T>
T ordered_reduce(endpoint& network, const placement& where, std::uint64_t count, T initial, auto&& value_of,
                 auto combine) {
  reduction_tree<T> tree;
  if (where.in_blocks()) {
    run_and_share_errors(network, [&] {
      for (std::uint32_t slot = 0; slot < where.size(); ++slot)
        tree.add(where.item(slot), value_of(slot), combine);
    });
  } else {
    send_terms_to_blocks(
        network, where, count, [&](std::uint32_t slot) { return to_bytes<T>(value_of(slot)); },
        [&](std::uint64_t item, byte_view term) { tree.add(item, decode_operand<T>(term), combine); });
  }
  return std::move(tree).fold_all(network, std::move(initial), combine);
}

}  // namespace lookback::detail
