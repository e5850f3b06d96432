#pragma once

#include <algorithm>
#include <boost/multiprecision/cpp_int.hpp>
#include <charconv>
#include <cstdlib>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "netlist.hpp"

/// Ports named a[0], a[1], ... form the bus a, which is set and read as a number. Its least
/// significant bit is the one with the lowest index, and a missing index is a bit that is always 0.
namespace circuit {

using bus_value =
    boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>, boost::multiprecision::et_off>;

/// For each bus or lone signal, the net at each bit.
using buses = std::map<std::string, std::map<unsigned, std::uint32_t>>;

/// The index in a name like a[3]. The bound on it keeps the value of a bus small.
inline std::optional<int> index_in(const netlist& design, std::uint32_t port) {
  const std::string& name = design.cells[port].net;
  const std::size_t open = name.rfind('[');
  if (open == std::string::npos || open == 0 || (design.as_version_0_1 && name[open + 1] == '-'))
    return std::nullopt;
  int index = 0;
  const auto [stop, fault] = std::from_chars(name.data() + open + 1, name.data() + name.size(), index);
  if (fault != std::errc{} || std::string_view{stop} != "]" || index < -65'535 || index > 65'535)
    return std::nullopt;
  return index;
}

inline buses buses_of(const netlist& design, const std::vector<std::uint32_t>& ports) {
  buses found;
  for (const std::uint32_t port : ports) {
    if (!index_in(design, port)) found[design.cells[port].net][0] = port;
  }
  std::map<std::string, std::vector<std::pair<int, std::uint32_t>>> indexed;
  for (const std::uint32_t port : ports) {
    const std::string& name = design.cells[port].net;
    const std::optional<int> index = index_in(design, port);
    if (!index) continue;
    const std::string bus = name.substr(0, name.rfind('['));
    if (found.contains(bus)) {  // a lone signal has that name
      found[name][0] = port;
    } else {
      indexed[bus].emplace_back(*index, port);
    }
  }
  for (const auto& [name, bits] : indexed) {
    // In a Verilog range like [0:7], the highest index is the least significant.
    const bool reversed = design.low_bits_first && std::ranges::is_sorted(bits, std::greater{});
    const int least = design.as_version_0_1 ? 0 : (reversed ? bits.front() : std::ranges::min(bits)).first;
    for (const auto& [index, port] : bits) found[name][static_cast<unsigned>(std::abs(index - least))] = port;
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

/// The inputs and buses that settings like "a=0x1f" name.
inline std::set<std::string> names_in(const std::vector<std::string>& settings) {
  std::set<std::string> names;
  for (const std::string& setting : settings) names.insert(setting.substr(0, setting.rfind('=')));
  return names;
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
      // A clock within a bus runs on, if its bit is given as 0.
      if (design.cells[net].kind == cell_kind::clock && (bus->second.size() == 1 || bit_test(left, bit)))
        throw std::runtime_error{design.cells[net].net + " is a clock and cannot be set"};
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
