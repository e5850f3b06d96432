#pragma once

#include <array>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "lookback/io/csv_row.hpp"
#include "lookback/io/text_output.hpp"

namespace lookback {

/// Streams the emitted records to a CSV file. `fields_of(record)` returns a tuple with a value for each
/// column. Of several record types, name the one that is wanted: `write_csv<Record>(...)`.
template <class Chosen = void, class Simulation,
          std::invocable<const detail::chosen_record<Chosen, Simulation>&> Fields>
void write_csv(Simulation& sim, const std::filesystem::path& path, const std::vector<std::string>& columns,
               Fields fields_of, output_scope scope = output_scope::merged) {
  constexpr std::size_t width =
      std::tuple_size_v<std::invoke_result_t<Fields, const detail::chosen_record<Chosen, Simulation>&>>;
  if (columns.size() != width)
    detail::fail("a CSV file has ", columns.size(), " column names but ", width, " fields");
  const auto append = [](std::string& text, const auto& fields) {
    std::apply([&](const auto&... each) { append_csv_row(text, each...); }, fields);
  };
  std::array<std::string_view, width> names;
  std::ranges::copy(columns, names.begin());
  std::string header;
  append(header, names);
  detail::add_text_sink<detail::chosen_record<Chosen, Simulation>>(
      sim, path, std::move(header),
      [=](const auto& record, std::string& text) { append(text, fields_of(record)); }, scope,
      std::is_empty_v<Fields>);
}

}  // namespace lookback
