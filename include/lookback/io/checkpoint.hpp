#pragma once

#include <memory>

#include "lookback/detail/addons/checkpointer.hpp"
#include "lookback/detail/addons/simulation_image.hpp"
#include "lookback/simulation.hpp"

namespace lookback {

/// Saves a checkpoint now, between runs. If that fails, the last one stays and the simulation can go on.
template <class Processes, class Events, class Time, class Record>
void save_checkpoint(simulation<Processes, Events, Time, Record>& sim, const checkpoint_folder& folder) {
  const auto run = detail::simulation_access::run(sim);
  const auto call = run.enter("save_checkpoint");
  const detail::termination_delay saving;
  store_of(folder).claim(run.network());
  run.prepare();
  detail::save_simulation(run, detail::simulation_access::image(sim), store_of(folder));
}

/// Makes all later runs save checkpoints: on a schedule, and on the signals that batch schedulers send.
template <class Processes, class Events, class Time, class Record>
void keep_checkpoints(simulation<Processes, Events, Time, Record>& sim, const checkpoint_folder& folder,
                      const checkpoint_schedule<Time>& schedule = {}) {
  const auto run = detail::simulation_access::run(sim);
  const auto call = run.enter("keep_checkpoints");
  detail::require_same(run.network(), "the checkpoint interval", detail::concat(schedule.every.value_or(0)));
  if ((schedule.every && !(*schedule.every > 0)) || (schedule.wall && !(schedule.wall->count() > 0))) {
    detail::fail("the interval between checkpoints must be positive");
  }
  const auto save = [run, image = detail::simulation_access::image(sim), folder] {
    detail::save_simulation(run, image, store_of(folder));
  };
  run.add_observer(std::make_unique<detail::checkpointer<Time>>(run, save, folder, schedule));
}

/// Continues from a checkpoint, on any rank count, partition and protocol. Call it after `add` and before the
/// first run. Each state is loaded over the one that was added, so what `serialize` leaves out stays as made.
template <class Processes, class Events, class Time, class Record>
void resume(simulation<Processes, Events, Time, Record>& sim, const checkpoint_folder& folder) {
  const auto run = detail::simulation_access::run(sim);
  const auto call = run.enter("resume");
  if (run.started()) detail::fail("a simulation can resume only before its first run");
  run.guarded([&] { detail::load_simulation(run, detail::simulation_access::image(sim), store_of(folder)); });
}

}  // namespace lookback
