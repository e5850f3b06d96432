#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "lookback/check.hpp"
#include "lookback/io/checkpoint.hpp"
#include "lookback/io/program.hpp"
#include "lookback/io/progress.hpp"
#include "lookback/io/trace.hpp"

namespace lookback {

/// A program with the standard flags and report of an event model. Link `lookback::command_line`.
template <time_type Time = double>
class simulation_program : public program {
 public:
  /// `more_partitions` are names that `--partition` accepts and that the model then applies itself.
  simulation_program(const std::string& description, Time default_end,
                     const std::vector<std::string>& more_partitions = {})
      : program{description}, end_{default_end} {
    std::vector<std::pair<std::string, std::string>> partitions{{"block", "block"}, {"cyclic", "cyclic"}};
    for (const std::string& name : more_partitions) partitions.emplace_back(name, name);
    for (CLI::Option* standard :
         {choice("--protocol", options_.protocol,
                 {{"auto", protocol::automatic},
                  {"sequential", protocol::sequential},
                  {"conservative", protocol::conservative},
                  {"optimistic", protocol::optimistic}},
                 "How ranks keep causality"),
          option("--end", end_, "Handle the events before this time"),
          option("--seed", options_.seed, "Seed of all random numbers"),
          choice("--partition", partition_, partitions, "How processes are spread over ranks"),
          flags().add_flag("--ignore-windows", options_.ignore_windows,
                           "Schedule as if every window were zero"),
          option("--horizon", options_.horizon,
                 "Fixed optimism: how far past GVT to run (default: adaptive)"),
          option("--memory-limit", options_.memory_limit, "Per rank, such as 64MiB (default: half its share)")
              ->transform(CLI::AsSizeValue{true}),
          option("--checkpoint", checkpoint_,
                 "Folder for checkpoints: at the end, on SIGTERM and on SIGUSR1"),
          option("--checkpoint-every", schedule_.every, "Also at multiples of this simulated time"),
          option("--checkpoint-seconds", checkpoint_seconds_, "Also after this much wall-clock time"),
          option("--resume", resume_, "Continue from the checkpoint in this folder"),
          flags().add_flag("--check", check_, "Run sequentially and test windows, determinism and serialize"),
          option("--trace", trace_, "Write a Chrome trace, which Perfetto opens, to this file")}) {
      standard->group(standard_group);
    }
  }

  /// The options that the flags ask for, with the model's lookahead.
  lookback::options<Time> options(Time lookahead = {}) const {
    lookback::options<Time> given = options_;
    given.lookahead = lookahead;
    if (partition_ == "cyclic") given.partition = partition::cyclic();
    if (check_) given.protocol = protocol::sequential;
    return given;
  }

  const std::string& partition_name() const { return partition_; }

  /// Runs as the flags ask, and reports the standard counts. A model with an end of its own gives
  /// `latest_end`.
  template <class Simulation>
  void run(Simulation& sim, Time latest_end = forever<Time>) {
    end_ = std::min(end_, latest_end);
    show_progress(sim);
    if (!trace_.empty()) write_trace(sim, trace_);
    const auto to_end = [&] { check_ ? check(sim, end_) : sim.run_until(end_); };
    if (checkpoint_.empty() && resume_.empty() && !schedule_.every && !checkpoint_seconds_) {
      to_end();
    } else if constexpr (detail::checkpointable<typename Simulation::model>) {
      with_checkpoints(sim, to_end);
    } else {
      detail::fail(
          "this model has no checkpoints: a process, event or record type lacks a serialize(archive, "
          "version)");
    }
    add_to_report(sim.statistics());
  }

 private:
  void with_checkpoints(auto& sim, auto&& to_end) {
    const checkpoint_folder source{resume_, model_flags()};
    if (checkpoint_.empty() && (schedule_.every || checkpoint_seconds_)) {
      if (resume_.empty()) detail::fail("an interval between checkpoints needs --checkpoint DIR");
      checkpoint_ = resume_;
    }
    if (!resume_.empty()) resume(sim, source);
    if (checkpoint_.empty()) return to_end();
    std::error_code absent;
    const checkpoint_folder target = std::filesystem::equivalent(checkpoint_, resume_, absent)
                                         ? source
                                         : checkpoint_folder{checkpoint_, model_flags()};
    if (checkpoint_seconds_) schedule_.wall.emplace(*checkpoint_seconds_);
    keep_checkpoints(sim, target, schedule_);
    to_end();
    save_checkpoint(sim, target);
  }

  /// The model's own flags that differ from their defaults. A resumed run must repeat them.
  std::string model_flags() {
    const auto canonical = [](const std::string& text) {
      long double number = 0;
      return CLI::detail::lexical_cast(text, number) ? detail::concat(number) : text;
    };
    std::vector<std::string> given;
    for (const CLI::Option* flag : flags().get_options()) {
      if (flag->get_group() == standard_group || flag->empty()) continue;
      const std::string text = canonical(CLI::detail::join(flag->results()));
      if (text != canonical(flag->get_default_str())) given.push_back(flag->get_name() + " " + text);
    }
    return CLI::detail::join(given, " ");
  }

  void add_to_report(const statistics& totals) {
    nlohmann::ordered_json causes = nlohmann::ordered_json::object();
    for (const rollback_cause& cause : totals.rollback_causes)
      causes[detail::concat(cause.process)] = cause.rollbacks;
    report().update(
        {{"digest", hex_digits(totals.digest)},
         {"events_committed", totals.events_committed},
         {"run_seconds", totals.run_seconds},
         {"events_per_second", static_cast<std::uint64_t>(static_cast<double>(totals.events_committed) /
                                                          std::max(totals.run_seconds, 1e-9))},
         {"stragglers", totals.stragglers},
         {"stragglers_absorbed", totals.stragglers_absorbed},
         {"events_undone", totals.events_undone},
         {"events_replayed", totals.events_replayed},
         {"anti_messages", totals.anti_messages},
         {"rollbacks_by_cause", causes},
         {"rounds", totals.rounds},
         {"protocol_switches", totals.protocol_switches}});
    if (check_) report()["check"] = "passed";
  }

  lookback::options<Time> options_;
  Time end_;
  std::string partition_;
  std::string checkpoint_;
  checkpoint_schedule<Time> schedule_;
  std::optional<double> checkpoint_seconds_;
  std::string resume_;
  std::string trace_;
  bool check_ = false;
};

}  // namespace lookback
