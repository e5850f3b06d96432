#pragma once

#include <concepts>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

#include "lookback/detail/addons/text_sink.hpp"
#include "lookback/simulation.hpp"

namespace lookback {
namespace detail {

/// `stateless` says that the formatter may be called on any rank.
template <class Chosen, class Simulation>
void add_text_sink(Simulation& sim, const std::filesystem::path& path, std::string header,
                   std::function<void(const Chosen&, std::string&)> format, output_scope scope,
                   bool stateless) {
  using record = typename Simulation::record;
  if (path.empty()) fail("the path of an output file is empty");
  auto& files = files_of(simulation_access::run(sim));
  simulation_access::add_sink(
      sim, std::make_unique<text_sink<record>>(files.add(path, scope, std::move(header)),
                                               for_records_of<Chosen, record>(std::move(format)), stateless));
}

}  // namespace detail

/// Streams the emitted records to a file: first `header`, then what `format(record, text)` appends for each.
/// Per rank, "out.txt" becomes "out.0.txt" and so on. A resumed run continues the file with no gap or repeat.
/// Of several record types, name the one that is wanted: `write_text<Record>(...)`.
///
/// A lambda that captures nothing is called on the rank that has emitted the record. Any other formatter may
/// remember earlier records, and so is called on the rank that writes the file, in order.
template <class Chosen = void, class Simulation,
          std::invocable<const detail::chosen_record<Chosen, Simulation>&, std::string&> Format>
void write_text(Simulation& sim, const std::filesystem::path& path, std::string header, Format format,
                output_scope scope = output_scope::merged) {
  detail::add_text_sink<detail::chosen_record<Chosen, Simulation>>(
      sim, path, std::move(header), std::move(format), scope, std::is_empty_v<Format>);
}

}  // namespace lookback
