#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "lookback/detail/check/checked_step.hpp"
#include "lookback/detail/check/trial_runner.hpp"
#include "lookback/detail/values/trip_audit.hpp"

namespace lookback::detail {

/// Tests every `serialize` that the model has written, at any depth of a state, an event or a record. A value
/// must come back equal. Since an `operator==` may omit the same member, it must also be handled alike.
template <class Model, class Process>
class serialize_trial {
  using step = checked_step<Model, Process>;

 public:
  serialize_trial(trial_runner<Model, Process>& runner, const auto& slots) : runner_{&runner} {
    if constexpr (saved_by_serialize) {
      for (const auto& each : slots) as_made_.push_back(each.state);
    }
  }

  void run(process_id self, const step& current) {
    if constexpr (saved_by_serialize) try_state(self, current);
    if (!current.is_wakeup()) {
      payloads<Model>::visit(current.handled, [&]<class Value>(const Value& value) {
        if constexpr (contains<Value, archived_part>::value) try_event(self, current, value);
      });
    }
    if constexpr (Model::emits && contains<typename Model::record, archived_part>::value) {
      for (const auto& each : current.result->effects.records()) after_trip(self, current, each);
    }
  }

  /// Runs trials on copies of the real `state`, and throws if they change it. That takes a pointer which is
  /// hidden in a class, and only the class's `serialize` can show it.
  void guard(const Process& state, process_id self, const step& current, auto&& trials) {
    if constexpr (saved_by_serialize && contains<Process, archived_opaque_part>::value) {
      const bytes before = image_of(state);
      trials();
      if (image_of(state) == before) return;
      current.blame(self,
                    "changes the process when it is handled on a copy: the handler writes through a pointer. "
                    "Hold what changes by value");
    } else {
      trials();
    }
  }

 private:
  static constexpr bool saved_by_serialize = storable<Process> && contains<Process, archived_part>::value;

  /// Of writing or reading a value. Most of it goes into setting up Boost's archive.
  static std::uint64_t cost_of_archive(std::size_t size) { return 5000 + 8 * size; }

  bytes image_of(const Process& state) {
    bytes image;
    writer{image}.store(state);
    runner_->charge(cost_of_archive(image.size()));
    return image;
  }

  void try_state(process_id self, const step& current) {
    const auto restored = runner_->copy(as_made_[current.handled.receiver_slot()]);
    const bytes image = image_of(*current.before);
    reader in{image};
    in.use_constants(runner_->values().constants());
    in.load(*restored);
    runner_->charge(cost_of_archive(image.size()));
    difference found = in.done() ? difference_of(*restored, *current.before) : "how much is read";
    if (found.empty()) found = runner_->run(*restored, self, current.handled).differs_from(*current.result);
    if (!found.empty())
      current.blame(self, concat("finds another state after a checkpoint, in ", found, omission<Process>()));
  }

  template <class Value>
  void try_event(process_id self, const step& current, const Value& value) {
    event<Model> arrived = current.handled;
    runner_->values().put(arrived, std::move(*after_trip(self, current, value)));
    const difference found = runner_->run(*current.before, self, arrived).differs_from(*current.result);
    runner_->values().release(arrived);
    if (!found.empty())
      current.blame(self,
                    concat("gives another result after a trip between ranks, in ", found, omission<Value>()));
  }

  template <class Value>
  std::unique_ptr<Value> after_trip(process_id self, const step& current, const Value& value) {
    runner_->charge(2 * cost_of_archive(sizeof value + heap_bytes(value)));
    try {
      return require_whole_trip(value, &runner_->values().constants());
    } catch (...) {
      current.blame(self, concat("shows that ", current_message()));
    }
  }

  template <class T>
  static std::string omission() {
    return concat(": a serialize in ", type_name<T>(), " omits a member");
  }

  trial_runner<Model, Process>* runner_;
  std::vector<Process> as_made_;  // a resumed run loads each state over one of these
};

}  // namespace lookback::detail
