#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "lookback/detail/graph/node_values.hpp"
#include "lookback/detail/net/buffers_by_rank.hpp"
#include "lookback/detail/net/collectives.hpp"

namespace lookback::detail {

/// Lists of slots, by the rank with which they are exchanged.
using slots_by_rank = std::map<int, std::vector<std::uint32_t>>;

/// Keeps distant copies up to date. Every function that sends is collective.
///
/// Two records travel: the node update {id, data, weight}, and the data update {id, data}. A refresh saves
/// the ids and their look-up: after each change of structure, owner and holder agree on a list of the nodes
/// that are copied, the plan, and a node is named by its place in that list.
template <class T, sync_mode Mode>
class replication {
 public:
  replication(endpoint& network, node_table& nodes, node_values<T, Mode>& values)
      : network_{&network}, nodes_{&nodes}, values_{&values} {}

  /// For each other rank, the local nodes of which it holds copies.
  const slots_by_rank& exports() const { return exports_; }

  /// Tells the owners which nodes this rank holds. The table must have been rearranged.
  void make_plans() {
    imports_.clear();
    for (std::uint32_t slot = nodes_->settled_locals(); slot < nodes_->size(); ++slot)
      imports_[(*nodes_)[slot].owner].push_back(slot);
    exports_ = ask(imports_);
  }

  /// Sends data updates for the local nodes that have changed. Each plan has one message, even if that is
  /// empty, so a rank waits only for its neighbours. An error is kept in `fault`, for the caller to share.
  void refresh(first_error& fault) {
    const channel stream = network_->next_exchange_channel();
    for (const auto& [rank, slots] : exports_) {
      batch_.clear();
      if (!fault.attempt([&] { write_changes(slots, batch_); })) batch_.clear();
      network_->send(rank, stream, batch_);
    }
    values_->mark_all_clean();
    for (std::size_t left = imports_.size(); left > 0;) {
      const std::optional<int> from = network_->receive(any_rank, stream, batch_);
      from ? void(--left) : network_->idle();
      if (from && !batch_.empty()) fault.attempt([&] { read_changes(imports_.at(*from), batch_); });
    }
    network_->finish_sends(stream);
  }

  /// Fetches node updates for the distant nodes for which `wanted(slot)` holds.
  void fetch(auto&& wanted) {
    slots_by_rank lists;
    for (std::uint32_t slot = nodes_->settled_locals(); slot < nodes_->size(); ++slot) {
      if (wanted(slot)) lists[(*nodes_)[slot].owner].push_back(slot);
    }
    push(ask(lists));
  }

  /// Sends node updates for the local nodes whose weights have changed.
  void push_weights() {
    slots_by_rank lists;
    for (const auto& [rank, slots] : exports_) {
      std::ranges::copy_if(slots, std::back_inserter(lists[rank]),
                           [&](std::uint32_t slot) { return (*nodes_)[slot].reweighed; });
    }
    nodes_->clear_reweighed();
    push(lists);
  }

  void write_data_update(std::uint32_t slot, writer& out) {
    out.write((*nodes_)[slot].id);
    values_->write(slot, out);
  }

  /// Returns the node's slot. If the node is not held yet, it is added with this owner.
  std::uint32_t read_data_update(reader& in, int owner) {
    const std::uint32_t slot = nodes_->hold(in.read<node_id>(), owner);
    values_->grow();
    values_->update(slot, in.read<T>());
    nodes_->mark_fetched(slot);
    return slot;
  }

 private:
  /// Sends node updates for the given local nodes.
  void push(const slots_by_rank& lists) {
    buffers_by_rank outgoing;
    run_and_share_errors(*network_, [&] {
      for (const auto& [rank, slots] : lists) {
        writer out{outgoing[rank]};
        for (const std::uint32_t slot : slots) {
          write_data_update(slot, out);
          out.write((*nodes_)[slot].weight);
        }
      }
    });
    const buffers_by_rank arrived = exchange(*network_, std::move(outgoing));
    run_and_share_errors(*network_, [&] {
      for (const auto& [from, content] : arrived) {
        for (reader in{content}; !in.done();) {
          const std::uint32_t slot = read_data_update(in, from);
          nodes_->copy_weight(slot, in.read<float>());
        }
      }
    });
  }

  /// Sends lists of distant nodes to their owners, and returns the lists that others have sent, as local
  /// slots.
  slots_by_rank ask(const slots_by_rank& lists) {
    buffers_by_rank outgoing;
    for (const auto& [rank, slots] : lists) {
      writer out{outgoing[rank]};
      for (const std::uint32_t slot : slots) out.write((*nodes_)[slot].id);
    }
    slots_by_rank asked;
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
    if constexpr (travels_raw<T>) batch.reserve(sizeof count + count * (sizeof(std::uint32_t) + sizeof(T)));
    writer out{batch};
    out.write_sized(bytes_of(changed));
    if constexpr (travels_raw<T>) {
      batch.resize(batch.size() + count * sizeof(T));
      char* to = batch.data() + batch.size() - count * sizeof(T);
      for (const std::uint32_t place : changed)
        std::memcpy(std::exchange(to, to + sizeof(T)), &(*values_)[slots[place]], sizeof(T));
    } else {
      for (const std::uint32_t place : changed) values_->write(slots[place], out);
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
  slots_by_rank imports_;
  slots_by_rank exports_;
  std::vector<std::uint32_t> places_;
  bytes batch_;
};

}  // namespace lookback::detail
