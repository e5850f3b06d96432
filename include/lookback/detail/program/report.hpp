#pragma once

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <nlohmann/json.hpp>
#include <ostream>
#include <string>

namespace lookback::detail {

/// Prints a report as one line of JSON, or as a table with a row for each member.
inline void print_report(std::ostream& out, const nlohmann::ordered_json& report, bool as_json) {
  const auto text = [](const nlohmann::ordered_json& value) {
    return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  };
  if (as_json) {
    out << text(report) << '\n';
    return;
  }
  constexpr int label_width = 23;
  for (const auto& [key, value] : report.items()) {
    std::string label = key;
    std::ranges::replace(label, '_', ' ');
    out << std::left << std::setw(label_width) << label << ' ';
    if (value.is_number_float() && !std::isnan(value.get<double>())) {
      out << value.get<double>() << '\n';
    } else if (value.is_array() && !value.empty() && value[0].is_object()) {
      for (std::size_t row = 0; row < value.size(); ++row) {
        out << std::setw(row == 0 ? 0 : label_width + 1) << "" << row << ':';
        for (const auto& [name, cell] : value[row].items()) out << ' ' << name << ' ' << text(cell);
        out << '\n';
      }
    } else {
      out << (value.is_string() ? value.get<std::string>() : text(value)) << '\n';
    }
  }
}

}  // namespace lookback::detail
