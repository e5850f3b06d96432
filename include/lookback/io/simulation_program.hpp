#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "lookback/check.hpp"
#include "lookback/io/checkpoint.hpp"
#include "lookback/io/engine_program.hpp"
#include "lookback/io/progress.hpp"
#include "lookback/io/trace.hpp"

namespace lookback {

/// A program with all standard flags and the report of an event model. Link `lookback::command_line`.
template <time_type Time = double>
class simulation_program : public engine_program<Time> {
 public:
  simulation_program(const std::string& description, Time default_end,
                     const std::vector<std::string>& more_partitions = {})
      : engine_program<Time>{description, default_end, more_partitions} {
    this->make_standard(
        {this->option("--checkpoint", checkpoint_,
                      "Folder for checkpoints: at the end, on SIGTERM and on SIGUSR1"),
         this->option("--checkpoint-every", schedule_.every, "Also at multiples of this simulated time"),
         this->option("--checkpoint-seconds", checkpoint_seconds_, "Also after this much wall-clock time"),
         this->option("--resume", resume_, "Continue from the checkpoint in this folder"),
         this->flag("--check", this->forces_sequential(),
                    "Run sequentially and test windows, determinism and serialize"),
         this->option("--trace", trace_, "Write a Chrome trace, which Perfetto opens, to this file")});
  }

  /// Runs as the flags ask, and reports the standard counts. A model with an end of its own gives
  /// `latest_end`.
  template <class Simulation>
  void run(Simulation& sim, Time latest_end = forever<Time>) {
    const Time end = std::min(this->end(), latest_end);
    const bool checking = this->forces_sequential();
    show_progress(sim);
    if (!trace_.empty()) write_trace(sim, trace_);
    const auto to_end = [&] { checking ? check(sim, end) : sim.run_until(end); };
    if (checkpoint_.empty() && resume_.empty() && !schedule_.every && !checkpoint_seconds_) {
      to_end();
    } else if constexpr (detail::checkpointable<typename Simulation::model>) {
      with_checkpoints(sim, to_end);
    } else {
      detail::fail(
          "this model has no checkpoints: a process, event or record type lacks a serialize(archive, "
          "version)");
    }
    this->add_to_report(sim.statistics());
    if (checking) this->report()["check"] = "passed";
  }

 private:
  void with_checkpoints(auto& sim, auto&& to_end) {
    const checkpoint_folder source{resume_, this->model_flags()};
    if (checkpoint_.empty() && (schedule_.every || checkpoint_seconds_)) {
      if (resume_.empty()) detail::fail("an interval between checkpoints needs --checkpoint DIR");
      checkpoint_ = resume_;
    }
    if (!resume_.empty()) resume(sim, source);
    if (checkpoint_.empty()) return to_end();
    std::error_code absent;
    const checkpoint_folder target = std::filesystem::equivalent(checkpoint_, resume_, absent)
                                         ? source
                                         : checkpoint_folder{checkpoint_, this->model_flags()};
    if (checkpoint_seconds_) schedule_.wall.emplace(*checkpoint_seconds_);
    keep_checkpoints(sim, target, schedule_);
    to_end();
    save_checkpoint(sim, target);
  }

  std::filesystem::path checkpoint_;
  checkpoint_schedule<Time> schedule_;
  std::optional<double> checkpoint_seconds_;
  std::filesystem::path resume_;
  std::filesystem::path trace_;
};

}  // namespace lookback
