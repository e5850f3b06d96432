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
        {folder_option("--checkpoint", checkpoint_,
                       "Folder for checkpoints: at the end, on SIGTERM, SIGINT and SIGUSR1"),
         this->option("--checkpoint-every", schedule_.every, "Also at multiples of this simulated time"),
         this->option("--checkpoint-seconds", checkpoint_seconds_, "Also after this much wall-clock time"),
         folder_option("--resume", resume_, "Continue from the checkpoint in this folder"),
         this->flag("--check", this->forces_sequential(),
                    "Run sequentially and test windows, determinism and serialize"),
         this->output_file("--trace", trace_, "Write a Chrome trace, which Perfetto opens, to this file")});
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
    } else if constexpr (detail::exportable<typename Simulation::model>) {
      with_checkpoints(sim, to_end);
    } else if (Simulation::model::scripted) {
      detail::fail(LOOKBACK_SCRIPTS_UNSAVED);
    } else {
      detail::fail(
          "this model has no checkpoints: a process, event or record type holds a pointer, or a class "
          "without serialize(archive, "
          "version)");
    }
    this->add_to_report(sim.statistics());
    this->add_to_report(sim.diagnosis());
    if (checking) this->report()["check"] = "passed";
  }

 private:
  CLI::Option* folder_option(const std::string& name, std::filesystem::path& folder,
                             const std::string& help) {
    return this->with_role(this->option(name, folder, help), detail::file_role::checkpoints);
  }

  void with_checkpoints(auto& sim, auto&& to_end) {
    if (checkpoint_.empty() && (schedule_.every || checkpoint_seconds_)) {
      if (resume_.empty()) detail::fail("an interval between checkpoints needs --checkpoint DIR");
      checkpoint_ = resume_;
    }
    checkpoint_folder folder = this->checkpoints_in(resume_.empty() ? checkpoint_ : resume_);
    if (!resume_.empty()) resume(sim, folder);
    if (checkpoint_.empty()) return to_end();

    const auto run = detail::simulation_access::run(sim);
    std::error_code absent;
    const bool elsewhere = run.network().rank() == 0 && !resume_.empty() &&
                           !std::filesystem::equivalent(checkpoint_, resume_, absent);
    if (detail::on_any_rank(run.network(), elsewhere)) folder = this->checkpoints_in(checkpoint_);
    if (checkpoint_seconds_) schedule_.wall.emplace(*checkpoint_seconds_);
    schedule_.on_saved = [this](Time at) { announce(checkpoint_, at); };
    keep_checkpoints(sim, folder, schedule_);

    // A run that is refused says only why.
    store_of(folder).claim(run.network());
    run.guarded([&] { detail::files_of(run).open(); });
    if (resume_.empty()) {
      this->say(detail::concat("there is no checkpoint in ", checkpoint_.string(), " to resume from yet"));
    } else {
      announce(resume_, sim.now());
    }
    to_end();
    save_checkpoint(sim, folder);
    announce(checkpoint_, sim.now());
  }

  /// A launcher may kill the ranks with no time to save or to say anything, so this is said beforehand.
  void announce(const std::filesystem::path& folder, Time at) const {
    this->say(
        detail::concat("a resume from the checkpoint in ", folder.string(), " would start at time ", at));
  }

  std::filesystem::path checkpoint_;
  checkpoint_schedule<Time> schedule_;
  std::optional<double> checkpoint_seconds_;
  std::filesystem::path resume_;
  std::filesystem::path trace_;
};

}  // namespace lookback
