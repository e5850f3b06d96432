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
/// Of several record types, name the one that is wanted: `write_text<Record>(...)`.
template <class Chosen = void, class Simulation>
void write_text(
    Simulation& sim, const std::filesystem::path& path, std::string header,
    std::type_identity_t<std::function<void(const detail::chosen_record<Chosen, Simulation>&, std::string&)>>
        format,
    output_scope scope = output_scope::merged) {
  using record = typename Simulation::record;
  if (path.empty()) detail::fail("the path of an output file is empty");
  auto& files = detail::files_of(detail::simulation_access::run(sim));
  detail::simulation_access::add_sink(
      sim, std::make_unique<detail::text_sink<record>>(
               files.add(path, scope, std::move(header)),
               detail::for_records_of<detail::chosen_record<Chosen, Simulation>, record>(std::move(format))));
}

}  // namespace lookback
