#pragma once

#include <algorithm>
#include <vector>

#include "lookback/engine/rollback.hpp"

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

  std::size_t work(std::size_t budget) {
    return rank_->template work<sends_are::logged>(
        budget, [&](const event_type& next) __attribute__((always_inline)) { past_.draft(next); },
        [&](auto chosen, auto& receiver, process_id self, const event_type& next)
            __attribute__((always_inline)) { handle(chosen, receiver, self, next); },
        [&](const event_type& anti) { cancel(anti); });
  }

  /// Returns the events whose handlers threw to the agenda, and the least of their keys. They may have thrown
  /// on a state that never really occurs, so they are tried until they succeed, are cancelled or are final.
  key<time> retry_thrown() {
    key<time> least = key<time>::none();
    for (const event_type& again : thrown_) {
      least = std::min(least, again.key());
      rank_->pending.push(again);
    }
    thrown_.clear();
    return least;
  }

  /// Undoes everything that is not final.
  void take_back(const key<time>& gvt) {
    retry_thrown();
    past_.take_back(gvt);
  }

 private:
  template <class Process>
  [[gnu::always_inline]] void handle(auto chosen, resident<Model, Process>& receiver, process_id self,
                                     const event_type& next) {
    if (past_.may_be_late(receiver, next)) [[unlikely]] {
      past_.admit(receiver, self, next);
      if (rank_->stale(receiver, next)) return;  // a wake-up that the rollback has moved
    }
    past_.record(receiver, next);
    effects<Model>& out = rank_->out;
    const auto before = out.here();
    try {
      rank_->invoke(chosen, receiver, self, next);
    } catch (...) {
      out.discard_from(before);
      past_.forget_last(receiver, self);
      thrown_.push_back(next);
    }
  }

  [[gnu::noinline]] void cancel(const event_type& anti) {
    const auto twin =
        std::ranges::find_if(thrown_, [&](const event_type& held) { return held.same_send(anti); });
    if (twin == thrown_.end()) return past_.cancel(anti);
    rank_->out.values.release(*twin);
    thrown_.erase(twin);
  }

  kernel<Model>* rank_;
  rollback<Model> past_;
  std::vector<event_type> thrown_;
};

}  // namespace lookback::detail
