#pragma once

#include <algorithm>
#include <concepts>
#include <memory>
#include <utility>

#include "lookback/detail/driver/driver.hpp"

namespace lookback::detail {

/// All that an add-on may see and do of a run, whatever the model: stop conditions, progress, traces, files
/// and checkpoints. It is a handle, and cheap to copy.
template <time_type Time>
class run_view {
 public:
  explicit run_view(driver<Time>& of) : driver_{&of} {}

  endpoint& network() const { return *driver_->network_; }

  /// Every event before this time has been handled.
  Time now() const { return driver_->now(); }
  Time gvt() const { return driver_->loop_.gvt().time; }
  bool started() const { return driver_->started_; }

  // This rank's own figures.
  const event_counts& counts() const { return driver_->local_->counts(); }
  const stopwatch::totals& time_spent() const { return driver_->clock_->spent(); }
  std::size_t counted_bytes() const { return driver_->loop_.counted_bytes(); }

  /// Collective: begins a call that every rank must make.
  auto enter(const char* call) const { return driver_->enter(call); }

  /// Collective: runs a model's code within a run. That code may itself make collective calls.
  void consult(function_ref<void()> work, const char* caller) const { driver_->calls_.consult(work, caller); }

  /// Runs a step after whose failure the simulation cannot be used again.
  void guarded(function_ref<void()> step) const { driver_->guarded(step); }

  void add_observer(std::unique_ptr<observer<Time>> added) const {
    driver_->require_usable();
    driver_->observers_.emplace_back().held = std::move(added);
  }

  /// Adds an observer that is called before the others. A checkpoint then never lies between a time and its
  /// tests, which a resumed run would skip.
  void add_stop_condition(std::unique_ptr<observer<Time>> added) const {
    add_observer(std::move(added));
    auto& all = driver_->observers_;
    std::rotate(all.begin(), all.end() - 1, all.end());
  }

  /// The simulation's files, which are made at the first call. All callers must name the same type.
  template <std::derived_from<run_files> Files>
  Files& files() const {
    if (!driver_->files_) driver_->files_ = std::make_unique<Files>(network());
    return static_cast<Files&>(*driver_->files_);
  }

  /// Collective, in a pause: moves the processes that can move, whatever their load.
  void move_processes(function_ref<division(process_line)> divide) const {
    driver_->balancer_.move_to(divide(driver_->balancer_.line()));
  }

  // Saving and restoring. All of these are collective, except `restore`.

  /// Between runs: opens the files and starts the processes, as a run would.
  void prepare() const {
    guarded([&] { driver_->prepare(); });
  }

  /// In a pause: undoes all speculation, so that the processes can be exported. Returns false if a handler
  /// has thrown for certain. Its state is then half changed, and the run will fail once all earlier events
  /// are handled.
  bool roll_back_and_drain() const {
    driver_->loop_.interrupt_speculation();
    return driver_->least_failure() == key<Time>::none();
  }

  /// What a checkpoint holds beside the processes.
  struct saved_run {
    run_position<Time> position;
    statistics totals;
    Time latest_event;
  };

  saved_run save() const { return {driver_->position_, driver_->totals(), driver_->latest_final()}; }

  void restore(const saved_run& saved) const {
    driver_->position_ = saved.position;
    driver_->earlier_rounds_ = saved.totals.rounds;
    driver_->earlier_switches_ = saved.totals.protocol_switches;
    driver_->run_time_ = std::chrono::duration<double>{saved.totals.run_seconds};
    driver_->local_->counts() = {};
    if (network().rank() == 0) driver_->local_->counts() = saved.totals;
    driver_->local_->note_final(saved.latest_event);
    driver_->started_ = true;
  }

 private:
  driver<Time>* driver_;
};

}  // namespace lookback::detail
