#pragma once

#include <filesystem>
#include <memory>
#include <utility>

#include "lookback/detail/addons/tracer.hpp"
#include "lookback/simulation.hpp"

namespace lookback {
/// Writes a Chrome trace of all later runs, which Perfetto opens. Link `lookback::command_line`.
template <class Simulation>
void write_trace(Simulation& sim, std::filesystem::path path) {
  const auto run = detail::simulation_access::run(sim);
  run.add_observer(std::make_unique<detail::tracer<typename Simulation::time>>(run, std::move(path)));
}

}  // namespace lookback
