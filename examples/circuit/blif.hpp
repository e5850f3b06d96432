#pragma once

#include <algorithm>
#include <istream>
#include <lookback/io/line_reader.hpp>
#include <numeric>
#include <set>
#include <sstream>
#include <string>
#include <tuple>
#include <vector>

#include "blif_parser.hpp"
#include "clocks.hpp"
#include "hierarchy.hpp"

namespace circuit {

/// Makes a flat netlist of a file in the Berkeley Logic Interchange Format.
class blif_reader {
 public:
  blif_reader(std::istream& in, std::string file) : lines_{in, std::move(file)} {}

  /// `fixed` names the inputs and buses that the user sets, which tells an enable from the clock it gates.
  netlist read(const std::set<std::string>& fixed = {}, bool as_version_0_1 = false) {
    const blif_file parsed = blif_parser{lines_}.parse();
    flat_ = hierarchy{parsed, lines_}.flatten();

    std::vector<std::uint32_t> latches;
    for (const std::uint32_t net : nets_that_reach_outputs()) {
      const model::net& each = flat_.nets[net];
      if (each.driven == 0) lines_.refuse_at(each.used, "the net " + each.driver.net + " is undriven");
      if (each.driver.kind == cell_kind::latch) latches.push_back(net);
    }
    std::set<std::uint32_t> clocks;
    if (!as_version_0_1) clocks = clock_finder{flat_, fixed, lines_}.clocks_of(latches);
    for (const std::uint32_t net : clocks) flat_.nets[net].driver.kind = cell_kind::clock;

    netlist design = in_order();
    if (parsed.clock_event_line != 0 && std::ranges::count(design.cells, cell_kind::clock, &cell::kind) > 1)
      lines_.refuse_at(parsed.clock_event_line,
                       ".clock_event is not supported with several clocks: all rise together");
    design.as_version_0_1 = as_version_0_1;
    design.low_bits_first = parsed.by_yosys && !as_version_0_1;
    // Synthesis assumes clocks without skew or glitches, and leaves it to later tools to make them so.
    design.latches_wait = (parsed.has_instances || !clocks.empty()) && can_race(design);
    return design;
  }

 private:
  std::vector<std::uint32_t> nets_that_reach_outputs() const {
    std::vector<std::uint32_t> found;
    std::vector<bool> seen(flat_.nets.size());
    const auto visit = [&](std::uint32_t net) {
      if (!seen[net]) found.push_back(net);
      seen[net] = true;
    };
    std::ranges::for_each(flat_.outputs, visit);
    for (std::size_t next = 0; next < found.size();)
      std::ranges::for_each(flat_.nets[found[next++]].driver.inputs, visit);
    std::ranges::sort(found);
    return found;
  }

  /// Only flip-flops that are wired straight to a clock, with no set or reset, are free of races.
  static bool can_race(const netlist& design) {
    return std::ranges::any_of(design.cells, [&](const cell& each) {
      return each.kind == cell_kind::latch &&
             (!each.edge_triggered() || each.inputs.size() > reset_pin ||
              design.cells[each.inputs[control_pin]].kind != cell_kind::clock);
    });
  }

  /// Numbers the cells by kind, then by instance, and then in the order of the file.
  netlist in_order() {
    std::vector<std::uint32_t> order(flat_.nets.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::uint32_t net) {
      const model::net& each = flat_.nets[net];
      return std::tuple{each.driver.kind, each.copy, each.driven};
    });
    std::vector<std::uint32_t> renamed(order.size());
    netlist sorted{flat_.name, {}, flat_.inputs, flat_.outputs};
    sorted.cells.reserve(order.size());
    for (const std::uint32_t net : order) {
      renamed[net] = static_cast<std::uint32_t>(sorted.cells.size());
      sorted.cells.push_back(std::move(flat_.nets[net].driver));
    }
    for (auto* ports : {&sorted.inputs, &sorted.outputs}) {
      for (std::uint32_t& port : *ports) port = renamed[port];
    }
    for (std::uint32_t number = 0; number < sorted.cells.size(); ++number) {
      std::uint32_t index = 0;
      for (std::uint32_t& input : sorted.cells[number].inputs)
        sorted.cells[input = renamed[input]].fanout.push_back({number, index++});
    }
    return sorted;
  }

  lookback::line_reader lines_;
  model flat_;
};

}  // namespace circuit
