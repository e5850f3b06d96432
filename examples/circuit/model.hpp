#pragma once

#include <algorithm>
#include <lookback/io/line_reader.hpp>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "netlist.hpp"

namespace circuit {

/// A .subckt or .gate line.
struct instance {
  std::string type;
  std::map<std::string, std::uint32_t> connections;  ///< the net at each port
  std::size_t line = 0;
};

/// One .model of a BLIF file, with its nets numbered as they first appear.
struct model {
  struct net {
    cell driver;
    std::size_t used = 0;    ///< the line at which it first appears
    std::size_t driven = 0;  ///< the line that drives it, or 0
    std::size_t copy = 0;    ///< after flattening, which instance drives it
  };

  std::string name = "circuit";
  std::size_t line = 0;
  bool is_black_box = false;
  std::vector<net> nets;
  std::unordered_map<std::string, std::uint32_t> numbers;
  std::vector<std::uint32_t> inputs;
  std::vector<std::uint32_t> outputs;
  std::vector<instance> instances;

  /// Adds a net that cannot be looked up by its name.
  std::uint32_t add(const std::string& net_name, std::size_t at_line) {
    nets.emplace_back().driver.net = net_name;
    nets.back().used = at_line;
    return static_cast<std::uint32_t>(nets.size() - 1);
  }

  std::uint32_t find_or_add(const std::string& net_name, std::size_t at_line) {
    const auto [found, fresh] = numbers.try_emplace(net_name);
    if (fresh) found->second = add(net_name, at_line);
    return found->second;
  }

  /// Gives a net its one driver. The net keeps its name, and stays a port if it is one.
  void drive(std::uint32_t number, cell driver, std::size_t at_line, const lookback::line_reader& file) {
    net& target = nets[number];
    if (target.driven != 0) {
      // A clock may be listed among the inputs too.
      if (std::minmax(target.driver.kind, driver.kind) !=
          std::minmax<cell_kind>(cell_kind::input, cell_kind::clock)) {
        file.refuse_at(at_line, "the net " + target.driver.net + " is doubly driven: line " +
                                    std::to_string(target.driven) + " drives it too");
      }
      driver.kind = cell_kind::clock;
    }
    driver.net = std::move(target.driver.net);
    driver.is_port = target.driver.is_port;
    target.driver = std::move(driver);
    target.driven = at_line;
  }
};

inline cell make_cell(cell_kind kind, std::vector<std::uint32_t> inputs = {}) {
  cell made;
  made.kind = kind;
  made.inputs = std::move(inputs);
  return made;
}

/// A gate that gives 1 where its inputs match any of the rows, such as "1-0".
inline cell make_gate(std::vector<std::uint32_t> inputs, const std::vector<std::string>& rows = {}) {
  cell made = make_cell(cell_kind::gate, std::move(inputs));
  made.function.words = std::max<std::size_t>(1, (made.inputs.size() + 63) / 64);
  for (const std::string& row : rows) made.function.add(row);
  return made;
}

}  // namespace circuit
