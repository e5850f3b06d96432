#pragma once

#include <algorithm>
#include <cstdio>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lookback/detail/check/crash_note.hpp"
#include "lookback/detail/check/journal.hpp"
#include "lookback/model/random.hpp"

namespace lookback::detail {

/// Handles an event on a state that only speculation produces: one that lacks a recent event from another
/// process, or all from that process since. The handler may throw then, but it must not crash or hang.
template <class Model, class Process>
class speculation_trial {
  using step = checked_step<Model, Process>;

 public:
  speculation_trial(trial_runner<Model, Process>& runner, random_stream& random, process_id self)
      : runner_{&runner}, random_{&random}, self_{self} {}

  /// The late event is one of `recent`, which must be complete.
  void run(const auto& recent, const step& current) {
    std::vector<const step*> steps;
    std::vector<std::size_t> from_others;
    for (const step& each : recent) {
      if (each.handled.sender != self_) from_others.push_back(steps.size());
      steps.push_back(&each);
    }
    if (from_others.empty()) return;
    steps.push_back(&current);
    const auto from_late = std::span{steps}.subspan(from_others[random_->below(from_others.size())]);
    const step& late = *from_late[0];

    runner_->charge(cost_of_note);
    const std::string trial = concat("a trial of speculation at process ", self_, " (", type_name<Process>(),
                                     "): ", current.describe(), " comes before ", late.describe());
    // A debugger stops a crash before the note is printed, so the first trial of each kind is announced.
    static thread_local std::set<std::pair<int, int>> announced;
    if (announced.emplace(current.handled.event_type, late.handled.event_type).second)
      std::fprintf(stderr, "lookback: the check begins %s\n", trial.c_str());
    const crash_note::scope noted{trial};
    if (const std::string damage = attempt([&] { run_without_first(from_late); }); !damage.empty())
      fail("check failed in ", trial, ", and leaves a state that cannot be copied: ", damage);
  }

 private:
  static constexpr std::size_t cost_of_note = 15'000;

  /// What the process has sent to itself because of a missing event is missing too.
  void run_without_first(std::span<const step* const> steps) {
    const bool whole_link = random_->bernoulli(0.5);
    auto state = runner_->copy(*steps[0]->before);
    std::set<std::uint64_t> never_sent;
    for (const step* each : steps) {
      const bool late = each == steps[0] || (whole_link && each->handled.sender == steps[0]->handled.sender);
      bool as_before = false;
      if (!late && !never_sent.contains(each->handled.id) && can_meet<Model>(each->handled, *state)) {
        const trial_effects<Model> again = runner_->advance(*state, self_, each->handled);
        if (!again.thrown().empty()) return;
        as_before = again.differs_from(each->result->effects).empty();
        state = runner_->copy(*state);  // as a snapshot would
      }
      if (as_before) continue;
      for (const event<Model>& sent : each->result->effects.sends()) never_sent.insert(sent.id);
    }
  }

  trial_runner<Model, Process>* runner_;
  random_stream* random_;
  process_id self_;
};

}  // namespace lookback::detail
