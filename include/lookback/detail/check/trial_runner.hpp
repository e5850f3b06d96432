#pragma once

#include <cstdint>
#include <memory>

#include "lookback/detail/audit/outcome.hpp"
#include "lookback/detail/values/footprint.hpp"

namespace lookback::detail {

/// Copies the states of one process type and runs handlers on the copies, and adds up what that costs. The
/// cost is a rough count of instructions. It is not a time, so that a check always tests the same events.
template <class Model, class Process>
class trial_runner {
 public:
  explicit trial_runner(effects<Model>& scratch) : scratch_{&scratch} {}

  payloads<Model>& values() const { return scratch_->values; }

  void measure(const Process& state) { size_.sample(state); }
  std::size_t state_bytes() const { return size_.bytes_each(); }

  void charge(std::uint64_t more) { cost_ += more; }
  std::uint64_t cost() const { return cost_; }

  std::unique_ptr<Process> copy(const Process& state) {
    charge(cost_of_copy());
    return std::make_unique<Process>(state);
  }

  /// Handles an event on a copy of the state.
  outcome<Model, Process> run(const Process& state, process_id self, const event<Model>& next) {
    charge(cost_of_copy() + cost_of_handler);
    return {state, self, next, *scratch_};
  }

  /// Handles an event on what is already a copy.
  trial_effects<Model> advance(Process& copied, process_id self, const event<Model>& next) {
    charge(cost_of_handler);
    return {copied, self, next, *scratch_};
  }

 private:
  static constexpr std::uint64_t cost_of_handler = 800;

  std::uint64_t cost_of_copy() const { return 200 + state_bytes(); }

  effects<Model>* scratch_;
  footprint<Process> size_;
  std::uint64_t cost_ = 0;
};

}  // namespace lookback::detail
