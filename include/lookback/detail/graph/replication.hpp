#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "lookback/detail/graph/node_values.hpp"
#include "lookback/detail/net/collectives.hpp"

namespace lookback::detail {

/// Keeps distant copies up to date. Every function is collective.
///
/// Two records travel: the node update {id, data, weight}, and the data update {id, data}. In a refresh the
/// id of a data update is the node's place in a plan that both ranks have kept since the structure last
/// changed.
template <class T, sync_mode Mode>
class replication {
 public:
  replication(endpoint& network, node_table& nodes, node_values<T, Mode>& values)
      : network_{&network}, nodes_{&nodes}, values_{&values} {}

  /// For each other rank, the local nodes of which it holds copies.
  const std::map<int, std::vector<std::uint32_t>>& exports() const { return exports_; }

  /// Tells the owners which nodes this rank holds. The table must have been rearranged.
  void make_plans() {
    imports_.clear();
    for (std::uint32_t slot = nodes_->settled_locals(); slot < nodes_->size(); ++slot)
      imports_[(*nodes_)[slot].owner].push_back(slot);
    exports_ = ask(imports_);
  }

  /// Sends data updates for the local nodes that have changed.
  void refresh() {
    buffers_by_rank outgoing;
    std::string fault = attempt([&] {
      for (const auto& [rank, slots] : exports_) write_changes(slots, outgoing[rank]);
    });
    std::erase_if(outgoing, [&](const auto& each) { return each.second.empty() || !fault.empty(); });
    values_->mark_all_clean();
    const buffers_by_rank arrived = exchange(*network_, std::move(outgoing));
    run_and_share_errors(*network_, [&] {
      if (!fault.empty()) throw error{fault};
      for (const auto& [from, content] : arrived) read_changes(imports_[from], content);
    });
  }

  /// Fetches node updates for the distant nodes for which `wanted(slot)` holds.
  void fetch(auto&& wanted) {
    std::map<int, std::vector<std::uint32_t>> lists;
    for (std::uint32_t slot = nodes_->settled_locals(); slot < nodes_->size(); ++slot) {
      if (wanted(slot)) lists[(*nodes_)[slot].owner].push_back(slot);
    }
    push(ask(lists));
  }

  /// Sends node updates for the given local nodes, by rank.
  void push(const std::map<int, std::vector<std::uint32_t>>& lists) {
    buffers_by_rank outgoing;
    run_and_share_errors(*network_, [&] {
      for (const auto& [rank, slots] : lists) {
        writer out{outgoing[rank]};
        for (const std::uint32_t slot : slots) write_node(slot, out);
      }
    });
    const buffers_by_rank arrived = exchange(*network_, std::move(outgoing));
    run_and_share_errors(*network_, [&] {
      for (const auto& [from, content] : arrived) {
        for (reader in{content}; !in.done();) read_node(in, from);
      }
    });
  }

  void write_node(std::uint32_t slot, writer& out) {
    out.write((*nodes_)[slot].id);
    out.write((*values_)[slot]);
    out.write((*nodes_)[slot].weight);
  }

  std::uint32_t read_node(reader& in, int owner) {
    const std::uint32_t slot = nodes_->hold(in.read<node_id>(), owner);
    values_->grow();
    values_->update(slot, in.read<T>());
    (*nodes_)[slot].weight = in.read<float>();
    (*nodes_)[slot].fetched = true;
    return slot;
  }

 private:
  /// Sends lists of distant nodes to their owners, and returns the lists that others have sent, as local
  /// slots.
  std::map<int, std::vector<std::uint32_t>> ask(const std::map<int, std::vector<std::uint32_t>>& lists) {
    buffers_by_rank outgoing;
    for (const auto& [rank, slots] : lists) {
      writer out{outgoing[rank]};
      for (const std::uint32_t slot : slots) out.write((*nodes_)[slot].id);
    }
    std::map<int, std::vector<std::uint32_t>> asked;
    for (const auto& [from, content] : exchange(*network_, std::move(outgoing))) {
      std::vector<std::uint32_t>& slots = asked[from];
      for (reader in{content}; !in.done();) slots.push_back(nodes_->find(in.read<node_id>()));
    }
    return asked;
  }

  /// The places of the changed nodes, and then their values.
  void write_changes(const std::vector<std::uint32_t>& slots, bytes& batch) {
    places_.resize(slots.size());
    std::size_t count = 0;
    for (std::uint32_t place = 0; place < slots.size(); ++place) {
      places_[count] = place;
      count += values_->changed(slots[place]) ? 1U : 0U;
    }
    if (count == 0) return;
    const std::span<const std::uint32_t> changed{places_.data(), count};
    if constexpr (raw_copyable<T>) batch.reserve(sizeof count + count * (sizeof(std::uint32_t) + sizeof(T)));
    writer out{batch};
    out.write_sized(bytes_of(changed));
    if constexpr (raw_copyable<T>) {
      batch.resize(batch.size() + count * sizeof(T));
      char* to = batch.data() + batch.size() - count * sizeof(T);
      for (const std::uint32_t place : changed)
        std::memcpy(std::exchange(to, to + sizeof(T)), &(*values_)[slots[place]], sizeof(T));
    } else {
      for (const std::uint32_t place : changed) out.write((*values_)[slots[place]]);
    }
  }

  void read_changes(const std::vector<std::uint32_t>& slots, byte_view batch) {
    reader in{batch};
    for (reader places{in.read_sized()}; !places.done();)
      values_->update(slots[places.read<std::uint32_t>()], in.read<T>());
  }

  endpoint* network_;
  node_table* nodes_;
  node_values<T, Mode>* values_;
  std::map<int, std::vector<std::uint32_t>> imports_;
  std::map<int, std::vector<std::uint32_t>> exports_;
  std::vector<std::uint32_t> places_;
};

}  // namespace lookback::detail
