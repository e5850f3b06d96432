#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <type_traits>
#include <utility>

#include "lookback/detail/driver/engine.hpp"
#include "lookback/detail/driver/stop_condition.hpp"
#include "lookback/state/timeline.hpp"

namespace lookback {

/// A discrete-event simulation over the ranks of a communicator. Its result is that of handling every event
/// in key order on one process, whatever the rank count, partition and protocol.
///
/// `Processes`, `Events` and `Record` are each one type, or several as `one_of<...>`. Every rank makes the
/// same calls in the same order, destruction included, except for `now`, `processes` and `visit`. Errors are
/// thrown on every rank.
template <class Processes, class Events = no_events, time_type Time = double, class Record = no_output>
class simulation {
 public:
  using time = Time;
  using model = detail::model<Processes, Events, Time, Record>;
  using record = typename model::record;  ///< for `one_of<Records...>`, a `std::variant` of them

 private:
  static constexpr bool well_formed = detail::well_formed<model>;
  using only_process =
      std::conditional_t<model::process_types == 1, detail::mp::mp_front<typename model::processes>, void>;

 public:
  explicit simulation(const communicator& group, const options<Time>& settings = {}) {
    if constexpr (well_formed)
      engine_ = {new detail::engine<model>{group, settings},
                 [](detail::engine<model>* done) { delete done; }};
  }
  simulation(simulation&&) noexcept = default;
  simulation& operator=(simulation&&) noexcept = default;

  /// Keeps data that never changes for as long as the simulation lives, and returns a handle that states,
  /// events and records can hold. Nothing is sent or saved: every rank, and a resumed run, passes the same
  /// data in the same order.
  template <class T>
  constant<T> share(T value) {
    if constexpr (well_formed) return engine_->constants().add(std::move(value));
    return {};
  }

  /// Adds all `count` processes of one type. `make(index)` returns one, and is called only on its rank.
  template <std::integral Count, std::invocable<std::size_t> Factory>
  process_range add(Count count, Factory&& make, const std::optional<partition>& where = {}) {
    using process = std::remove_cvref_t<std::invoke_result_t<Factory, std::size_t>>;
    if constexpr (listed<process>() && well_formed) {
      if (std::cmp_less(count, 0)) detail::fail("the number of processes, ", count, ", is negative");
      return engine_->template add<process>(static_cast<std::uint64_t>(count), make, where);
    }
    return {};
  }

  /// Handles all events before `end`, or stops at a condition of `stop_when`. Later events stay pending.
  /// Returns whether `end` was reached. Throws if scripts are left that can never go on.
  bool run_until(auto end) {
    if constexpr (well_formed) return engine_->run_until(end);
    return false;
  }

  /// Every event before this time has been handled.
  Time now() const { return engine_->runs().now(); }

  /// Adds an event from outside the model, at `now()` or later.
  template <class Event>
  void inject(process_id to, auto when, Event&& event, priority order = {}) {
    engine_->inject(to, detail::checked_time<Time>(when, "time"), std::forward<Event>(event), order);
  }

  /// Tests `condition()` at every multiple of `interval`, with exactly the earlier events handled, and ends
  /// the run if it is true on any rank. It may call `visit` and `reduce`.
  void stop_when(auto interval, std::function<bool()> condition) {
    const Time every = detail::checked_time<Time>(interval, "interval");
    if (every == 0) detail::fail("the interval of a stop condition must be positive");
    const detail::run_view run{engine_->runs()};
    run.add_stop_condition(std::make_unique<detail::stop_condition<Time>>(run, every, std::move(condition)));
  }

  /// Calls `use(record)` for each emitted record once it is final, in key order. Of several record types,
  /// name the one that is wanted.
  template <class Chosen = record>
  void on_output(std::type_identity_t<std::function<void(const Chosen&)>> use,
                 output_scope scope = output_scope::merged) {
    engine_->add_sink(
        std::make_unique<function_sink>(scope, detail::for_records_of<Chosen, record>(std::move(use))));
  }

  /// The ids of the processes of one type. A model with a single type need not name it.
  template <class Process = only_process>
  process_range processes() const {
    return group<Process>().ids.all;
  }

  /// Calls `use(id, process)` for this rank's processes of one type, in order of id.
  template <class Process = only_process>
  void visit(std::invocable<process_id, const Process&> auto&& use) const {
    const auto& all = group<Process>();
    for (std::uint32_t slot = 0; slot < all.slots.size(); ++slot)
      use(all.ids.of_slot(slot), all.slots[slot].state);
  }

  /// Combines `value_of(process)` over all processes of one type, in order of id, and returns the result on
  /// every rank. `combine` must be associative; a floating-point sum has the same bits on any rank count.
  template <class Process = only_process, class T, class Combine = std::plus<>>
  T reduce(T initial, std::invocable<const Process&> auto&& value_of, Combine combine = {}) const {
    const auto& all = group<Process>();
    detail::require_room_for<std::invoke_result_t<decltype(value_of), const Process&>, T>();
    const auto of_slot = [&](std::uint32_t slot) -> T {
      return std::invoke(value_of, all.slots[slot].state);
    };
    const auto call = engine_->runs().enter({"reduce", detail::variant_of(initial, value_of, combine, all)});
    return engine_->reduce(all.ids, std::move(initial), of_slot, combine);
  }

  /// The counts of all runs so far.
  lookback::statistics statistics() const {
    const auto call = engine_->runs().enter("statistics");
    return engine_->runs().totals();
  }

  /// Where the time of all runs so far has gone, and what has moved.
  lookback::diagnosis diagnosis() const {
    const auto call = engine_->runs().enter("diagnosis");
    return engine_->runs().diagnose();
  }

 private:
  friend struct detail::simulation_access;

  class function_sink final : public detail::sink<record> {
   public:
    function_sink(output_scope scope, std::function<void(const record&)> use)
        : detail::sink<record>{scope}, use_{std::move(use)} {}
    void write(const record& final) override { use_(final); }

   private:
    std::function<void(const record&)> use_;
  };

  template <class Process>
  static constexpr bool listed() {
    constexpr bool found = model::template process_index<Process> < model::process_types;
    static_assert(found,
                  "lookback: not one of the simulation's process types: list it in "
                  "simulation<one_of<Processes...>, ...> and name it in the call");
    return found;
  }

  template <class Process>
  const auto& group() const {
    static_assert(listed<Process>());
    return engine_->template group<Process>();
  }

  // With this deleter, a model of the wrong shape never instantiates the engine, and gets a single error.
  std::unique_ptr<detail::engine<model>, void (*)(detail::engine<model>*)> engine_{nullptr, nullptr};
};

}  // namespace lookback
