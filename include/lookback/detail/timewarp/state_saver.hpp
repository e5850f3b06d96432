#pragma once

#include <cstring>
#include <span>
#include <utility>
#include <vector>

#include "lookback/detail/containers/copy_mode.hpp"
#include "lookback/detail/containers/pool.hpp"
#include "lookback/detail/control/snapshot_interval.hpp"
#include "lookback/detail/control/stopwatch.hpp"
#include "lookback/detail/runtime/executor.hpp"
#include "lookback/detail/timewarp/history_entry.hpp"
#include "lookback/detail/values/footprint.hpp"

namespace lookback::detail {

/// Saves and restores the states of one process type. This one copies a small state into every entry.
template <class Model, class Process>
class state_saver {
 public:
  state_saver(executor<Model>& /*local*/, const stopwatch& /*clock*/) {}

  void save(process_slot<Model, Process>& owner, history_entry<Model>& into) {
    std::memcpy(into.saved.data(), &owner.state, sizeof(Process));
  }

  /// Gives the process the state that it had before the entry at `index`.
  void restore(process_slot<Model, Process>& owner, const history_log<Model>& log, std::uint64_t index,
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
  saving_time times() const { return {}; }

  /// The history is empty, and may stay so for long. This frees what would grow meanwhile.
  void end_speculation() {}
};

/// Copies a large state only every so many events, and rebuilds a state between two copies by coasting
/// forward: it restores the earlier copy, and handles the events since then again with their sends muted.
template <class Model, class Process>
  requires(!small_state<Process>)
class state_saver<Model, Process> {
 public:
  state_saver(executor<Model>& local, const stopwatch& clock) : local_{&local}, clock_{&clock} {}

  void save(process_slot<Model, Process>& owner, history_entry<Model>& into) {
    interval_.count_event();
    link made{nullptr, false};
    if (owner.snapshots.countdown <= 0) {
      made.snapshot = ++copies_ % copies_per_sample == 1 ? copy_and_adapt(owner.state) : copy(owner.state);
      const duration took{static_cast<duration::rep>(interval_.copy_ns())};
      times_.all += took;
      if (owner.snapshots.countdown == snapshot_cursor::broken_off) times_.first += took;
      owner.snapshots.countdown = static_cast<std::int32_t>(interval_.plan(owner.snapshots.restores));
    }
    made.relied_on = --owner.snapshots.countdown > 0;
    std::memcpy(into.saved.data(), &made, sizeof made);
  }

  void restore(process_slot<Model, Process>& owner, const history_log<Model>& log, std::uint64_t index,
               auto&& replay) {
    owner.snapshots.restores.count_restore(
        static_cast<std::uint32_t>(std::max(std::exchange(owner.snapshots.countdown, 0), 0)));
    between_.clear();
    while (link_of(log[index]).snapshot == nullptr && log[index].before.last >= log.begin()) {
      between_.push_back(index = log[index].before.last);
    }
    std::span<const event<Model>> final_events;
    if (const auto* snapshot = link_of(log[index]).snapshot) {
      restore_from(*snapshot, owner.state);
    } else {
      const base_snapshot& base = bases_[owner.snapshots.base_snapshot];
      restore_from(*base.state, owner.state);
      final_events = base.coast_forward_events;
    }
    const duration began = clock_->now();
    for (const auto& since : final_events) replay(since);
    for (auto at = between_.rbegin(); at != between_.rend(); ++at) replay(log[*at].handled);
    interval_.count_restore(final_events.size() + between_.size(), clock_->now() - began);
  }

  void discard(const history_entry<Model>& entry) { give_back(link_of(entry).snapshot); }

  void retire(const history_entry<Model>& entry) {
    const auto [snapshot, relied_on] = link_of(entry);
    if (snapshot != nullptr && !relied_on) return give_back(snapshot);
    base_snapshot& base = base_of(entry);
    if (snapshot != nullptr || !relied_on) rebase(base, snapshot);
    if (!relied_on) return;
    payloads<Model>::retain(base.coast_forward_events.emplace_back(entry.handled));
    ++kept_events_;
  }

  void shrink() {
    for (base_snapshot& base : bases_) rebase(base, nullptr);
    for (auto& each : local_->processes().template of<Process>().slots) each.snapshots = {};
    bases_.clear();
    snapshots_ = {};
  }

  std::size_t bytes() const {
    return snapshots_.in_use() * size_.bytes_each() + kept_events_ * sizeof(event<Model>);
  }

  saving_time times() const { return times_; }

  void end_speculation() {
    if (has_marks_ && !bases_.empty()) shrink();
  }

 private:
  using link = snapshot_link<Process>;

  /// Keeps the estimate of an event above zero before any has been timed.
  static constexpr double least_event_ns = 20;
  /// Timing a copy and measuring its size cost more than most copies, so only some are sampled.
  static constexpr std::uint64_t copies_per_sample = 32;

  /// Fossil collection may free the entry that holds a process's last snapshot, while later entries still
  /// need it. Then the snapshot is kept here, with the final events that came after it.
  struct base_snapshot {
    snapshot_of<Process>* state = nullptr;
    std::vector<event<Model>> coast_forward_events;
  };

  static link link_of(const history_entry<Model>& entry) { return from_bytes<link>(entry.saved.data()); }

  base_snapshot& base_of(const history_entry<Model>& entry) {
    std::uint32_t& index =
        local_->processes().template receiver<Process>(entry.handled).snapshots.base_snapshot;
    if (index == index_map::absent) {
      index = static_cast<std::uint32_t>(bases_.size());
      bases_.emplace_back();
    }
    return bases_[index];
  }

  void rebase(base_snapshot& base, snapshot_of<Process>* snapshot) {
    give_back(std::exchange(base.state, snapshot));
    for (const auto& since : base.coast_forward_events) local_->out().values.release(since);
    kept_events_ -= base.coast_forward_events.size();
    base.coast_forward_events.clear();
  }

  snapshot_of<Process>* copy(const Process& state) {
    const copy_mode marking{copy_mode::mark};
    const std::uint64_t marks = copy_mode::marks_made;
    snapshot_of<Process>* made = snapshots_.take();
    *made = state;
    has_marks_ |= marks != copy_mode::marks_made;
    return made;
  }

  static void restore_from(const snapshot_of<Process>& snapshot, Process& state) {
    const copy_mode undoing{copy_mode::undo};
    state = *snapshot;
  }

  /// A snapshot is kept for its memory, unless it would keep a journal growing.
  void give_back(snapshot_of<Process>* snapshot) {
    if (snapshot == nullptr) return;
    if (has_marks_) snapshot->reset();
    snapshots_.give_back(snapshot);
  }

  [[gnu::noinline]] snapshot_of<Process>* copy_and_adapt(const Process& state) {
    const duration began = clock_->now();
    snapshot_of<Process>* made = copy(state);
    const duration took = clock_->now() - began;
    size_.sample(**made);
    if (has_marks_) interval_.expect_costly_freeing();
    const auto handled =
        static_cast<double>(local_->counts().events_committed + local_->counts().events_undone);
    const auto handling_ns = static_cast<double>(clock_->spent()[activity::handling].count());
    interval_.adapt(took, size_.bytes_each(), least_event_ns + handling_ns / (handled + 1));
    return made;
  }

  executor<Model>* local_;
  const stopwatch* clock_;
  pool<snapshot_of<Process>> snapshots_;
  std::vector<base_snapshot> bases_;
  std::size_t kept_events_ = 0;
  std::vector<std::uint64_t> between_;

  footprint<Process> size_;
  snapshot_interval interval_;
  std::uint64_t copies_ = 0;
  saving_time times_;
  bool has_marks_ = false;
};

}  // namespace lookback::detail
