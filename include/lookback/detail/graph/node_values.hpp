#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "lookback/detail/containers/stable_array.hpp"
#include "lookback/detail/graph/node_table.hpp"
#include "lookback/graph/data_update.hpp"

namespace lookback::detail {

/// The values of the nodes that a rank holds, and what a write means in each mode.
template <class T, sync_mode Mode>
class node_values {
 public:
  node_values(const node_table& nodes, distant_writes policy) : nodes_{&nodes}, policy_{policy} {}

  /// The value that readers see.
  T& operator[](std::uint32_t slot) { return values_[slot]; }

  /// The value that a writer edits.
  T& for_writing(std::uint32_t slot) {
    if constexpr (is_hard(Mode)) {
      return values_[slot];
    } else {
      if (slot >= nodes_->settled_locals()) [[unlikely]] {
        note_write_past_settled(slot);
      }
      if constexpr (Mode == sync_mode::ghost) {
        states_[slot] = state::changed;
        return values_[slot];
      } else {
        if (std::exchange(states_[slot], state::drafted) != state::drafted)
          drafts_[slot] = clone(values_[slot]);
        return drafts_[slot];
      }
    }
  }

  /// Makes room for the nodes that the table has gained.
  void grow() {
    if (states_.size() == nodes_->size()) return;
    states_.resize(nodes_->size());
    values_.grow_to(nodes_->size());
    if constexpr (Mode == sync_mode::global_ghost) drafts_.grow_to(nodes_->size());
  }

  /// Writes a node's value for another rank.
  void write(std::uint32_t slot, writer& out) { writer_.write(out, values_[slot]); }

  void update(std::uint32_t slot, T&& incoming) { data_update<T>::apply(values_[slot], std::move(incoming)); }

  /// Whether the distant copies of a local node are out of date.
  bool changed(std::uint32_t slot) const { return states_[slot] == state::changed; }
  void mark_changed(std::uint32_t slot) { states_[slot] = is_hard(Mode) ? state::clean : state::changed; }
  void mark_all_clean() { std::fill_n(states_.begin(), nodes_->settled_locals(), state::clean); }

  /// Lets readers see what has been written to local nodes.
  void publish() {
    if constexpr (Mode == sync_mode::global_ghost) {
      const auto publish_one = [&](std::uint32_t slot) {
        if (states_[slot] != state::drafted) return;
        update(slot, std::move(drafts_[slot]));
        states_[slot] = state::changed;
      };
      const std::uint32_t locals = nodes_->settled_locals();
      for (std::uint32_t slot = 0; slot < locals; ++slot) publish_one(slot);
      for (std::uint32_t slot = locals; nodes_->changed() && slot < states_.size(); ++slot) {
        if (nodes_->is_local(slot)) publish_one(slot);
      }
    }
  }

  /// Takes back the writes to the distant copies for which `chosen(slot)` holds, and returns their number.
  std::uint64_t drop_writes(auto&& chosen) {
    std::uint64_t dropped = 0;
    for (auto at = distant_writes_.begin(); at != distant_writes_.end();) {
      const std::uint32_t slot = nodes_->find(at->first);
      // Under ghost, a copy that is not refreshed keeps what was written to it. Under global ghost the write
      // went to a draft that no reader sees, so it is always dropped.
      if (Mode == sync_mode::ghost && slot != node_table::absent && !chosen(slot)) {
        ++at;
        continue;
      }
      dropped += at->second.count;
      if (slot != node_table::absent) {
        states_[slot] = state::clean;
        if constexpr (Mode == sync_mode::ghost) update(slot, std::move(at->second.original));
      }
      at = distant_writes_.erase(at);
    }
    return dropped;
  }

  void rearrange(std::span<const std::uint32_t> kept) {
    values_.rearrange(kept);
    if constexpr (Mode == sync_mode::global_ghost) drafts_.rearrange(kept);
    std::vector<state> states(kept.size());
    std::ranges::transform(kept, states.begin(), [&](std::uint32_t slot) { return states_[slot]; });
    states_ = std::move(states);
  }

 private:
  enum class state : std::uint8_t {
    clean,    ///< the distant copies have this value
    changed,  ///< they must be refreshed
    drafted,  ///< a draft holds the next value, under global ghost
  };

  struct distant_write {
    std::uint64_t count = 0;
    T original{};
  };

  /// The node is distant, or has been added since the last `synchronize`.
  [[gnu::noinline]] void note_write_past_settled(std::uint32_t slot) {
    if (nodes_->is_local(slot)) return;
    if (policy_ == distant_writes::refuse) {
      fail("node ", (*nodes_)[slot].id,
           " is distant, so in a ghost mode a write to it would be lost: use post(node, update) to change "
           "it, a read_guard to read it, or a hard mode; or construct the graph with distant_writes::drop");
    }
    distant_write& noted = distant_writes_[(*nodes_)[slot].id];
    if (noted.count++ == 0 && Mode == sync_mode::ghost) noted.original = clone(values_[slot]);
  }

  const node_table* nodes_;
  distant_writes policy_;
  stable_array<T> values_;
  stable_array<T> drafts_;  // the next values, under global ghost
  value_writer<T> writer_;
  std::vector<state> states_;
  std::map<node_id, distant_write> distant_writes_;
};

}  // namespace lookback::detail
