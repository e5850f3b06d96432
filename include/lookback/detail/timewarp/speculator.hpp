#pragma once

#include <algorithm>
#include <utility>

#include "lookback/detail/timewarp/rollback.hpp"

// Time Warp (Jefferson, TOPLAS 1985), with the look-back of Chen and Szymanski (PADS 2002). The speculator
// handles events before they are safe. It logs each in the history, with the state before it, so that an
// event that arrives late, a straggler, can undo those that should have come after it. Undoing an event
// cancels its sends by anti-messages, which may undo more. Once global virtual time has passed an event, its
// entry is freed.

namespace lookback::detail {

template <class Model>
class speculator {
  using time = typename Model::time;
  using event_type = event<Model>;

 public:
  speculator(executor<Model>& local, stopwatch& clock)
      : local_{&local}, past_{local, clock}, rollback_{local, past_, clock} {}
  speculator(const speculator&) = delete;
  speculator& operator=(const speculator&) = delete;

  const history<Model>& past() const { return past_; }
  const rollback_causes& causes() const { return rollback_.causes(); }

  /// Takes up to `budget` entries, handles them so that they can be undone, and returns how many. A model
  /// whose states cannot be restored never speculates, and their copying must not even be compiled.
  std::size_t run(std::size_t budget) {
    if constexpr (Model::restorable) {
      executor<Model>& local = *local_;
      return local.template run<sends_are::logged>(
          budget,
          [&](const event_type& next)
              __attribute__((always_inline)) { past_.draft(next, local.out().sends.end()); },
          [&](auto chosen, auto& receiver, const delivery& to, const event_type& next)
              __attribute__((always_inline)) { handle(local, chosen, receiver, to, next); },
          [&](const event_type& anti) { return rollback_.cancel(anti); });
    }
    return 0;
  }

  /// The least key whose handler has thrown since the last `retry_thrown`. Nothing from there on may run: a
  /// later event could move a wake-up that has thrown, and so hide its error.
  const key<time>& thrown() const { return thrown_; }

  /// Lets what has thrown run again, and returns its least key. It may have thrown on a state that never
  /// really occurs, so it is tried until it succeeds, is cancelled or is final.
  key<time> retry_thrown() { return std::exchange(thrown_, key<time>::none()); }

  /// Frees what is final, and returns how many events that commits.
  std::size_t collect_fossils(const key<time>& gvt) {
    if constexpr (Model::restorable) return past_.collect_fossils(gvt);
    return 0;
  }

  /// Undoes everything that is not final, which empties the history.
  void roll_back_to(const key<time>& gvt) {
    retry_thrown();
    if constexpr (Model::restorable) rollback_.roll_back_to(gvt);
    collect_fossils(gvt);
    if constexpr (Model::restorable) past_.end_speculation();
  }

  /// Frees what an empty history still keeps for reuse.
  void shrink() {
    if constexpr (Model::restorable) past_.shrink();
  }

 private:
  template <class Process>
  [[gnu::always_inline]] void handle(executor<Model>& local, auto chosen,
                                     process_slot<Model, Process>& receiver, const delivery& to,
                                     const event_type& next) {
    if (next.time <= receiver.past.latest) [[unlikely]] {
      rollback_.handle_straggler(receiver, to.self, next);
      if (local.wakeups().is_stale(receiver, next)) return;  // a wake-up that the rollback has moved
    }
    local.show(next);
    const std::uint64_t index = past_.record(receiver, next);
    if constexpr (Model::emits) local.out().records.set_history_index(index);
    const auto before = local.out().here();
    try {
      local.template invoke<sends_are::logged>(chosen, receiver, to, next);
    } catch (...) {
      local.out().discard_from(before);
      hold_back(receiver, to.self, next);
    }
  }

  /// Takes back the newest event, whose handler has thrown, and whatever that had done to the state.
  template <class Process>
  [[gnu::cold, gnu::noinline]] void hold_back(process_slot<Model, Process>& receiver, process_id self,
                                              const event_type& threw) {
    local_->report_rollback(self);
    past_.rewind(receiver, self, past_.end() - 1);
    past_.template mark_undone<Process>(past_.end() - 1);
    thrown_ = std::min(thrown_, threw.key());
    local_->pending().requeue(threw);
    local_->pending().lower_cap(thrown_);
  }

  executor<Model>* local_;
  history<Model> past_;
  rollback<Model> rollback_;
  key<time> thrown_ = key<time>::none();
};

}  // namespace lookback::detail
