#pragma once

#include <cstring>
#include <span>
#include <utility>
#include <vector>

#include "lookback/detail/control/snapshot_interval.hpp"
#include "lookback/detail/runtime/executor.hpp"
#include "lookback/detail/support/pool.hpp"
#include "lookback/detail/timewarp/history.hpp"

namespace lookback::detail {

/// Saves and restores the states of one process type. This one copies a small state into every entry.
template <class Model, class Process>
class state_saver {
 public:
  explicit state_saver(kernel<Model>& /*rank*/) {}

  void save(process_slot<Model, Process>& owner, history_entry<Model>& into) {
    std::memcpy(into.saved.data(), &owner.state, sizeof(Process));
  }

  /// Gives the process the state that it had before the entry at `index`.
  void restore(process_slot<Model, Process>& owner, const history<Model>& log, std::uint64_t index,
               auto&& /*replay*/) {
    std::memcpy(static_cast<void*>(&owner.state), log[index].saved.data(), sizeof(Process));
  }

  /// The entry has been undone, or is about to be saved again.
  void discard(const history_entry<Model>& /*entry*/) {}

  /// The entry is final and leaves the history.
  void retire(const history_entry<Model>& /*entry*/) {}

  /// Frees what is kept beyond the history, which must be empty.
  void shrink() {}

  std::size_t bytes() const { return 0; }
};

/// Copies a large state only every so many events, and rebuilds the states between by replay.
template <class Model, class Process>
requires(!small_state<Process>) class state_saver<Model, Process> {
 public:
  explicit state_saver(kernel<Model>& rank) : rank_{&rank} {}

  void save(process_slot<Model, Process>& owner, history_entry<Model>& into) {
    interval_.count_event();
    link made{nullptr, false};
    if (owner.snapshots.countdown == 0) {
      made.snapshot = ++copies_ % copies_per_sample == 1 ? copy_and_adapt(owner.state)
                                                         : snapshots_.take_copy(owner.state);
      owner.snapshots.countdown = interval_.events();
    }
    made.relied_on = --owner.snapshots.countdown > 0;
    std::memcpy(into.saved.data(), &made, sizeof made);
  }

  void restore(process_slot<Model, Process>& owner, const history<Model>& log, std::uint64_t index,
               auto&& replay) {
    owner.snapshots.countdown = 0;
    between_.clear();
    while (link_of(log[index]).snapshot == nullptr && log[index].before.last >= log.begin()) {
      between_.push_back(index = log[index].before.last);
    }
    std::span<const event<Model>> trail;
    if (const Process* snapshot = link_of(log[index]).snapshot) {
      owner.state = *snapshot;
    } else {
      const lineage& retired = lineages_[owner.snapshots.lineage];
      owner.state = *retired.base;
      trail = retired.trail;
    }
    const duration began = rank_->network.now();
    for (const auto& since : trail) replay(since);
    for (auto at = between_.rbegin(); at != between_.rend(); ++at) replay(log[*at].handled);
    interval_.count_restore(trail.size() + between_.size(), rank_->network.now() - began);
  }

  void discard(const history_entry<Model>& entry) { give_back(link_of(entry).snapshot); }

  void retire(const history_entry<Model>& entry) {
    const auto [snapshot, relied_on] = link_of(entry);
    if (snapshot != nullptr && !relied_on) return give_back(snapshot);
    lineage& retired = lineage_of(entry);
    if (snapshot != nullptr || !relied_on) rebase(retired, snapshot);
    if (!relied_on) return;
    payloads<Model>::retain(retired.trail.emplace_back(entry.handled));
    ++trail_events_;
  }

  void shrink() {
    for (lineage& retired : lineages_) rebase(retired, nullptr);
    for (auto& each : rank_->processes.template of<Process>().slots) each.snapshots = {};
    lineages_.clear();
    snapshots_ = {};
  }

  std::size_t bytes() const {
    return snapshots_.in_use() * size_.bytes_each() + trail_events_ * sizeof(event<Model>);
  }

 private:
  using link = snapshot_link<Process>;

  static constexpr std::uint64_t copies_per_sample = 32;

  /// A process's last final snapshot and its final events since, for as long as later entries rely on them.
  struct lineage {
    Process* base = nullptr;
    std::vector<event<Model>> trail;
  };

  static link link_of(const history_entry<Model>& entry) { return from_bytes<link>(entry.saved.data()); }

  lineage& lineage_of(const history_entry<Model>& entry) {
    std::uint32_t& index =
        rank_->processes.template of<Process>().slots[entry.handled.target].snapshots.lineage;
    if (index == index_map::absent) {
      index = static_cast<std::uint32_t>(lineages_.size());
      lineages_.emplace_back();
    }
    return lineages_[index];
  }

  void rebase(lineage& retired, Process* snapshot) {
    give_back(std::exchange(retired.base, snapshot));
    for (const auto& since : retired.trail) rank_->out.values.release(since);
    trail_events_ -= retired.trail.size();
    retired.trail.clear();
  }

  void give_back(Process* snapshot) {
    if (snapshot != nullptr) snapshots_.give_back(snapshot);
  }

  [[gnu::noinline]] Process* copy_and_adapt(const Process& state) {
    size_.sample(state);
    const duration began = rank_->network.now();
    Process* made = snapshots_.take_copy(state);
    const duration took = rank_->network.now() - began;
    const auto handled = static_cast<double>(rank_->counts.events_committed + rank_->counts.events_undone);
    const auto handling_ns = static_cast<double>(rank_->clock.spent()[activity::handling].count());
    interval_.adapt(took, size_.bytes_each(), 20 + handling_ns / (handled + 1));
    return made;
  }

  kernel<Model>* rank_;
  pool<Process> snapshots_;
  std::vector<lineage> lineages_;
  std::size_t trail_events_ = 0;
  std::vector<std::uint64_t> between_;

  footprint<Process> size_;
  snapshot_interval interval_;
  std::uint64_t copies_ = 0;
};

}  // namespace lookback::detail
