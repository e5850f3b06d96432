#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <utility>

#include "lookback/detail/checkpoint/signal_watch.hpp"
#include "lookback/detail/driver/run_view.hpp"
#include "lookback/io/checkpoint_folder.hpp"

namespace lookback::detail {

/// Saves checkpoints during runs: on a schedule, and on signals.
template <time_type Time>
class checkpointer final : public observer<Time> {
 public:
  checkpointer(run_view<Time> run, std::function<void()> save, checkpoint_folder folder,
               const checkpoint_schedule<Time>& schedule)
      : run_{run},
        save_{std::move(save)},
        folder_{std::move(folder)},
        schedule_{schedule},
        saved_at_{run.network().now()} {}

  // Before the files open, so that a refused run leaves the other's output alone too.
  void begin(Time /*end*/) override {
    running_.emplace();
    store_of(folder_).claim(run_.network());
  }

  void finish() override { running_.reset(); }
  void abandon() override { running_.reset(); }

  duration longest_segment() const override {
    return schedule_.wall && *schedule_.wall < std::chrono::seconds{1}
               ? std::chrono::duration_cast<duration>(*schedule_.wall)
               : duration::max();
  }

  /// Skips the multiples before the next event, at which nothing would have changed.
  Time next_stop(Time now) const override {
    return schedule_.every ? next_multiple(std::max(now, run_.gvt()), *schedule_.every) : forever<Time>;
  }

  bool reached() override {
    save();
    return false;
  }

  void paused() override {
    endpoint& network = run_.network();
    const bool terminate = on_any_rank(network, any_arrived(terminate_, interrupt_));
    const bool due =
        any_arrived(request_, continue_) || (schedule_.wall && network.now() - saved_at_ >= *schedule_.wall);
    if (!on_any_rank(network, terminate || due) || !run_.roll_back_and_drain()) return;
    save();
    if (terminate) {
      any_arrived(terminate_, interrupt_);  // it may have reached this rank later than another
      throw interrupted{concat("terminated by a signal at time ", run_.now(), "; the checkpoint is in ",
                               store_of(folder_).folder().string())};
    }
  }

 private:
  void save() {
    save_();
    saved_at_ = run_.network().now();
    run_and_share_errors(run_.network(), [&] {
      if (schedule_.on_saved) schedule_.on_saved(run_.now());
    });
  }

  /// Asks both, so that neither is left to be seen later.
  static bool any_arrived(auto& one, auto& other) {
    const bool first = one.arrived();
    return other.arrived() || first;
  }

  run_view<Time> run_;
  std::function<void()> save_;
  checkpoint_folder folder_;
  checkpoint_schedule<Time> schedule_;
  duration saved_at_;
  signal_watch<SIGTERM> terminate_;
  signal_watch<SIGINT> interrupt_;
  signal_watch<SIGUSR1> request_;
  signal_watch<SIGCONT> continue_;  // Open MPI's launcher sends this a second before SIGTERM
  std::optional<termination_delay> running_;
};

}  // namespace lookback::detail
