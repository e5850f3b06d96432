#pragma once

#include <boost/multiprecision/cpp_int.hpp>
#include <charconv>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "netlist.hpp"

/// Ports named a[0], a[1], ... form the bus a, which is set and read as a number.
namespace circuit {

using bus_value =
    boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>, boost::multiprecision::et_off>;

/// For each bus or lone signal, the net at each bit.
using buses = std::map<std::string, std::map<unsigned, std::uint32_t>>;

inline buses buses_of(const netlist& design, const std::vector<std::uint32_t>& ports) {
  buses found;
  for (const bool lone_signals : {true, false}) {
    const buses lone = found;
    for (const std::uint32_t port : ports) {
      const std::string& name = design.cells[port].net;
      const std::size_t open = name.rfind('[');
      std::uint16_t bit = 0;
      const auto [stop, fault] = std::from_chars(name.data() + (open + 1), name.data() + name.size(), bit);
      const bool indexed =
          open != std::string::npos && open > 0 && fault == std::errc{} && std::string_view{stop} == "]";
      if (indexed == lone_signals) continue;
      const bool joins = indexed && !lone.contains(name.substr(0, open));
      found[joins ? name.substr(0, open) : name][joins ? bit : 0U] = port;
    }
  }
  return found;
}

/// Decimal, or hexadecimal after 0x.
inline bus_value parse_number(const std::string& text) {
  const bool hex = text.starts_with("0x") || text.starts_with("0X");
  const std::string digits = text.substr(hex ? 2 : 0);
  if (digits.empty() ||
      digits.find_first_not_of(hex ? "0123456789abcdefABCDEF" : "0123456789") != std::string::npos) {
    throw std::runtime_error{"'" + text + "' is not a decimal or 0x number"};
  }
  return bus_value{hex ? text
                       : text.substr(std::min(text.find_first_not_of('0'), text.size() - 1))};  // not octal
}

/// The values that settings like "a=0x1f" give to input nets.
inline std::map<std::uint32_t, bool> parse_settings(const netlist& design,
                                                    const std::vector<std::string>& settings) {
  buses inputs = buses_of(design, design.inputs);
  for (const std::uint32_t port : design.inputs)
    inputs.try_emplace(design.cells[port].net, std::map<unsigned, std::uint32_t>{{0, port}});
  std::map<std::uint32_t, bool> values;
  for (const std::string& setting : settings) {
    const std::size_t equals = setting.rfind('=');
    if (equals == std::string::npos) throw std::runtime_error{"write --set NAME=VALUE, not " + setting};
    const auto bus = inputs.find(setting.substr(0, equals));
    if (bus == inputs.end()) throw std::runtime_error{"there is no input " + setting.substr(0, equals)};
    bus_value left = parse_number(setting.substr(equals + 1));
    for (const auto& [bit, net] : bus->second) {
      if (design.cells[net].kind == cell_kind::clock)
        throw std::runtime_error{bus->first + " is a clock and cannot be set"};
      values[net] = bit_test(left, bit);
      bit_unset(left, bit);
    }
    if (left != 0)
      throw std::runtime_error{setting + " does not fit the " + std::to_string(bus->second.size()) +
                               " bits of " + bus->first};
  }
  return values;
}

inline std::map<std::string, bus_value> read_buses(const buses& ports, const std::vector<bool>& nets) {
  std::map<std::string, bus_value> values;
  for (const auto& [name, bits] : ports) {
    bus_value& value = values[name];
    for (const auto& [bit, net] : bits) {
      if (nets[net]) bit_set(value, bit);
    }
  }
  return values;
}

}  // namespace circuit
