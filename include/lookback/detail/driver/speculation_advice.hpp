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
    if (restorable_process<Process>) return;
    fail("the optimistic protocol undoes an event by copying its process, but ", type_name<Process>(),
         declared_not_speculative<Process> ? " declares speculative = false"
                                           : " cannot be copied and assigned",
         ": choose another protocol");
  });
}

/// Says so, once in a program, if the conservative protocol handles a model's events one after another.
template <class Model>
class speculation_advice {
 public:
  /// Takes the events of all ranks since the last call, and the rounds of all runs so far.
  void observe(std::int64_t events, std::uint64_t all_rounds) {
    events_ += static_cast<std::uint64_t>(events);
    const std::uint64_t rounds = all_rounds - judged_rounds_;
    if (rounds < rounds_to_judge || events_ < events_to_judge) return;
    const bool parallel = std::exchange(events_, 0) >= parallel_events_per_round * rounds;
    judged_rounds_ = all_rounds;
    if (parallel || std::exchange(given, true)) return;
    std::fputs(
        concat("lookback: this run gains nothing from its ranks, since events are safe only one at a "
               "time and the model does not allow speculation. Set options.lookahead; or declare windows; "
               "or write `static constexpr bool speculative = true;` in ",
               undeclared(),
               ", and run the check mode; or use one rank. options.quiet or --quiet "
               "silences this.\n")
            .c_str(),
        stderr);
  }

 private:
  static constexpr std::uint64_t rounds_to_judge = 200;  // a model's first rounds may not be typical
  static constexpr std::uint64_t events_to_judge = 100;  // rounds without events say nothing about the model
  static constexpr std::uint64_t parallel_events_per_round = 2;

  static std::string undeclared() {
    std::string names;
    for_each_type<typename Model::processes>([&]<class Process>(std::type_identity<Process>) {
      if (!declared_speculative<Process>) names += concat(names.empty() ? "" : " and ", type_name<Process>());
    });
    return names;
  }

  static inline thread_local bool given = false;  // so replications do not repeat it

  std::uint64_t events_ = 0;
  std::uint64_t judged_rounds_ = 0;
};

}  // namespace lookback::detail
