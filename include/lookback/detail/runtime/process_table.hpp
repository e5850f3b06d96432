#pragma once

#include <array>
#include <cstdint>
#include <tuple>

#include "lookback/detail/event/event.hpp"
#include "lookback/detail/event/model_traits.hpp"
#include "lookback/detail/event/tie_order.hpp"
#include "lookback/detail/ownership/placement.hpp"
#include "lookback/detail/support/large_vector.hpp"
#include "lookback/detail/support/prefetch.hpp"

namespace lookback::detail {

/// What the history remembers about one process, so that most events need not look into it.
template <class Model>
struct marks {
  using time = typename Model::time;

  std::uint64_t last = 0;        ///< the process's newest entry in the history
  time latest = long_ago<time>;  ///< the greatest time handled
  tie_state<Model> ties;
  /// The greatest VLT handled. Without windows that is the key of the newest entry.
  [[no_unique_address]] only_if<Model::windowed, key<time>, 1> reach{};
};

/// A process's queued wake-up. Entries in the queue with another serial are stale.
template <class Time>
struct alarm {
  wakeup<Time> due{};
  wakeup_place place{};
  std::uint64_t serial = 0;     ///< zero if none is queued
  Time floor = long_ago<Time>;  ///< the VLTs of successive wake-ups never decrease
};

/// A state that is cheapest to save with every event.
template <class Process>
concept small_state = raw_copyable<Process> && sizeof(Process) <= 128;

/// How a large state's snapshots stand.
struct snapshot_marks {
  std::uint32_t countdown = 0;  ///< events until the next one is taken
  std::uint32_t lineage = index_map::absent;
};

/// A process and what the engine keeps beside it.
template <class Model, class Process>
struct process_slot {
  /// The state is made in place, since it may be too large for the stack.
  process_slot(auto& make, std::size_t index) : state(make(index)) {}

  Process state;
  marks<Model> past{};
  [[no_unique_address]] only_if<has_wakeups<Process>, detail::alarm<typename Model::time>, 3> alarm{};
  [[no_unique_address]] only_if<!small_state<Process>, snapshot_marks, 2> snapshots{};
};

/// This rank's processes, by type and slot.
template <class Model>
class population {
 public:
  /// The ids of the processes of one type, and which of them are here.
  struct roster {
    process_range ids;
    placement where;

    [[gnu::always_inline]] process_id id_of(std::uint32_t slot) const {
      return ids.unchecked(where.item(slot));
    }
  };

  template <class Process>
  struct group : roster {
    large_vector<process_slot<Model, Process>> slots;
  };

  template <class Process>
  group<Process>& of() {
    return std::get<group<Process>>(groups_);
  }

  template <class Process>
  [[gnu::always_inline]] process_slot<Model, Process>& receiver(const event<Model>& queued) {
    return of<Process>().slots[queued.target];
  }

  [[gnu::always_inline]] process_id id_of_receiver(const event<Model>& queued) const {
    return roster_for(queued).id_of(queued.target);
  }

  /// Calls `use(group)` for the group that an event is addressed to.
  [[gnu::always_inline]] decltype(auto) with_group(const event<Model>& to, auto&& use) {
    return with_type<typename Model::processes>(
        to.process_type, [&]<class Process>(std::type_identity<Process>) { return use(of<Process>()); });
  }

  /// Calls `use(resident, id)` for the receiver of a queued event of any type.
  decltype(auto) with_receiver(const event<Model>& queued, auto&& use) {
    return with_group(queued,
                      [&](auto& all) { return use(all.slots[queued.target], id_of_receiver(queued)); });
  }

  void for_each_group(auto&& use) {
    std::apply([&](auto&... each) { (use(each), ...); }, groups_);
  }

  /// Call after the slots of any group have been made.
  void index() {
    std::size_t type = 0;
    bytes_ = 0;
    for_each_group([&](auto& all) {
      arrays_[type++] = {reinterpret_cast<std::uintptr_t>(all.slots.data()), sizeof all.slots[0], &all};
      bytes_ += all.slots.size() * sizeof all.slots[0];
    });
  }

  const placement& placement_for(const event<Model>& sent) const { return roster_for(sent).where; }

  std::size_t bytes() const { return bytes_; }

  [[gnu::always_inline]] void prefetch(const event<Model>& queued) const {
    if constexpr (Model::process_types == 1) {
      prefetch_ends(std::get<0>(groups_).slots[queued.target]);
    } else {
      const auto& [first, stride, listed] = arrays_[queued.process_type];
      prefetch_ends(first + stride * queued.target, stride);
    }
  }

 private:
  [[gnu::always_inline]] const roster& roster_for(const event<Model>& to) const {
    if constexpr (Model::process_types == 1) return std::get<0>(groups_);
    return *std::get<const roster*>(arrays_[to.process_type]);
  }

  typename Model::template per_process<group> groups_;
  std::array<std::tuple<std::uintptr_t, std::size_t, const roster*>, Model::process_types>
      arrays_{};  // to spare a dispatch
  std::size_t bytes_ = 0;
};

}  // namespace lookback::detail
