#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>
#include <vector>

#include "lookback/engine/history.hpp"
#include "lookback/engine/kernel.hpp"
#include "lookback/support/pool.hpp"

namespace lookback::detail {

/// Saves and restores the states of one process type. This one copies a small state into every entry.
template <class Model, class Process>
class state_saver {
 public:
  explicit state_saver(kernel<Model>& /*rank*/) {}

  void save(resident<Model, Process>& owner, history_entry<Model>& into) {
    std::memcpy(into.saved.data(), &owner.state, sizeof(Process));
  }

  /// Gives the process the state that it had before the entry at `index`.
  void restore(resident<Model, Process>& owner, const history<Model>& log, std::uint64_t index,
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

/// Copies a large state only every so many events, and rebuilds the states between by replay. The interval
/// balances the cost of copies against that of replays (after Rönngren and Ayani, PADS 1994).
template <class Model, class Process>
requires(!small_state<Process>) class state_saver<Model, Process> {
 public:
  explicit state_saver(kernel<Model>& rank) : rank_{&rank} {}

  void save(resident<Model, Process>& owner, history_entry<Model>& into) {
    ++saves_;
    link made{nullptr, false};
    if (owner.snapshots.countdown == 0) {
      made.snapshot = ++copies_ % copies_per_sample == 1 ? copy_and_adapt(owner.state) : snapshots_.take_copy(owner.state);
      owner.snapshots.countdown = interval_;
    }
    made.relied_on = --owner.snapshots.countdown > 0;
    std::memcpy(into.saved.data(), &made, sizeof made);
  }

  void restore(resident<Model, Process>& owner, const history<Model>& log, std::uint64_t index,
               auto&& replay) {
    ++restores_;
    owner.snapshots.countdown = 0;
    between_.clear();
    while (link_of(log[index]).snapshot == nullptr && log[index].before.last >= log.begin()) {
      between_.push_back(index = log[index].before.last);
    }
    if (const Process* snapshot = link_of(log[index]).snapshot) {
      owner.state = *snapshot;
    } else {
      const lineage& retired = lineages_[owner.snapshots.lineage];
      owner.state = *retired.base;
      for (const auto& since : retired.trail) replay(since);
    }
    for (auto at = between_.rbegin(); at != between_.rend(); ++at) replay(log[*at].handled);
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
    for (auto& each : rank_->processes.template of<Process>().residents) each.snapshots = {};
    lineages_.clear();
    snapshots_ = {};
  }

  std::size_t bytes() const {
    return snapshots_.in_use() * size_.bytes_each() + trail_events_ * sizeof(event<Model>);
  }

 private:
  using link = snapshot_link<Process>;

  static constexpr std::uint64_t copies_per_sample = 32;
  static constexpr double cheap_copy_ns = 150;  // below this, keeping a trail costs more than it saves
  static constexpr double bytes_per_ns = 16;

  /// A process's last final snapshot and its final events since, for as long as later entries rely on them.
  struct lineage {
    Process* base = nullptr;
    std::vector<event<Model>> trail;
  };

  static link link_of(const history_entry<Model>& entry) { return from_bytes<link>(entry.saved.data()); }

  lineage& lineage_of(const history_entry<Model>& entry) {
    std::uint32_t& index =
        rank_->processes.template of<Process>().residents[entry.handled.target].snapshots.lineage;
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
    const auto took = static_cast<double>((rank_->network.now() - began).count());
    const double by_size = static_cast<double>(size_.bytes_each()) / bytes_per_ns;
    copy_ns_ =
        std::max(by_size, copies_ == 1 ? took : copy_ns_ + (std::min(took, 2 * copy_ns_) - copy_ns_) / 4);

    const auto handled = static_cast<double>(rank_->counts.events_committed + rank_->counts.events_undone);
    const double event_ns =
        20 + static_cast<double>(rank_->clock.spent()[activity::handling].count()) / (handled + 1);
    const double restore_rate = static_cast<double>(restores_ + 1) / static_cast<double>(saves_ + 10'000);
    const double best = std::min(std::sqrt(2 * copy_ns_ / (restore_rate * event_ns)), copy_ns_ / 4);
    interval_ = copy_ns_ < cheap_copy_ns ? 1 : static_cast<std::uint32_t>(std::clamp(best, 1.0, 4096.0));
    if (saves_ > 1'000'000) {
      saves_ /= 2;
      restores_ /= 2;
    }
    return made;
  }

  kernel<Model>* rank_;
  pool<Process> snapshots_;
  std::vector<lineage> lineages_;
  std::size_t trail_events_ = 0;
  std::vector<std::uint64_t> between_;

  footprint<Process> size_;
  double copy_ns_ = 0;
  std::uint32_t interval_ = 1;
  std::uint64_t saves_ = 0;
  std::uint64_t copies_ = 0;
  std::uint64_t restores_ = 0;
};

}  // namespace lookback::detail
