#pragma once

#include <algorithm>
#include <deque>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "lookback/detail/check/speculation_trial.hpp"
#include "lookback/detail/runtime/inspection.hpp"
#include "lookback/detail/values/footprint.hpp"

// The check mode. A run is sequential and changes nothing, but before each event the checker tries on copies
// of the state what a parallel run might do with it: handle it twice, replay an earlier one, send it between
// ranks, or handle it out of order.

namespace lookback::detail {

/// Tests, event by event, what the parallel protocols assume about the processes of one type. It works on
/// copies of their states, just before the sequential protocol handles each event.
template <class Model, class Process>
class process_checker {
  using time = typename Model::time;
  using step = checked_step<Model, Process>;
  using trial = speculation_trial<Model, Process>;

 public:
  explicit process_checker(const inspection<Model>& rank)
      : scratch_{&rank.scratch()}, processes_{rank.template slots<Process>().size()}, random_{rank.seed()} {
    if constexpr (archived<Process>) {
      for (const auto& each : rank.template slots<Process>()) as_made_.push_back(each.state);
    }
  }

  process_checker(const process_checker&) = delete;
  process_checker& operator=(const process_checker&) = delete;

  ~process_checker() {
    for (const auto& [process, recent] : recent_) {
      for (const step& each : recent.steps) scratch_->values.release(each.handled);
    }
  }

  void inspect(const Process& state, process_id self, const event<Model>& next) {
    self_ = self;
    step current{next, declared_vlt(state, next), std::make_unique<Process>(state), run(state, next)};
    if (!current.result.effects.thrown().empty()) return;  // the run itself will raise it
    if (!run(state, next).differs_from(current.result).empty()) {
      blame(current,
            "gives another result when it is rolled back and handled again: the handler is not "
            "deterministic, or keeps state outside the process (a global, a static, a shared pointer)");
    }
    recent_steps& recent = recent_[self];
    if (!recent.steps.empty()) check_replay(recent.steps.back(), current);
    check_serialization(current);
    check_window(recent, current);
    if constexpr (Model::wakes_and_windows) check_timer(recent, current);
    if constexpr (declared_speculative<Process>) trial{*scratch_, random_, self}.run(recent.steps, current);
    remember(recent, std::move(current));
  }

 private:
  // How far back windows are tested: at most so many events of a process, in so much memory for all
  // processes.
  static constexpr std::size_t most_steps = 1024;
  static constexpr std::size_t memory_for_steps = std::size_t{1} << 28;

  /// A process's latest events, as far back as its windows have reached.
  struct recent_steps {
    std::deque<step> steps;
    time widest{};
  };

  outcome<Model, Process> run(const Process& state, const event<Model>& next) {
    return {state, self_, next, *scratch_};
  }

  static time declared_vlt(const Process& state, const event<Model>& of) {
    return of.event_type == Model::wakeup_type ? from_bytes<time>(of.payload.data())
                                               : queueing_vlt<Model>(state, of);
  }

  void check_replay(const step& previous, const step& current) {
    if (!run(*previous.before, previous.handled).differs_from(previous.result).empty()) {
      blame(previous, concat("gives another result when it is replayed just before ", current.describe(),
                             ": it reads state outside the process (a global, a static, a shared pointer)"));
    }
    if (declared_vlt(*current.before, previous.handled) != previous.vlt) {
      blame(previous, concat("has another window by ", current.describe(),
                             ": window() must depend only on the event and on constants"));
    }
  }

  void check_serialization(const step& current) {
    if constexpr (archived<Process>) {
      const auto restored = std::make_unique<Process>(as_made_[current.handled.receiver_slot()]);
      bytes image;
      writer{image}.store(*current.before);
      reader{image}.load(*restored);
      if (!equivalent(*restored, *current.before) ||
          !run(*restored, current.handled).differs_from(current.result).empty()) {
        blame(current, concat("finds another state after a checkpoint: the serialize of ",
                              type_name<Process>(), " omits a member"));
      }
    }
    if (current.is_wakeup()) return;
    payloads<Model>::visit(current.handled, [&]<class Value>(const Value& value) {
      if constexpr (archived<Value>) {
        auto arrived = blank<Value>();
        bytes image;
        writer{image}.store(value);
        reader{image}.load(arrived);
        event<Model> copy = current.handled;
        scratch_->values.put(copy, arrived);
        const bool same =
            equivalent(arrived, value) && run(*current.before, copy).differs_from(current.result).empty();
        scratch_->values.release(copy);
        if (!same)
          blame(current, concat("differs after a trip between ranks: the serialize of ", type_name<Value>(),
                                " omits a member"));
      }
    });
  }

  /// Moves the event before others in its window: before the nearest always, and before all now and then.
  void check_window(const recent_steps& recent, const step& current) {
    std::size_t inside = 0;
    for (auto past = recent.steps.rbegin(); past != recent.steps.rend() && past->handled.time > current.vlt;
         ++past) {
      // The engine never lets one wake-up overtake another, nor what that one depends on.
      if (past->is_wakeup() && current.is_wakeup()) break;
      ++inside;
    }
    if (inside == 0 || current.vlt == current.handled.time) return;
    // Overtaking n events costs n replays, so it is tried with a chance of about 4 in n.
    const std::size_t distance = random_.below(inside) < 4 ? inside : 1;
    if (overtakes(recent, current, distance)) return;
    std::size_t first = 1;
    while (first < distance && overtakes(recent, current, first)) ++first;
    blame(current, concat("and ", recent.steps[recent.steps.size() - first].describe(),
                          " give another result in the other order: the first one's window is too wide"));
  }

  bool overtakes(const recent_steps& recent, const step& current, std::size_t distance) {
    auto past = recent.steps.end() - static_cast<std::ptrdiff_t>(distance);
    auto state = std::make_unique<Process>(*past->before);
    const auto repeats = [&](const step& original) {
      if (!can_meet<Model>(original.handled, *state)) return false;
      auto again = run(*state, original.handled);
      state = std::move(again.after);
      return again.effects.differs_from(original.result.effects).empty();
    };
    return repeats(current) && std::all_of(past, recent.steps.end(), repeats) &&
           equivalent(*state, *current.result.after);
  }

  /// The engine notices that events with windows set timers when it sees one do so. That can come too late if
  /// other events set timers too, or if some events with windows set none.
  void check_timer(const recent_steps& recent, const step& current) {
    const auto before = wakeup_of<time>(*current.before);
    may_go_unnoticed_ |= recent.steps.empty() && before;
    if (current.is_wakeup()) return;
    const auto after = wakeup_of<time>(*current.result.after);
    const bool windowed = current.vlt < current.handled.time;
    may_go_unnoticed_ |= windowed ? !after : after && after != before;
    if (windowed && may_go_unnoticed_ && after != before && after == wakeup<time>{current.handled.time}) {
      blame(current,
            "sets a timer for its own time, though it may be handled early: give the wake-up an as_of");
    }
  }

  void remember(recent_steps& recent, step current) {
    size_.sample(*current.before);
    const time now = current.handled.time;
    recent.widest =
        std::max(recent.widest, current.vlt == long_ago<time> ? forever<time> : now - current.vlt);
    payloads<Model>::retain(current.handled);
    recent.steps.push_back(std::move(current));
    const std::size_t each = sizeof(step) + 2 * size_.bytes_each();
    const std::size_t kept = std::clamp<std::size_t>(memory_for_steps / processes_ / each, 2, most_steps);
    // Some are kept beyond every window so far: for the trial of speculation, and since the next may be
    // wider.
    while (recent.steps.size() > kept ||
           (recent.steps.size() > trial::steps_back &&
            recent.steps[trial::steps_back].handled.time <= earlier_by(now, recent.widest))) {
      scratch_->values.release(recent.steps.front().handled);
      recent.steps.pop_front();
    }
  }

  [[noreturn]] void blame(const step& culprit, const std::string& finding) const {
    fail("check failed at process ", self_, " (", type_name<Process>(), "): ", culprit.describe(), " ",
         finding);
  }

  effects<Model>* scratch_;
  std::size_t processes_;
  std::vector<Process> as_made_;  // a resumed run loads each state over one of these
  std::unordered_map<process_id, recent_steps> recent_;
  process_id self_{};
  footprint<Process> size_;
  bool may_go_unnoticed_ = false;
  random_stream random_;
};

/// Every test needs copies of the state, so a process that cannot be copied is only run.
template <class Model, class Process>
requires(!restorable_process<Process>) class process_checker<Model, Process> {
 public:
  explicit process_checker(const inspection<Model>& /*rank*/) {
    if (Model::template declares_windows<Process>)
      fail("the windows of ", type_name<Process>(), " cannot be checked, since it cannot be copied");
  }

  void inspect(const Process& /*state*/, process_id /*self*/, const event<Model>& /*next*/) {}
};

}  // namespace lookback::detail
