#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "lookback/detail/addons/text_sink.hpp"
#include "lookback/simulation.hpp"

namespace lookback {
/// Streams the emitted records to a file: first `header`, then what `format(record, text)` appends for each.
/// Per rank, "out.txt" becomes "out.0.txt" and so on. A resumed run continues the file with no gap or repeat.
template <class Simulation>
void write_text(Simulation& sim, const std::filesystem::path& path, std::string header,
                std::function<void(const typename Simulation::record&, std::string&)> format,
                output_scope scope = output_scope::merged) {
  if (path.empty()) detail::fail("the path of an output file is empty");
  auto& files = detail::files_of(detail::simulation_access::run(sim));
  detail::simulation_access::add_sink(sim, std::make_unique<detail::text_sink<typename Simulation::record>>(
                                               files.add(path, scope, std::move(header)), std::move(format)));
}

}  // namespace lookback
