#pragma once

#include "lookback/detail/check/checkable.hpp"
#include "lookback/detail/check/model_checker.hpp"
#include "lookback/simulation.hpp"

namespace lookback {

/// Runs like `run_until`, and meanwhile tests what parallel runs rely on: that windows hold, that handlers
/// are deterministic and keep all state in their process, that `serialize` is complete, and that processes
/// which are declared speculative survive a late event. Throws at the first fault, naming the process and the
/// events. A long run is tested on a sample. A model whose values cannot be copied or compared is refused
/// before anything runs. The protocol must be sequential.
template <class Processes, class Events, class Time, class Record>
bool check(simulation<Processes, Events, Time, Record>& sim, auto end) {
  using model = typename simulation<Processes, Events, Time, Record>::model;
  if constexpr (detail::checkable<model>) {
    const detail::model_checker<model> checking{detail::simulation_access::inspect(sim)};
    return sim.run_until(end);
  } else {
    detail::refuse_to_check<model>();
  }
}

}  // namespace lookback
