#pragma once

#include <cstdint>
#include <cstdio>
#include <string>
#include <utility>

#include "lookback/detail/event/model_traits.hpp"
#include "lookback/detail/values/type_name.hpp"

// What a user is told about a model that does not speculate.

namespace lookback::detail {

/// Refuses the optimistic protocol for a model whose states cannot be saved and restored.
template <class Model>
void require_restorable() {
  for_each_type<typename Model::processes>([]<class Process>(std::type_identity<Process>) {
    if constexpr (!restorable_process<Process>)
      fail("the optimistic protocol undoes an event by copying its process, but ", type_name<Process>(),
           declared_not_speculative<Process> ? " declares speculative = false"
                                             : " cannot be copied and assigned",
           ": choose another protocol");
  });
}

/// Says on standard error that a model gets no parallelism, and what would help. It does so only once in a
/// program, which may run many replications.
template <class Model>
[[gnu::cold]] void advise_speculation() {
  static thread_local bool given = false;
  if (std::exchange(given, true)) return;
  if constexpr (Model::scripted) {
    std::fputs(
        "lookback: this run gains nothing from its ranks, since its scripts can go on only one at a time. "
        "Set "
        "options.lookahead; or name the sender in each receive, with no timeout; or use one rank. "
        "options.quiet or --quiet silences this.\n",
        stderr);
    return;
  }
  std::string undeclared;
  for_each_type<typename Model::processes>([&]<class Process>(std::type_identity<Process>) {
    if (!declared_speculative<Process>)
      undeclared += concat(undeclared.empty() ? "" : " and ", type_name<Process>());
  });
  std::fprintf(
      stderr,
      "lookback: this run gains nothing from its ranks, since events are safe only one at a time and the "
      "model does not allow speculation. Set options.lookahead; or declare windows; or write `static "
      "constexpr bool speculative = true;` in %s, and run the check mode; or use one rank. options.quiet "
      "or --quiet silences this.\n",
      undeclared.c_str());
}

/// Notices when the conservative protocol handles a model's events one after another.
class serial_run_detector {
 public:
  /// Takes the events of all ranks since the last call, and the rounds of all runs so far. True if the latest
  /// stretch of rounds had no parallelism.
  bool observe(std::int64_t events, std::uint64_t all_rounds) {
    events_ += static_cast<std::uint64_t>(events);
    const std::uint64_t rounds = all_rounds - judged_rounds_;
    if (rounds < rounds_to_judge || events_ < events_to_judge) return false;
    judged_rounds_ = all_rounds;
    return std::exchange(events_, 0) < parallel_events_per_round * rounds;
  }

 private:
  static constexpr std::uint64_t rounds_to_judge = 200;  // a model's first rounds may not be typical
  static constexpr std::uint64_t events_to_judge = 100;  // rounds without events say nothing about the model
  static constexpr std::uint64_t parallel_events_per_round = 2;

  std::uint64_t events_ = 0;
  std::uint64_t judged_rounds_ = 0;
};

}  // namespace lookback::detail
