#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <utility>

#include "lookback/detail/driver/deadlock_report.hpp"
#include "lookback/detail/driver/local_model.hpp"
#include "lookback/detail/driver/run_view.hpp"
#include "lookback/detail/driver/setup.hpp"
#include "lookback/detail/migration/process_mover.hpp"
#include "lookback/detail/ownership/ordered_reduce.hpp"
#include "lookback/detail/runtime/inspection.hpp"

namespace lookback::detail {

template <class Model>
class process_image;

/// What stands behind a `simulation` on one rank. It builds the parts, and has those few calls that need the
/// model's types.
template <class Model>
class engine {
  using time = typename Model::time;

 public:
  [[gnu::cold]] engine(const communicator& group, const options<time>& given)
      : network_{group},
        partition_{validated(given).partition},
        must_balance_{given.balancing.value_or(false)},
        sequential_{is_sequential<Model>(given, network_.size())},
        local_{executor_options_for(given, network_.size(), sequential_), events_, clock_},
        driver_{network_,
                events_,
                clock_,
                local_,
                output_,
                pacing_options_for(network_, given,
                                   protocol_for<Model>(given.protocol, network_.size(), sequential_)),
                adviser(given),
                mover_,
                balancing_for(given)} {}
  engine(const engine&) = delete;
  engine& operator=(const engine&) = delete;
  [[gnu::cold]] ~engine() = default;

  driver<time>& runs() { return driver_; }

  template <class Process>
  const process_group<Model, Process>& group() {
    return local_.typed().processes().template of<Process>();
  }

  /// Collective.
  template <class Process>
  process_range add(std::uint64_t count, auto&& make, const std::optional<partition>& own_rule) {
    constexpr std::size_t type = Model::template process_index<Process>;
    const partition& rule = own_rule ? *own_rule : partition_;
    const auto call = driver_.enter("add");
    require_addable(type, count, rule, own_rule.has_value());
    const auto size = static_cast<std::uint32_t>(count);
    process_range ids;
    driver_.guarded([&] {
      large_vector<process_slot<Model, Process>> slots;
      placement where = place_processes(network_, rule, groups(), sequential_, size, sizeof slots[0],
                                        [&](const placement& own) {
                                          slots.reserve(own.size());
                                          for (std::uint32_t slot = 0; slot < own.size(); ++slot)
                                            slots.emplace_back(make, std::size_t{own.item(slot)});
                                        });
      if (size > 0)
        mover_.template add<Process>(
            !(rule.is_automatic() || (must_balance_ && rule.shape() == partition::kind::block)));
      ids = local_.typed().add(size, std::move(where), std::move(slots));
    });
    return ids;
  }

  /// Collective.
  bool run_until(auto end) {
    const bool complete = driver_.run_until(end);
    if constexpr (Model::scripted) {
      if (complete && !on_any_rank(network_, local_.any_event_left())) waiting_scripts().raise(network_);
    }
    return complete;
  }

  constant_table& constants() { return local_.typed().out().values.constants(); }

  template <class Event>
  void inject(process_id to, time at, Event&& value, priority order) {
    driver_.inject(at, [&](std::uint64_t number) {
      return local_.typed().inject(number, to, at, std::forward<Event>(value), order);
    });
  }

  /// Collective: combines `value_of(slot)` over all processes of a type, in order of id.
  template <class T>
  T reduce(const process_ids& ids, T initial, auto&& value_of, auto& combine) {
    return ordered_reduce(network_, ids.where, ids.all.size(), std::move(initial), value_of, combine);
  }

  // What add-ons get: `run_view`, and these three.

  void add_sink(std::unique_ptr<sink<typename Model::record>> added) {
    driver_.require_usable();
    output_.add(std::move(added));
  }

  /// Exports and imports this rank's processes.
  auto image() { return process_image<Model>{local_.typed()}; }

  /// Shows every event to an inspector before it is handled.
  inspection<Model> inspect() {
    if (!sequential_ && network_.size() > 1)
      fail("the check mode needs protocol::sequential, or a single rank");
    driver_.require_usable();
    local_.keep_to_key_order();
    return inspection<Model>{local_.typed()};
  }

 private:
  /// One id is kept free, to stand for none.
  static constexpr std::uint32_t most_processes = std::numeric_limits<std::uint32_t>::max() - 1;

  const options<time>& validated(const options<time>& given) {
    require_valid(network_, given);
    if (given.protocol == protocol::optimistic && !Model::scripted) require_restorable<Model>();
    return given;
  }

  process_line groups() { return local_.typed().out().rules.groups; }

  /// A group's processes can only move together.
  balancing_options balancing_for(const options<time>& given) const {
    return {sequential_ ? false : given.balancing,
            given.groups ? process_line{*given.groups} : process_line::finest_for(network_.size())};
  }

  auto adviser(const options<time>& given) const -> void (*)() {
    if constexpr (!Model::speculative) {
      if (given.protocol == protocol::automatic && network_.size() > 1 && !given.quiet &&
          network_.rank() == 0)
        return advise_speculation<Model>;
    }
    return nullptr;
  }

  deadlock_report waiting_scripts() {
    deadlock_report report;
    local_.typed().scripts().for_each_waiting([&](process_id self, const auto& wait) {
      report.add(self, [&] {
        const address found = local_.typed().out().rules.addresses.find(self);
        return concat("process ", self, " [", describe_process<Model>(found), "] waits for ",
                      wait.describe());
      });
    });
    return report;
  }

  [[gnu::cold]] void require_addable(std::size_t type, std::uint64_t count, const partition& rule,
                                     bool has_own_rule) {
    require_same(network_, "the processes to add",
                 concat(count, " of type ", type, " under partition ", rule.shape(),
                        rule.is_automatic() ? " at first" : ""));
    if (has_own_rule && groups().units > 0) fail("with groups, all types share the partition in the options");
    if (!driver_.is_fresh()) fail("processes must be added before the first run or injection");
    if (std::exchange(added_[type], true)) fail("the processes of one type must be added in one call");
    if (count > most_processes - local_.typed().out().rules.addresses.size())
      fail("adding ", count, " processes passes the limit of ", most_processes);
  }

  endpoint network_;
  partition partition_;
  bool must_balance_;
  bool sequential_;
  event_channel events_{network_};
  stopwatch clock_{network_};
  local_model<Model> local_;
  committed_output<Model> output_{network_, local_.typed().out()};
  process_mover<Model> mover_{local_.typed()};
  driver<time> driver_;
  std::array<bool, Model::process_types> added_{};
};

/// How add-ons reach a `simulation`.
struct simulation_access {
  static auto run(auto& sim) { return run_view{sim.engine_->runs()}; }
  static auto image(auto& sim) { return sim.engine_->image(); }
  static auto inspect(auto& sim) { return sim.engine_->inspect(); }
  static void add_sink(auto& sim, auto added) { sim.engine_->add_sink(std::move(added)); }
};

}  // namespace lookback::detail
