#pragma once

#include <lookback/io/text_output.hpp>
#include <string>

#include "circuit.hpp"

namespace circuit {

/// A net's short name in a VCD file.
inline std::string vcd_code(std::uint32_t net) {
  std::string code;
  for (std::uint32_t left = net + 1; left > 0; left /= 52)
    code += static_cast<char>(left % 52 + (left % 52 < 26 ? 'A' : 'a' - 26));
  return code;
}

/// Streams the waveforms of the ports as a Value Change Dump (IEEE 1364).
inline void write_vcd(simulation& sim, const netlist& design, const std::string& path) {
  const auto as_name = [](const std::string& name) {
    return name.starts_with('$') ? '\\' + name : name;
  };  // not a keyword
  std::string header = "$timescale 1ns $end\n$scope module " + as_name(design.name) + " $end\n";
  std::string initial;
  for (std::uint32_t net = 0; net < design.cells.size(); ++net) {
    if (!design.cells[net].is_port) continue;
    header += "$var wire 1 " + vcd_code(net) + ' ' + as_name(design.cells[net].net) + " $end\n";
    initial += '0' + vcd_code(net) + '\n';
  }
  header += "$upscope $end\n$enddefinitions $end\n#0\n$dumpvars\n" + initial + "$end\n";
  lookback::write_text(sim, path, header,
                       [shown = ticks{0}](const port_change& change, std::string& text) mutable {
                         if (std::exchange(shown, change.time) != change.time)
                           text += '#' + std::to_string(change.time) + '\n';
                         text += (change.level != 0 ? '1' : '0') + vcd_code(change.net) + '\n';
                       });
}

}  // namespace circuit
