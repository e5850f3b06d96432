#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <unordered_map>

#include "lookback/detail/check/serialize_trial.hpp"
#include "lookback/detail/check/speculation_trial.hpp"
#include "lookback/detail/runtime/inspection.hpp"

// The check mode. A run is sequential and changes nothing, but before an event the checker tries on copies
// of the state what a parallel run might do with it: handle it twice, replay an earlier one, send it between
// ranks, or handle it out of order. It does so for every event at first, and then for a sample.

namespace lookback::detail {

/// Tests what the parallel protocols assume about the processes of one type. It works on copies of their
/// states, just before the sequential protocol handles an event.
template <class Model, class Process>
class process_checker {
  using time = typename Model::time;
  using step = checked_step<Model, Process>;
  using history = journal<Model, Process>;

 public:
  explicit process_checker(const inspection<Model>& rank)
      : runner_{rank.scratch()},
        serialize_{runner_, rank.template slots<Process>()},
        processes_{rank.template slots<Process>().size()},
        random_{rank.seed()} {}

  process_checker(const process_checker&) = delete;
  process_checker& operator=(const process_checker&) = delete;

  void inspect(const Process& state, process_id self, const event<Model>& next) {
    self_ = self;
    runner_.measure(state);
    history& past = journals_.try_emplace(self, runner_, self, processes_).first->second;
    step current{next, declared_vlt(state, next)};
    account& of_type = accounts_[next.event_type];
    of_type.allowed += cost_per_event;
    if (++of_type.events <= first_cases || of_type.spent < of_type.allowed) {
      const std::uint64_t earlier = runner_.cost();
      serialize_.guard(state, self, current, [&] { test(state, past, current); });
      of_type.spent += runner_.cost() - earlier;
    }
    past.add(state, std::move(current));
  }

 private:
  /// So many events of each type are tested whatever that costs.
  static constexpr std::uint64_t first_cases = 256;
  /// After them, an event is tested if those of its type have so far cost less than a tenth of a second, plus
  /// several simple handlers' worth for each. The unit is that of `trial_runner`.
  static constexpr std::uint64_t first_cost = 250'000'000;
  static constexpr std::uint64_t cost_per_event = 1200;

  struct account {
    std::uint64_t events = 0;
    std::uint64_t allowed = first_cost;
    std::uint64_t spent = 0;
  };

  static time declared_vlt(const Process& state, const event<Model>& of) {
    return of.event_type == Model::wakeup_type ? from_bytes<time>(of.payload.data())
                                               : queueing_vlt<Model>(state, of);
  }

  void test(const Process& state, history& past, step& current) {
    current.before = runner_.copy(state);
    current.result.emplace(runner_.run(state, self_, current.handled));
    const auto again = runner_.run(state, self_, current.handled);
    if (const std::string fault = fault_in_repeat(*current.result, again); !fault.empty())
      current.blame(self_, fault);
    if (again.threw()) return;  // the run itself will raise it
    if (!past.steps().empty()) check_replay(past, current);
    serialize_.run(self_, current);
    check_window(past, current);
    if constexpr (Model::wakes_and_windows && !has_timers<Process>) check_timer(current);
    if constexpr (declared_speculative<Process>) {
      speculation_trial<Model, Process>{runner_, random_, self_}.run(
          past.latest(history::least_steps, *current.before), current);
    }
  }

  void check_replay(history& past, const step& current) {
    const auto latest = past.latest(1, *current.before);
    const step& previous = latest.front();
    const auto again = runner_.run(*previous.before, self_, previous.handled);
    past.require_replayed(previous, again.differs_from(*previous.result));
    if (declared_vlt(*current.before, previous.handled) != previous.vlt) {
      previous.blame(self_, concat("has another window by ", current.describe(),
                                   ": window() must depend only on the event and on constants"));
    }
  }

  /// Moves the event before others in its window: before the nearest always, and before all now and then.
  void check_window(history& past, const step& current) {
    if (current.vlt == current.handled.time) return;
    std::size_t inside = 0;
    for (auto each = past.steps().rbegin(); each != past.steps().rend() && each->handled.time > current.vlt;
         ++each) {
      // The engine never lets one wake-up overtake another, nor what that one depends on.
      if ((each->is_wakeup() && current.is_wakeup()) || inside == past.reach()) break;
      ++inside;
    }
    if (inside == 0) return;
    // Overtaking n events costs n replays, so it is tried with a chance of about 4 in n.
    const std::size_t distance = random_.below(inside) < 4 ? inside : 1;
    if (overtake(past, current, distance).empty()) return;
    for (std::size_t least = 1; least <= distance; ++least) {
      const difference found = overtake(past, current, least);
      if (found.empty()) continue;
      current.blame(self_, window_too_wide(past.latest(least, *current.before).front().describe(), found));
    }
  }

  difference overtake(history& past, const step& current, std::size_t distance) {
    const auto overtaken = past.latest(distance, *current.before);
    const auto state = runner_.copy(*overtaken.front().before);
    const auto repeat = [&](const step& original) -> difference {
      if (!can_meet<Model>(original.handled, *state)) return "whether the wake-up is due";
      return runner_.advance(*state, self_, original.handled).differs_from(original.result->effects);
    };
    difference found = repeat(current);
    for (auto each = overtaken.begin(); each != overtaken.end() && found.empty(); ++each)
      found = repeat(*each);
    return found.empty() ? difference_of(*state, *current.result->after) : found;
  }

  /// The engine uses a type's windows once it has seen a wake-up with `as_of`. One without may then come too
  /// late.
  void check_timer(const step& current) {
    const auto before = wakeup_of<time>(*current.before);
    const auto after = wakeup_of<time>(*current.result->after);
    for (const auto& due : {before, after}) may_go_unnoticed_ |= due && due->as_of != forever<time>;
    const bool windowed = !current.is_wakeup() && current.vlt < current.handled.time;
    if (windowed && may_go_unnoticed_ && after != before && after == wakeup<time>{current.handled.time}) {
      current.blame(
          self_, "sets a timer for its own time, though it may be handled early: give the wake-up an as_of");
    }
  }

  trial_runner<Model, Process> runner_;
  serialize_trial<Model, Process> serialize_;
  std::size_t processes_;
  std::unordered_map<process_id, history> journals_;
  std::array<account, Model::event_types + 1> accounts_{};  // by the type of event
  process_id self_{};
  bool may_go_unnoticed_ = false;
  random_stream random_;
};

}  // namespace lookback::detail
