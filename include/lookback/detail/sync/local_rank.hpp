#pragma once

#include <cstddef>

#include "lookback/detail/control/round_summary.hpp"
#include "lookback/detail/control/stopwatch.hpp"
#include "lookback/detail/runtime/executor.hpp"
#include "lookback/detail/timewarp/rollback_causes.hpp"

namespace lookback::detail {

/// One rank's share of a model, as the rounds and the driver see it. It hides the model's types, so that
/// neither is compiled again for each model. No function here waits for another rank.
template <time_type Time>
class local_rank {
 public:
  /// Calls every process's `start`, and `after_each()`.
  virtual void start(function_ref<void()> after_each) = 0;

  /// Queues the events of a batch that has arrived.
  virtual void accept(reader& batch) = 0;

  /// Says which events may be handled.
  virtual void set_limits(const limits<Time>& allowed) = 0;

  /// Each takes up to `budget` events within the limits, and returns how many.
  virtual std::size_t run_safe_events(std::size_t budget) = 0;
  virtual std::size_t run_speculatively(std::size_t budget) = 0;

  /// Sends the batches that have been begun.
  virtual void flush() = 0;

  /// The least key that has been sent to another rank since the last call.
  virtual key<Time> take_least_sent() = 0;

  /// This rank's bound on GVT: the least of `bound`, the pending keys, and the key of a failure.
  virtual key<Time> least_pending(const key<Time>& bound) = 0;

  /// The least key whose handler has thrown for certain.
  virtual const failure<Time>& failed() const = 0;

  /// The least key whose handler has thrown speculatively since the last call. It is then tried again.
  virtual key<Time> retry_thrown() = 0;

  /// Frees the history that is final, and returns how many events that commits.
  virtual std::size_t collect_fossils(const key<Time>& gvt) = 0;

  /// Undoes everything that is not final.
  virtual void roll_back_to(const key<Time>& gvt) = 0;

  /// Frees all that a sequential run would not hold. Nothing may be speculative.
  virtual void shrink() = 0;

  /// As `shrink`, and forgets all that refers to slots.
  virtual void prepare_to_move() = 0;

  /// Whether any event is left before `forever`, apart from stale wake-ups and cancelled events.
  virtual bool any_event_left() = 0;

  /// The greatest time of any final event, or 0.
  virtual Time latest_final() const = 0;
  virtual void note_final(Time at) = 0;

  virtual std::size_t history_entries() const = 0;
  virtual memory_use memory() = 0;
  virtual saving_time saving_times() const = 0;
  virtual event_counts& counts() = 0;
  virtual const rollback_causes& causes() const = 0;

 protected:
  ~local_rank() = default;
};

}  // namespace lookback::detail
