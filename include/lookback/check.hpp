#pragma once

#include <algorithm>
#include <deque>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "lookback/engine/outcome.hpp"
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
      for (const auto& each : rank.processes.template of<Process>().residents) as_made_.push_back(each.state);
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
    remember(recent, std::move(current));
  }

 private:
  static constexpr std::size_t most_steps = 1024;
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
      if constexpr (has_wakeups<Process>) {
        const std::optional<wakeup<time>> due = state->next_wakeup();
        if (original.handled.event_type == Model::wakeup_type && !(due && due->time == original.handled.time))
          return false;
      }
      auto again = run(*state, original.handled);
      state = std::move(again.after);
      return again.same_effects(original.result);
    };
    return repeats(current) && std::all_of(past, recent.steps.end(), repeats) &&
           same_value(*state, *current.result.after);
  }

  void remember(trail& recent, step current) {
    size_.sample(*current.before);
    const time now = current.handled.time;
    recent.widest =
        std::max(recent.widest, current.vlt == long_ago<time> ? forever<time> : now - current.vlt);
    payloads<Model>::retain(current.handled);
    recent.steps.push_back(std::move(current));
    const std::size_t each = sizeof(step) + 2 * size_.bytes_each();
    const std::size_t processes = rank_->processes.template of<Process>().residents.size();
    const std::size_t kept = std::clamp<std::size_t>(memory_for_steps / processes / each, 2, most_steps);
    // A few more are kept than any window has needed, since the next may be wider.
    while (recent.steps.size() > kept ||
           (recent.steps.size() > 8 && recent.steps[8].handled.time <= earlier_by(now, recent.widest))) {
      rank_->out.values.release(recent.steps.front().handled);
      recent.steps.pop_front();
    }
  }

  static std::string describe(const step& of) {
    const event<Model>& which = of.handled;
    const std::string window =
        of.vlt == long_ago<time> && of.vlt < 0 ? "unbounded" : concat(which.time - of.vlt);
    const std::string type =
        which.event_type == Model::wakeup_type
            ? "wake-up"
            : payloads<Model>::visit(which, []<class Value>(const Value&) { return type_name<Value>(); });
    return concat("the ", type, " at time ", which.time, " (window ", window, ", from process ", which.sender,
                  ")");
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
  random_stream random_{rank_->settings.seed};
};

template <class Model, class... Processes>
auto make_checkers(kernel<Model>& rank, mp::mp_list<Processes...> /*types*/) {
  return std::tuple{process_checker<Model, Processes>{rank}...};
}

}  // namespace detail

/// Runs like `run_until`, and meanwhile tests what parallel runs rely on: that windows hold, that handlers
/// are deterministic and keep all state in their process, and that `serialize` is complete. Throws at the
/// first fault, naming the process and the events. The protocol must be sequential.
template <class Processes, class Events, class Time, class Record>
bool check(simulation<Processes, Events, Time, Record>& sim, auto end) {
  using model = typename simulation<Processes, Events, Time, Record>::model;
  auto& core = engine_of(sim);
  if (!core.rank.sequential()) detail::fail("the check mode needs protocol::sequential, or a single rank");
  auto checkers = std::make_shared<decltype(detail::make_checkers(core.rank, typename model::processes{}))>(
      detail::make_checkers(core.rank, typename model::processes{}));
  core.loop.inspect = [&core, checkers](const detail::event<model>& next) {
    core.rank.processes.with_receiver(
        next, [&]<class Process>(detail::resident<model, Process>& receiver, process_id self) {
          std::get<detail::process_checker<model, Process>>(*checkers).inspect(receiver.state, self, next);
        });
  };
  const bool complete = sim.run_until(end);
  core.loop.inspect = nullptr;
  return complete;
}

}  // namespace lookback
