#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>

#include "lookback/detail/checkpoint/signal_watch.hpp"
#include "lookback/detail/checkpoint/simulation_image.hpp"
#include "lookback/simulation.hpp"

namespace lookback {

/// Thrown by a run, on every rank, when SIGTERM or SIGINT has come and a checkpoint has been saved.
class interrupted : public error {
 public:
  using error::error;
};

/// When to save, besides on SIGUSR1 or SIGCONT (and go on) and on SIGTERM or SIGINT (and throw
/// `interrupted`).
template <time_type Time = double>
struct checkpoint_schedule {
  std::optional<Time> every{};                          ///< at multiples of this simulated time
  std::optional<std::chrono::duration<double>> wall{};  ///< after this much wall-clock time
  std::function<void(Time)> on_saved{};  ///< called on every rank with the time of each checkpoint
};

namespace detail {

template <class Model>
class checkpointer final : public observer<typename Model::time> {
  using time = typename Model::time;

 public:
  checkpointer(engine<Model>& core, checkpoint_folder folder, const checkpoint_schedule<time>& schedule)
      : core_{&core}, folder_{std::move(folder)}, schedule_{schedule}, saved_at_{core.rank.network.now()} {}

  // Before the files open, so that a refused run leaves the other's output alone too.
  void begin(time /*end*/) override {
    running_.emplace();
    store_of(folder_).claim(core_->rank.network);
  }

  void finish() override { running_.reset(); }
  void abandon() override { running_.reset(); }

  duration patience() const override {
    return schedule_.wall && *schedule_.wall < std::chrono::seconds{1}
               ? std::chrono::duration_cast<duration>(*schedule_.wall)
               : duration::max();
  }

  /// Skips the multiples before the next event, at which nothing would have changed.
  time next_stop(time now) const override {
    return schedule_.every ? next_multiple(std::max(now, core_->loop.gvt().time), *schedule_.every)
                           : forever<time>;
  }

  bool reached() override {
    save();
    return false;
  }

  void paused() override {
    endpoint& network = core_->rank.network;
    const bool terminate = on_any_rank(network, any_arrived(terminate_, interrupt_));
    const bool due =
        any_arrived(request_, continue_) || (schedule_.wall && network.now() - saved_at_ >= *schedule_.wall);
    if (!on_any_rank(network, terminate || due) || !core_->settle()) return;
    save();
    if (terminate) {
      any_arrived(terminate_, interrupt_);  // it may have reached this rank later than another
      throw interrupted{concat("terminated by a signal at time ", core_->status.now,
                               "; the checkpoint is in ", store_of(folder_).folder().string())};
    }
  }

 private:
  void save() {
    simulation_image<Model>{*core_, store_of(folder_)}.save();
    saved_at_ = core_->rank.network.now();
    run_and_share_errors(core_->rank.network, [&] {
      if (schedule_.on_saved) schedule_.on_saved(core_->status.now);
    });
  }

  /// Asks both, so that neither is left to be seen later.
  static bool any_arrived(auto& one, auto& other) {
    const bool first = one.arrived();
    return other.arrived() || first;
  }

  engine<Model>* core_;
  checkpoint_folder folder_;
  checkpoint_schedule<time> schedule_;
  duration saved_at_;
  signal_watch<SIGTERM> terminate_;
  signal_watch<SIGINT> interrupt_;
  signal_watch<SIGUSR1> request_;
  signal_watch<SIGCONT> continue_;  // Open MPI's launcher sends this a second before SIGTERM
  std::optional<termination_delay> running_;
};

}  // namespace detail

/// Saves a checkpoint now, between runs. If that fails, the last one stays and the simulation can go on.
template <class Processes, class Events, class Time, class Record>
void save_checkpoint(simulation<Processes, Events, Time, Record>& sim, const checkpoint_folder& folder) {
  auto& core = engine_of(sim);
  const auto call = core.others.enter("save_checkpoint");
  const detail::termination_delay saving;
  store_of(folder).claim(core.rank.network);
  core.guarded([&] { core.prepare(); });
  detail::simulation_image{core, store_of(folder)}.save();
}

/// Makes all later runs save checkpoints: on a schedule, and on the signals that batch schedulers send.
template <class Processes, class Events, class Time, class Record>
void keep_checkpoints(simulation<Processes, Events, Time, Record>& sim, const checkpoint_folder& folder,
                      const checkpoint_schedule<Time>& schedule = {}) {
  auto& core = engine_of(sim);
  const auto call = core.others.enter("keep_checkpoints");
  detail::require_same(core.rank.network, "the checkpoint interval",
                       detail::concat(schedule.every.value_or(0)));
  if ((schedule.every && !(*schedule.every > 0)) || (schedule.wall && !(schedule.wall->count() > 0))) {
    detail::fail("the interval between checkpoints must be positive");
  }
  using model = typename simulation<Processes, Events, Time, Record>::model;
  core.add_observer(std::make_unique<detail::checkpointer<model>>(core, folder, schedule));
}

/// Continues from a checkpoint, on any rank count, partition and protocol. Call it after `add` and before the
/// first run. Each state is loaded over the one that was added, so what `serialize` leaves out stays as made.
template <class Processes, class Events, class Time, class Record>
void resume(simulation<Processes, Events, Time, Record>& sim, const checkpoint_folder& folder) {
  auto& core = engine_of(sim);
  const auto call = core.others.enter("resume");
  if (core.started) detail::fail("a simulation can resume only before its first run");
  core.guarded([&] { detail::simulation_image{core, store_of(folder)}.load(); });
}

}  // namespace lookback
