#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "lookback/detail/event/invoke.hpp"
#include "lookback/detail/values/comparison.hpp"

// Handling an event on a copy of a state, and comparing what comes of it. The audit and the check mode share
// this.
namespace lookback::detail {

/// Empty if two things are alike, and else words that say where they differ.
using difference = std::string;

[[gnu::cold, gnu::noinline]] inline difference difference_in(const std::type_info& type,
                                                             const difference_path& way) {
  return concat(type_name(type), way.path());
}

template <class T>
difference difference_of(const T& left, const T& right, doubtful_bytes doubt = doubtful_bytes::compare) {
  comparison<likeness::equivalent> compared{doubt};
  return compared.same(left, right) ? difference{} : difference_in(typeid(T), compared);
}

/// What one call of a handler has done outside its process. Nothing of it is really sent or emitted.
template <class Model>
class trial_effects {
 public:
  /// Handles an event on a state that is not the real one.
  template <class Process>
  [[gnu::cold]] trial_effects(Process& state, process_id self, const event<Model>& next, effects<Model>& out)
      : values_{&out.values} {
    const auto start = out.here();
    tie_state<Model> ties;
    thrown_ = attempt([&] { invoke_handler<Model>(state, ties, self, next, out); });
    for (auto index = start.send; index != out.sends.end(); ++index)
      values_->retain(sends_.emplace_back(out.sends[index]));
    if constexpr (Model::emits) {
      for (auto index = start.record; index < out.records.size(); ++index)
        records_.emplace_back(out.records.take(index));
    }
    out.discard_from(start);
  }
  trial_effects(trial_effects&&) noexcept = default;
  trial_effects& operator=(trial_effects&&) = delete;
  ~trial_effects() {
    for (const event<Model>& each : sends_) values_->release(each);
  }

  /// The message of the handler's exception, or nothing.
  const std::string& thrown() const { return thrown_; }
  const lean_vector<event<Model>>& sends() const { return sends_; }
  const auto& records() const { return records_; }

  [[gnu::cold]] difference differs_from(const trial_effects& other,
                                        doubtful_bytes doubt = doubtful_bytes::compare) const {
    if (thrown_ != other.thrown_) return "what is thrown";
    if (sends_.size() != other.sends_.size()) return "the number of sends";
    difference found;
    for (std::size_t index = 0; index < sends_.size() && found.empty(); ++index)
      found = between_sends(sends_[index], other.sends_[index], doubt);
    if constexpr (Model::emits) {
      if (records_.size() != other.records_.size()) return "the number of records";
      for (std::size_t index = 0; index < records_.size() && found.empty(); ++index)
        found = difference_of(records_[index], other.records_[index], doubt);
    }
    return found;
  }

 private:
  static difference between_sends(const event<Model>& one, const event<Model>& other, doubtful_bytes doubt) {
    if (one.time != other.time || one.tie != other.tie || one.receiver_index() != other.receiver_index() ||
        one.process_type != other.process_type || one.event_type != other.event_type) {
      return "the time, receiver or type of a send";
    }
    return payloads<Model>::visit(one, [&]<class Value>(const Value& value) {
      return difference_of<Value>(value, payloads<Model>::template get<Value>(other), doubt);
    });
  }

  payloads<Model>* values_;
  std::string thrown_;
  lean_vector<event<Model>> sends_;
  [[no_unique_address]] only_if<Model::emits, lean_vector<typename Model::record>> records_;
};

/// Everything that comes of handling an event on a copy of a state.
template <class Model, class Process>
struct outcome {
  [[gnu::cold]] outcome(const Process& before, process_id self, const event<Model>& next, effects<Model>& out)
      : after{new Process(before)}, effects{*after, self, next, out} {}

  bool threw() const { return !effects.thrown().empty(); }

  [[gnu::cold]] difference differs_from(const outcome& other,
                                        doubtful_bytes doubt = doubtful_bytes::compare) const {
    const difference found = effects.differs_from(other.effects, doubt);
    return found.empty() ? difference_of(*after, *other.after, doubt) : found;
  }

  std::unique_ptr<Process> after;  // a state may be too large for the stack
  trial_effects<Model> effects;
};

/// Of two outcomes of one event on one state: words that follow the event's name if they differ, or nothing.
template <class Model, class Process>
[[gnu::cold]] std::string fault_in_repeat(const outcome<Model, Process>& first,
                                          const outcome<Model, Process>& again,
                                          doubtful_bytes doubt = doubtful_bytes::compare) {
  if (first.threw() && again.threw()) return {};  // the states are half changed
  const difference found = first.differs_from(again, doubt);
  if (found.empty()) return {};
  return concat("gives another result when it is handled again, in ", found,
                ": the handler is not deterministic, leaves that uninitialized, or keeps state outside the "
                "process (a global, a static, a shared pointer)");
}

/// Words that follow the name of an event which must not overtake the one described.
[[gnu::cold]] inline std::string window_too_wide(const std::string& overtaken, const difference& found) {
  return concat("and ", overtaken, " give another result in the other order, in ", found,
                ": the first one's window is too wide. If that difference means nothing, give the type an "
                "operator==");
}

template <time_type Time, class Process>
std::optional<wakeup<Time>> wakeup_of(const Process& state) {
  if constexpr (has_wakeups<Process>) return requested_wakeup<Time>(state);
  return std::nullopt;
}

/// Whether an event could come to a state. A wake-up comes only to one that asks for it.
template <class Model>
bool can_meet(const event<Model>& next, const auto& state) {
  if (next.event_type != Model::wakeup_type) return true;
  const auto due = wakeup_of<typename Model::time>(state);
  return due && due->time == next.time;
}

/// Names an event in a message, with the window that reaches back to `vlt`.
template <class Model>
[[gnu::cold]] std::string describe_event(const event<Model>& of, typename Model::time vlt) {
  const std::string window =
      vlt == long_ago<typename Model::time> && vlt < 0 ? "unbounded" : concat(of.time - vlt);
  return concat("the ", type_name_of<Model>(of), " at time ", of.time, " (window ", window, ", from process ",
                of.sender, ")");
}

}  // namespace lookback::detail
