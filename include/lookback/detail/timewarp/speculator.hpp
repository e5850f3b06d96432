#pragma once

#include <algorithm>
#include <utility>

#include "lookback/detail/timewarp/rollback.hpp"

namespace lookback::detail {

/// Handles events before they are safe, and keeps what it needs to undo them (Jefferson, TOPLAS 1985, with
/// the look-back of Chen and Szymanski, PADS 2002).
template <class Model>
class optimistic {
  using time = typename Model::time;
  using event_type = event<Model>;

 public:
  explicit optimistic(kernel<Model>& rank) : rank_{&rank}, past_{rank} {}

  rollback<Model>& past() { return past_; }

  // A model whose states cannot be restored never speculates, and must not instantiate their copying.

  std::size_t work(std::size_t budget) {
    if constexpr (Model::restorable) {
      return rank_->template work<sends_are::logged>(
          budget, [&](const event_type& next) __attribute__((always_inline)) { past_.draft(next); },
          [&](auto chosen, auto& receiver, const delivery& to, const event_type& next)
              __attribute__((always_inline)) { handle(chosen, receiver, to, next); },
          [&](const event_type& anti) { cancel(anti); });
    }
    return 0;
  }

  /// Undoes the handled event that an anti-message cancels.
  void cancel(const event_type& anti) {
    if constexpr (Model::restorable) past_.cancel(anti);
  }

  /// The least key whose handler has thrown since the last `retry_thrown`. Nothing from there on may run: a
  /// later event could move a wake-up that has thrown, and so hide its error.
  const key<time>& thrown() const { return thrown_; }

  /// Lets what has thrown run again, and returns its least key. It may have thrown on a state that never
  /// really occurs, so it is tried until it succeeds, is cancelled or is final.
  key<time> retry_thrown() { return std::exchange(thrown_, key<time>::none()); }

  /// Undoes everything that is not final.
  void take_back(const key<time>& gvt) {
    retry_thrown();
    if constexpr (Model::restorable) past_.take_back(gvt);
  }

 private:
  template <class Process>
  [[gnu::always_inline]] void handle(auto chosen, process_slot<Model, Process>& receiver, const delivery& to,
                                     const event_type& next) {
    if (past_.may_be_late(receiver, next)) [[unlikely]] {
      past_.admit(receiver, to.self, next);
      if (rank_->stale(receiver, next)) return;  // a wake-up that the rollback has moved
    }
    past_.record(receiver, next);
    effects<Model>& out = rank_->out;
    const auto before = out.here();
    try {
      rank_->template invoke<sends_are::logged>(chosen, receiver, to, next);
    } catch (...) {
      out.discard_from(before);
      past_.forget_last(receiver, to.self);
      hold(next);
    }
  }

  [[gnu::noinline]] void hold(const event_type& threw) {
    thrown_ = std::min(thrown_, threw.key());
    rank_->pending.push(threw);
    rank_->pending.lower_cap(thrown_);
  }

  kernel<Model>* rank_;
  rollback<Model> past_;
  key<time> thrown_ = key<time>::none();
};

}  // namespace lookback::detail
