#pragma once

#include <algorithm>
#include <cstdio>
#include <deque>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "lookback/detail/check/crash_note.hpp"
#include "lookback/detail/check/outcome.hpp"
#include "lookback/simulation.hpp"

namespace lookback {
namespace detail {

/// Tests, event by event, what the parallel protocols assume about the processes of one type. It works on
/// copies of their states, just before the sequential protocol handles each event.
template <class Model, class Process>
class process_checker {
  using time = typename Model::time;

 public:
  explicit process_checker(kernel<Model>& rank) : rank_{&rank} {
    if constexpr (has_serialize<Process>) {
      for (const auto& each : rank.processes.template of<Process>().slots) as_made_.push_back(each.state);
    }
  }

  process_checker(const process_checker&) = delete;
  process_checker& operator=(const process_checker&) = delete;

  ~process_checker() {
    for (const auto& [process, recent] : trails_) {
      for (const step& each : recent.steps) rank_->out.values.release(each.handled);
    }
  }

  void inspect(const Process& state, process_id self, const event<Model>& next) {
    self_ = self;
    const bytes image = image_of(state);
    step current{next, declared_vlt(state, next), std::make_unique<Process>(state), run(state, next)};
    if (!current.result.thrown.empty()) return;  // the run itself will raise it
    if (image_of(state) != image) {
      blame(current,
            "changes a saved copy of the state too: it writes through a pointer. Keep state by value");
    }
    if (!(run(state, next) == current.result)) {
      blame(current,
            "gives another result when it is rolled back and handled again: the handler is not "
            "deterministic, or keeps state outside the process (a global, a static, a shared pointer)");
    }
    trail& recent = trails_[self];
    if (!recent.steps.empty()) check_replay(recent.steps.back(), current);
    check_serialization(current);
    check_window(recent, current);
    if constexpr (Model::wakes_and_windows) check_timer(recent, current);
    if constexpr (declared_speculative<Process>) try_with_late_event(recent, current);
    remember(recent, std::move(current));
  }

 private:
  static constexpr std::size_t most_steps = 1024;
  static constexpr std::size_t fewest_steps = 8;  // since the next window may be wider, and for late events
  static constexpr std::size_t memory_for_steps = std::size_t{1} << 28;

  struct step {
    event<Model> handled;
    time vlt;
    std::unique_ptr<Process> before;
    outcome<Model, Process> result;
  };

  /// A process's latest events, as far back as its windows have reached.
  struct trail {
    std::deque<step> steps;
    time widest{};
  };

  outcome<Model, Process> run(const Process& state, const event<Model>& next) {
    return {state, self_, next, rank_->out};
  }

  static time declared_vlt(const Process& state, const event<Model>& of) {
    return of.event_type == Model::wakeup_type ? from_bytes<time>(of.payload.data())
                                               : queueing_vlt<Model>(state, of);
  }

  void check_replay(const step& previous, const step& current) {
    if (!(run(*previous.before, previous.handled) == previous.result)) {
      blame(previous, concat("gives another result when it is replayed just before ", describe(current),
                             ": it reads state outside the process (a global, a static, a shared pointer)"));
    }
    if (declared_vlt(*current.before, previous.handled) != previous.vlt) {
      blame(previous, concat("has another window by ", describe(current),
                             ": window() must depend only on the event and on constants"));
    }
  }

  void check_serialization(const step& current) {
    if constexpr (has_serialize<Process>) {
      const auto restored = std::make_unique<Process>(as_made_[current.handled.target]);
      load(*restored, image_of(*current.before));
      if (!same_value(*restored, *current.before) || !(run(*restored, current.handled) == current.result)) {
        blame(current, concat("finds another state after a checkpoint: the serialize of ",
                              type_name<Process>(), " omits a member"));
      }
    }
    if (current.handled.event_type == Model::wakeup_type) return;
    payloads<Model>::visit(current.handled, [&]<class Value>(const Value& value) {
      if constexpr (has_serialize<Value>) {
        auto arrived = blank<Value>();
        load(arrived, image_of(value));
        event<Model> copy = current.handled;
        rank_->out.values.put(copy, arrived);
        const bool same = same_value(arrived, value) && run(*current.before, copy) == current.result;
        rank_->out.values.release(copy);
        if (!same)
          blame(current, concat("differs after a trip between ranks: the serialize of ", type_name<Value>(),
                                " omits a member"));
      }
    });
  }

  /// Moves the event before others in its window: before the nearest always, and before all now and then.
  void check_window(const trail& recent, const step& current) {
    std::size_t inside = 0;
    for (auto past = recent.steps.rbegin(); past != recent.steps.rend() && past->handled.time > current.vlt;
         ++past) {
      // The engine never lets one wake-up overtake another, nor what that one depends on.
      if (past->handled.event_type == Model::wakeup_type && current.handled.event_type == Model::wakeup_type)
        break;
      ++inside;
    }
    if (inside == 0 || current.vlt == current.handled.time) return;
    const std::size_t distance = random_.below(inside) < 4 ? inside : 1;
    if (overtakes(recent, current, distance)) return;
    std::size_t first = 1;
    while (first < distance && overtakes(recent, current, first)) ++first;
    blame(current, concat("and ", describe(recent.steps[recent.steps.size() - first]),
                          " give another result in the other order: the first one's window is too wide"));
  }

  bool overtakes(const trail& recent, const step& current, std::size_t distance) {
    auto past = recent.steps.end() - static_cast<std::ptrdiff_t>(distance);
    auto state = std::make_unique<Process>(*past->before);
    const auto repeats = [&](const step& original) {
      if (!can_meet(*state, original.handled)) return false;
      auto again = run(*state, original.handled);
      state = std::move(again.after);
      return again.same_effects(original.result);
    };
    return repeats(current) && std::all_of(past, recent.steps.end(), repeats) &&
           same_value(*state, *current.result.after);
  }

  static std::optional<wakeup<time>> wakeup_of(const Process& state) {
    if constexpr (has_wakeups<Process>) return state.next_wakeup();
    return std::nullopt;
  }

  /// A wake-up comes only to a state that asks for it.
  static bool can_meet(const Process& state, const event<Model>& next) {
    if (next.event_type != Model::wakeup_type) return true;
    const auto due = wakeup_of(state);
    return due && due->time == next.time;
  }

  /// The engine notices that events with windows set timers when it sees one do so. If other events set
  /// timers too, theirs can hide that for good.
  void check_timer(const trail& recent, const step& current) {
    const auto before = wakeup_of(*current.before);
    others_set_timers_ |= recent.steps.empty() && before;
    if (current.handled.event_type == Model::wakeup_type) return;
    const auto after = wakeup_of(*current.result.after);
    const bool windowed = current.vlt < current.handled.time;
    others_set_timers_ |= !windowed && after && after != before;
    if (windowed && others_set_timers_ && after != before && after == wakeup<time>{current.handled.time}) {
      blame(current,
            "sets a timer for its own time, though it may be handled early: give the wake-up an as_of");
    }
  }

  /// Handles the event on a state that only speculation produces: one that lacks a recent event from another
  /// process, or all from that process since. The handler may throw then, but it must not crash or hang.
  void try_with_late_event(const trail& recent, const step& current) {
    std::vector<const step*> since;
    for (std::size_t back = std::min(recent.steps.size(), fewest_steps); back > 0; --back)
      since.push_back(&recent.steps[recent.steps.size() - back]);
    const auto from_another = [&](const step* each) { return each->handled.sender != self_; };
    const auto candidates = std::count_if(since.begin(), since.end(), from_another);
    if (candidates == 0) return;
    auto late = std::find_if(since.begin(), since.end(), from_another);
    for (auto skipped = random_.below(candidates); skipped > 0; --skipped)
      late = std::find_if(late + 1, since.end(), from_another);
    since.erase(since.begin(), late);
    since.push_back(&current);

    const std::string trial = concat("a trial of speculation at process ", self_, " (", type_name<Process>(),
                                     "): ", describe(current), " comes before ", describe(*since[0]));
    // A debugger stops a crash before the note is printed, so the first trial of each kind is announced.
    static thread_local std::set<std::pair<int, int>> announced;
    if (announced.emplace(current.handled.event_type, since[0]->handled.event_type).second)
      std::fputs(concat("lookback: the check begins ", trial, "\n").c_str(), stderr);
    const crash_note::scope noted{trial};
    if (const std::string damage = attempt([&] { run_without_first(since); }); !damage.empty())
      fail("check failed in ", trial, ", and leaves a state that cannot be copied: ", damage);
  }

  /// What the process has sent to itself because of a missing event is missing too.
  void run_without_first(const std::vector<const step*>& steps) {
    const process_id slow = random_.bernoulli(0.5) ? steps[0]->handled.sender : self_;
    auto state = std::make_unique<Process>(*steps[0]->before);
    std::set<std::uint64_t> never_sent;
    for (const step* each : steps) {
      const bool late = each == steps[0] || (slow != self_ && each->handled.sender == slow);
      bool as_before = false;
      if (!late && !never_sent.contains(each->handled.id) && can_meet(*state, each->handled)) {
        auto again = run(*state, each->handled);
        if (!again.thrown.empty()) return;
        as_before = again.same_effects(each->result);
        state = std::make_unique<Process>(*again.after);  // as a snapshot would
      }
      if (!as_before) never_sent.insert(each->result.sent_to_self.begin(), each->result.sent_to_self.end());
    }
  }

  void remember(trail& recent, step current) {
    size_.sample(*current.before);
    const time now = current.handled.time;
    recent.widest =
        std::max(recent.widest, current.vlt == long_ago<time> ? forever<time> : now - current.vlt);
    payloads<Model>::retain(current.handled);
    recent.steps.push_back(std::move(current));
    const std::size_t each = sizeof(step) + 2 * size_.bytes_each();
    const std::size_t processes = rank_->processes.template of<Process>().slots.size();
    const std::size_t kept = std::clamp<std::size_t>(memory_for_steps / processes / each, 2, most_steps);
    while (recent.steps.size() > kept ||
           (recent.steps.size() > fewest_steps &&
            recent.steps[fewest_steps].handled.time <= earlier_by(now, recent.widest))) {
      rank_->out.values.release(recent.steps.front().handled);
      recent.steps.pop_front();
    }
  }

  static std::string describe(const step& of) {
    const event<Model>& which = of.handled;
    const std::string window =
        of.vlt == long_ago<time> && of.vlt < 0 ? "unbounded" : concat(which.time - of.vlt);
    return concat("the ", type_name_of<Model>(which), " at time ", which.time, " (window ", window,
                  ", from process ", which.sender, ")");
  }

  [[noreturn]] void blame(const step& culprit, const std::string& finding) const {
    fail("check failed at process ", self_, " (", type_name<Process>(), "): ", describe(culprit), " ",
         finding);
  }

  kernel<Model>* rank_;
  std::vector<Process> as_made_;  // a resumed run loads each state over one of these
  std::unordered_map<process_id, trail> trails_;
  process_id self_{};
  footprint<Process> size_;
  bool others_set_timers_ = false;
  random_stream random_{rank_->settings.seed};
};

/// Every test needs copies of the state, so a process that cannot be copied is only run.
template <class Model, class Process>
requires(!restorable_process<Process>) class process_checker<Model, Process> {
 public:
  explicit process_checker(kernel<Model>& /*rank*/) {
    if (Model::template declares_windows<Process>)
      fail("the windows of ", type_name<Process>(), " cannot be checked, since it cannot be copied");
  }

  void inspect(const Process& /*state*/, process_id /*self*/, const event<Model>& /*next*/) {}
};

/// While it lives, every event of a run goes through the checker of its process type.
template <class Model, class = typename Model::processes>
class model_checker;

template <class Model, class... Processes>
class model_checker<Model, mp::mp_list<Processes...>> {
 public:
  explicit model_checker(engine<Model>& core) : core_{&core}, checkers_{kernel_for<Processes>(core)...} {
    if (core.rank.network.rank() == 0 && (declared_speculative<Processes> || ...)) note_.emplace();
    core.loop.inspect = [this](const event<Model>& next) {
      core_->rank.processes.with_receiver(
          next, [&]<class Process>(process_slot<Model, Process>& receiver, process_id self) {
            std::get<process_checker<Model, Process>>(checkers_).inspect(receiver.state, self, next);
          });
    };
  }
  model_checker(const model_checker&) = delete;
  model_checker& operator=(const model_checker&) = delete;
  ~model_checker() { core_->loop.inspect = nullptr; }

 private:
  template <class>
  static kernel<Model>& kernel_for(engine<Model>& core) {
    return core.rank;
  }

  engine<Model>* core_;
  std::tuple<process_checker<Model, Processes>...> checkers_;
  std::optional<crash_note> note_;
};

}  // namespace detail

/// Runs like `run_until`, and meanwhile tests what parallel runs rely on: that windows hold, that handlers
/// are deterministic and keep all state in their process, that `serialize` is complete, and that processes
/// which are declared speculative survive a late event. Throws at the first fault, naming the process and the
/// events. The protocol must be sequential.
template <class Processes, class Events, class Time, class Record>
bool check(simulation<Processes, Events, Time, Record>& sim, auto end) {
  using model = typename simulation<Processes, Events, Time, Record>::model;
  auto& core = engine_of(sim);
  if (!core.rank.sequential()) detail::fail("the check mode needs protocol::sequential, or a single rank");
  const detail::model_checker<model> checking{core};
  return sim.run_until(end);
}

}  // namespace lookback
