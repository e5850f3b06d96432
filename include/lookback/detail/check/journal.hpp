#pragma once

#include <algorithm>
#include <boost/range/iterator_range_core.hpp>
#include <cstddef>
#include <deque>
#include <memory>
#include <utility>

#include "lookback/detail/check/checked_step.hpp"
#include "lookback/detail/check/trial_runner.hpp"

namespace lookback::detail {

/// A process's latest events, as far back as its windows have reached. An event that was not tested is kept
/// without its state and result, but for a snapshot now and then. Replay supplies those when a test needs
/// them. The first step always has its state.
template <class Model, class Process>
class journal {
  using time = typename Model::time;
  using step = checked_step<Model, Process>;
  using stretch = boost::iterator_range<typename std::deque<step>::const_iterator>;

 public:
  /// So many are kept beyond every window so far: for the trial of speculation, and since the next may be
  /// wider.
  static constexpr std::size_t least_steps = 8;

  /// The journals of so many processes share their memory.
  journal(trial_runner<Model, Process>& runner, process_id self, std::size_t processes)
      : runner_{&runner}, self_{self}, memory_{memory_for_all / processes} {}
  journal(const journal&) = delete;
  journal& operator=(const journal&) = delete;
  ~journal() {
    for (const step& each : steps_) runner_->values().release(each.handled);
  }

  const std::deque<step>& steps() const { return steps_; }

  /// How many complete steps there is room for.
  std::size_t reach() const {
    return std::clamp<std::size_t>(memory_ / (sizeof(step) + 2 * runner_->state_bytes()), 2, most_steps);
  }

  /// Adds the event that `state` is about to handle.
  void add(const Process& state, step next) {
    widest_ =
        std::max<time>(widest_, next.vlt == long_ago<time> ? forever<time> : next.handled.time - next.vlt);
    if (!next.before && until_snapshot_ == 0) next.before = runner_->copy(state);
    runner_->values().retain(next.handled);
    if (steps_.emplace_back(std::move(next)).before) {
      until_snapshot_ = snapshot_interval();
      drop_old_steps();
    }
    --until_snapshot_;
  }

  /// Up to `count` of the latest steps, complete. Throws unless they lead to the `present` state.
  stretch latest(std::size_t count, const Process& present) {
    const std::size_t first = steps_.size() - std::min({count, steps_.size(), reach()});
    for (std::size_t index = first; index < steps_.size(); ++index) {
      step& each = steps_[index];
      if (each.result) continue;
      if (!each.before) each.before = state_before(index);
      each.result.emplace(runner_->run(*each.before, self_, each.handled));
      const Process* real = index + 1 == steps_.size() ? &present : steps_[index + 1].before.get();
      if (real != nullptr) require_replayed(each, difference_of(*each.result->after, *real));
    }
    return {steps_.cbegin() + static_cast<std::ptrdiff_t>(first), steps_.cend()};
  }

  void require_replayed(const step& last, const difference& found) const {
    if (found.empty()) return;
    last.blame(self_,
               concat("or an event shortly before it gives another result when it is replayed, in ", found,
                      ": it reads state outside the process (a global, a static, a shared pointer)"));
  }

 private:
  static constexpr std::size_t most_steps = 1024;
  static constexpr std::size_t memory_for_all = std::size_t{1} << 28;

  /// Snapshots copy about 128 bytes for each event, unless the steps between them would take too much memory.
  std::size_t snapshot_interval() const {
    const std::size_t wanted = std::max(2 * least_steps, runner_->state_bytes() / 128);
    return std::clamp<std::size_t>(memory_ / (4 * sizeof(step)), 1, wanted);
  }

  std::unique_ptr<Process> state_before(std::size_t index) {
    if (steps_[index - 1].result) return runner_->copy(*steps_[index - 1].result->after);
    std::size_t from = index;
    while (!steps_[from].before) --from;
    auto state = runner_->copy(*steps_[from].before);
    for (; from < index; ++from) runner_->advance(*state, self_, steps_[from].handled);
    return state;
  }

  void drop_old_steps() {
    const time oldest = earlier_by(steps_.back().handled.time, widest_);
    const auto is_needless = [&](std::size_t index) {
      const std::size_t left = steps_.size() - index;
      return left > reach() || (left > least_steps && steps_[index + least_steps].handled.time <= oldest);
    };
    std::size_t count = 0;
    while (is_needless(count)) ++count;
    while (!steps_[count].before) --count;
    for (; count > 0; --count) {
      runner_->values().release(steps_.front().handled);
      steps_.pop_front();
    }
  }

  trial_runner<Model, Process>* runner_;
  process_id self_;
  std::size_t memory_;
  std::deque<step> steps_;
  std::size_t until_snapshot_ = 0;
  time widest_{};
};

}  // namespace lookback::detail
