#pragma once

#include <algorithm>
#include <array>
#include <deque>
#include <map>

#include "lookback/detail/migration/movable_processes.hpp"
#include "lookback/detail/net/collectives.hpp"
#include "lookback/detail/runtime/executor.hpp"

namespace lookback::detail {

/// Moves a model's processes between ranks. What one rank sends to another is, for each free type, a count
/// and that many states; and then their pending events. Wake-ups are left out, since the states give them
/// again.
template <class Model>
class process_mover final : public movable_processes {
 public:
  explicit process_mover(executor<Model>& local) : local_{&local} {}

  /// To be called for each type that has processes. `pinned` says that the user has chosen their ranks.
  template <class Process>
  void add(bool pinned) {
    const char* obstacle = pinned ? "it has been given a partition" : obstacle_to_moving<Process, Model>();
    free_[Model::template process_index<Process>] = obstacle == nullptr;
    if (obstacle != nullptr)
      obstacles_ += concat(obstacles_.empty() ? "" : "; ", type_name<Process>(), ", since ", obstacle);
  }

  bool any_free() const override { return std::ranges::count(free_, true) > 0; }
  bool all_free() const override { return obstacles_.empty(); }
  std::string obstacles() const override { return obstacles_; }

  load_profile load(process_line line) override {
    load_profile found;
    for (std::size_t type = 0; type < Model::process_types; ++type) {
      const process_ids& ids = local_->processes().ids(type);
      const load_counter& counted = local_->processes().load(type);
      for (std::uint32_t shard = 0; counted.first_slot(shard) < ids.where.size(); ++shard) {
        const auto last = std::min<std::uint64_t>(counted.first_slot(shard + 1), ids.where.size()) - 1;
        if (free_[type])
          found.movable.push_back(
              {line.unit_of(ids.where.item(static_cast<std::uint32_t>(last)), ids.all.size()) + 1,
               counted.events(shard)});
        else
          found.fixed += counted.events(shard);
      }
    }
    std::ranges::sort(found.movable, {}, &load_profile::step::end);
    return found;
  }

  void fade_load() override {
    for (std::size_t type = 0; type < Model::process_types; ++type) local_->processes().load(type).fade();
  }

  /// The heap of the states is judged by one of them, and another each time.
  movable_bytes memory() override {
    std::uint64_t states = 0;
    ++samples_;
    for_each_free([&]<class Process>(process_group<Model, Process>& group) {
      if (group.slots.empty()) return;
      std::uint64_t& heap = heap_[Model::template process_index<Process>];
      const std::uint64_t sample = heap_bytes(group.slots[mix(samples_) % group.slots.size()].state);
      heap = heap == 0 ? sample : (3 * heap + sample) / 4;
      states += group.slots.size() * (sizeof group.slots[0] + heap);
    });
    return {states, local_->backlog_bytes()};
  }

  [[gnu::cold]] bool would_move(const division& next, int rank) const override {
    const placements places = placements_for(next, rank);
    bool any = false;
    for (std::size_t type = 0; type < Model::process_types; ++type)
      for_each_leaving(type, places[type], [&](std::uint32_t, int) { any = true; });
    return any;
  }

  [[gnu::cold]] std::uint64_t move(endpoint& network, const division& next) override {
    if constexpr (Model::wakes_and_windows) share_window_trust(network);
    placements places = placements_for(next, network.rank());
    lean_vector<parcel> parcels;
    std::uint64_t left = 0;
    run_and_share_errors(network, [&] { left = pack(places, parcels); });
    parcels = exchange_parcels(network, std::move(parcels));
    run_and_share_errors(network, [&] { unpack(places, parcels, network.rank()); });
    local_->routes().set_several_ranks(!all_free() || next.ranks_in_use() > 1);
    return left;
  }

 private:
  using placements = std::array<placement, Model::process_types>;

  /// What goes to one rank.
  struct consignment {
    bytes content;
    writer out{content};
    std::array<std::uint32_t, Model::process_types> counts{};
  };

  /// A process may have shown on its old rank that its type's windows must not be used.
  void share_window_trust(endpoint& network) {
    std::vector<int> given_up(Model::process_types);
    for (std::size_t type = 0; type < given_up.size(); ++type)
      given_up[type] = local_->windows().given_up(type);
    given_up = sum_of_all(network, given_up);
    for (std::size_t type = 0; type < given_up.size(); ++type) {
      if (given_up[type] > 0) local_->windows().give_up(type);
    }
  }

  placements placements_for(const division& next, int rank) const {
    placements made;
    for (std::size_t type = 0; type < Model::process_types; ++type) {
      if (free_[type])
        made[type] = {next, static_cast<std::uint32_t>(local_->processes().ids(type).all.size()), rank};
    }
    return made;
  }

  void for_each_free(auto&& use) {
    local_->processes().for_each_group([&]<class Process>(process_group<Model, Process>& group) {
      if constexpr (movable_process<Process, Model>) {
        if (free_[Model::template process_index<Process>]) use(group);
      }
    });
  }

  /// Calls `use(slot, rank)` for the processes of a type that leave.
  void for_each_leaving(std::size_t type, const placement& next, auto&& use) const {
    const placement& now = local_->processes().ids(type).where;
    for (std::uint32_t slot = 0; free_[type] && slot < now.size(); ++slot) {
      if (next.slot(now.item(slot)) == placement::elsewhere) use(slot, next.owner(now.item(slot)));
    }
  }

  /// Also gives the events that stay their new slots.
  std::uint64_t pack(const placements& next, lean_vector<parcel>& parcels) {
    std::map<int, consignment> outgoing;
    std::uint64_t left = 0;
    for (std::size_t type = 0; type < Model::process_types; ++type)
      for_each_leaving(type, next[type],
                       [&](std::uint32_t, int rank) { ++outgoing[rank].counts[type], ++left; });
    for (auto& [rank, each] : outgoing) each.out.write(each.counts);
    for_each_free([&]<class Process>(process_group<Model, Process>& group) {
      constexpr std::size_t type = Model::template process_index<Process>;
      for (auto& [rank, each] : outgoing)
        each.content.reserve(each.content.size() + each.counts[type] * sizeof group.slots[0]);
      for_each_leaving(type, next[type], [&](std::uint32_t slot, int rank) {
        writer& out = outgoing[rank].out;
        out.write(group.slots[slot].past.ties);
        out.write(group.slots[slot].state);
      });
    });

    payloads<Model>& values = local_->out().values;
    local_->pending().sift([&](event<Model>& pending) {
      if (!free_[pending.process_type]) return true;
      const placement& where = next[pending.process_type];
      const std::uint32_t item =
          local_->processes().ids(pending.process_type).where.item(pending.receiver_slot());
      if ((pending.receiver = where.slot(item)) != placement::elsewhere) return true;
      if (pending.event_type == Model::wakeup_type) return false;
      pending.receiver = item;
      writer& out = outgoing[where.owner(item)].out;
      out.write(pending);
      values.write_box(pending, out);
      values.release(pending);
      return false;
    });
    for (auto& [rank, each] : outgoing) parcels.emplace_back(parcel{rank, std::move(each.content)});
    return left;
  }

  struct arrival {
    arrival(const parcel& from, const constant_table& constants) : rank{from.rank}, in{from.content} {
      in.use_constants(constants);
    }

    int rank;
    reader in;
    std::array<std::uint32_t, Model::process_types> counts = in.template read<decltype(counts)>();
  };

  void unpack(placements& next, lean_vector<parcel>& parcels, int own_rank) {
    payloads<Model>& values = local_->out().values;
    std::ranges::sort(parcels, {}, &parcel::rank);
    std::deque<arrival> arrivals;
    for (const parcel& each : parcels) arrivals.emplace_back(each, values.constants());
    for_each_free([&]<class Process>(process_group<Model, Process>& group) {
      rebuild(group, std::move(next[Model::template process_index<Process>]), arrivals, own_rank);
    });
    for (arrival& from : arrivals) {
      while (!from.in.done()) {
        auto pending = from.in.template read<event<Model>>();
        values.read_box(pending, from.in);
        pending.status = event_status::ordinary;
        if constexpr (Model::windowed) pending.lookback = pending.time;
        local_->routes().route(pending);
      }
    }
  }

  /// What comes from lower ranks lies before the processes that stay, and the rest after them.
  template <class Process>
  void rebuild(process_group<Model, Process>& group, placement&& next, std::deque<arrival>& arrivals,
               int own_rank) {
    auto old = std::exchange(group.slots, {});
    const placement before = std::exchange(group.ids.where, std::move(next));
    const placement& where = group.ids.where;
    const auto receive = [&](bool lower) {
      for (arrival& from : arrivals) {
        const std::uint32_t count =
            (from.rank < own_rank) == lower ? from.counts[Model::template process_index<Process>] : 0;
        for (std::uint32_t each = 0; each < count; ++each) add_slot(group, from.in);
      }
    };
    if (before.item(0) == where.item(0)) {  // the slots that stay need not move
      while (old.size() > where.size()) old.pop_back();
      group.slots.swap(old);
    }
    group.slots.reserve(where.size());
    receive(true);
    for (std::uint32_t slot = 0; slot < old.size(); ++slot) {
      if (where.slot(before.item(slot)) != placement::elsewhere) group.slots.push_back(std::move(old[slot]));
    }
    receive(false);
    local_->processes().template refresh<Process>();
  }

  template <class Process>
  void add_slot(process_group<Model, Process>& group, reader& in) {
    const auto slot = static_cast<std::uint32_t>(group.slots.size());
    const auto make = [](std::size_t) { return blank<Process>(); };
    process_slot<Model, Process>& made = group.slots.emplace_back(make, std::size_t{});
    made.past.ties = in.read<tie_state<Model>>();
    in.read_over(made.state);
    local_->wakeups().reschedule(made, group.ids.of_slot(slot), slot);
  }

  executor<Model>* local_;
  std::array<bool, Model::process_types> free_{};
  std::string obstacles_;
  std::array<std::uint64_t, Model::process_types> heap_{};  // of one state
  std::uint64_t samples_ = 0;
};

}  // namespace lookback::detail
