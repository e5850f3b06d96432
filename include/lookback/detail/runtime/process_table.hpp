#pragma once

#include <array>
#include <cstdint>
#include <tuple>

#include "lookback/detail/containers/large_vector.hpp"
#include "lookback/detail/control/snapshot_interval.hpp"
#include "lookback/detail/event/event.hpp"
#include "lookback/detail/event/model_traits.hpp"
#include "lookback/detail/event/tie_order.hpp"
#include "lookback/detail/ownership/placement.hpp"
#include "lookback/detail/runtime/load_counter.hpp"
#include "lookback/detail/support/prefetch.hpp"

namespace lookback::detail {

/// How far a process has come. Each entry of the history keeps the cursor from before its event, so these
/// link a process's entries, and a rollback restores them. Most events need only this to see that they are on
/// time.
template <class Model>
struct history_cursor {
  using time = typename Model::time;

  std::uint64_t last = 0;        ///< the process's newest entry in the history
  time latest = long_ago<time>;  ///< the greatest time handled speculatively
  tie_state<Model> ties;
  /// The greatest VLT handled speculatively. Without windows that is the key of the newest entry.
  [[no_unique_address]] only_if<Model::windowed, key<time>, 1> greatest_vlt{};
};

/// The wake-up that a process has in the queue.
template <class Time>
struct queued_wakeup {
  wakeup<Time> due{};
  wakeup_place place{};
  std::uint64_t serial = 0;         ///< zero if none is queued; entries with another serial are stale
  Time least_vlt = long_ago<Time>;  ///< that of the last wake-up, since theirs must never decrease
};

/// A state that is cheapest to save with every event: plain bytes, in up to two cache lines.
template <class Process>
concept small_state = raw_copyable<Process> && sizeof(Process) <= 128;

/// Where a large state stands between two snapshots.
struct snapshot_cursor {
  /// The process has no snapshot to build on, since it has not been speculating.
  static constexpr std::int32_t broken_off = -1;

  std::int32_t countdown = broken_off;              ///< events until the next one is taken
  std::uint32_t base_snapshot = index_map::absent;  ///< its place in the `state_saver`
  restore_record restores{};
};

/// A process and what the engine keeps beside it.
template <class Model, class Process>
struct process_slot {
  /// The state is made in place, since it may be too large for the stack.
  process_slot(auto& make, std::size_t index) : state(make(index)) {}

  Process state;
  history_cursor<Model> past{};
  [[no_unique_address]] only_if<has_wakeups<Process>, queued_wakeup<typename Model::time>, 3> timer{};
  [[no_unique_address]] only_if<!small_state<Process>, snapshot_cursor, 2> snapshots{};
};

/// A process with scripts is never undone, and its `script_process` has the rest.
template <class Model, class Process>
  requires has_script<Process, Model>
struct process_slot<Model, Process> {
  process_slot(auto& make, std::size_t index) : state(make(index)) {}

  Process state;
};

/// The ids of the processes of one type, and which of them are on this rank.
struct process_ids {
  process_range all;
  placement where;

  process_id of_slot(std::uint32_t slot) const { return all.unchecked(where.item(slot)); }
};

/// This rank's processes of one type.
template <class Model, class Process>
struct process_group {
  process_ids ids;
  large_vector<process_slot<Model, Process>> slots;
};

/// This rank's processes, by type and slot.
template <class Model>
class process_table {
  template <class Process>
  using group = process_group<Model, Process>;

 public:
  process_table() {
    for_each_group([&](auto& each) { index(each); });
  }
  process_table(const process_table&) = delete;
  process_table& operator=(const process_table&) = delete;

  /// To be called whenever a type's group has been made or changed.
  template <class Process>
  void refresh() {
    index(of<Process>());
    load(Model::template process_index<Process>).reset(of<Process>().ids.where.size());
  }

  std::size_t bytes() const {
    return std::apply([](const auto&... each) { return ((each.slots.size() * sizeof each.slots[0]) + ...); },
                      groups_);
  }

  load_counter& load(std::size_t type) { return loads_[Model::process_types == 1 ? 0 : type]; }

  template <class Process>
  group<Process>& of() {
    return std::get<group<Process>>(groups_);
  }

  template <class Process>
  const group<Process>& of() const {
    return std::get<group<Process>>(groups_);
  }

  void for_each_group(auto&& use) {
    std::apply([&](auto&... each) { (use(each), ...); }, groups_);
  }

  /// Calls `use(group)` for the processes of a type that is known only at run time.
  decltype(auto) with_group(std::size_t type, auto&& use) {
    return with_type<typename Model::processes>(
        type, [&]<class Process>(std::type_identity<Process>) { return use(of<Process>()); });
  }

  const process_ids& ids(std::size_t type) const {
    if constexpr (Model::process_types == 1) return std::get<0>(groups_).ids;
    return *arrays_[type].ids;
  }

  // These take an event that has been queued on this rank.

  template <class Process>
  process_slot<Model, Process>& receiver(const event<Model>& queued) {
    return of<Process>().slots[queued.receiver_slot()];
  }

  process_id id_of_receiver(const event<Model>& queued) const {
    return ids(queued.process_type).of_slot(queued.receiver_slot());
  }

  /// Calls `use(slot, id)` for a receiver of any type.
  decltype(auto) with_receiver(const event<Model>& queued, auto&& use) {
    return with_group(queued.process_type, [&](auto& all) {
      return use(all.slots[queued.receiver_slot()], id_of_receiver(queued));
    });
  }

  void prefetch(const event<Model>& queued) const {
    if constexpr (Model::process_types == 1) {
      prefetch_ends(std::get<0>(groups_).slots[queued.receiver_slot()]);
    } else {
      const untyped_group& all = arrays_[queued.process_type];
      prefetch_ends(all.first_slot + all.slot_bytes * queued.receiver_slot(), all.slot_bytes);
    }
  }

 private:
  /// What the hot path needs of a group without a jump on its type, which could not be predicted.
  struct untyped_group {
    std::uintptr_t first_slot;
    std::size_t slot_bytes;
    const process_ids* ids;
  };

  template <class Process>
  void index(const group<Process>& each) {
    arrays_[Model::template process_index<Process>] = {reinterpret_cast<std::uintptr_t>(each.slots.data()),
                                                       sizeof each.slots[0], &each.ids};
  }

  typename Model::template per_process<group> groups_;
  std::array<untyped_group, Model::process_types> arrays_{};
  std::array<load_counter, Model::process_types> loads_;
};

}  // namespace lookback::detail
