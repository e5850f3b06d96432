#pragma once

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "model.hpp"

namespace circuit {

/// Finds the clocks among the inputs of a flat model, since Yosys, ABC and VTR do not write .clock.
class clock_finder {
 public:
  /// `fixed` names the inputs and buses that the user sets.
  clock_finder(const model& flat, const std::set<std::string>& fixed, const lookback::line_reader& file)
      : flat_{&flat}, fixed_{&fixed}, file_{&file} {}

  std::set<std::uint32_t> clocks_of(const std::vector<std::uint32_t>& latches) {
    for (const std::uint32_t latch : latches) add_evident(latch);
    for (const std::uint32_t latch : latches) add_by_elimination(latch);
    const bool declared = std::ranges::any_of(
        flat_->nets, [](const model::net& each) { return each.driver.kind == cell_kind::clock; });
    for (const std::uint32_t latch : latches) check(latch, declared);
    return clocks_;
  }

 private:
  /// What the control of a latch is computed from.
  struct sources {
    std::vector<std::uint32_t> inputs;
    std::vector<std::uint32_t> free_inputs;  ///< those that are not fixed
    bool declared_clock = false;
    bool flip_flop = false;
  };

  /// Inputs that are named as clocks, or that alone control a flip-flop. A transparent latch is often opened
  /// by data, so only a name marks its clock.
  void add_evident(std::uint32_t latch) {
    const sources& from = sources_of(latch);
    const bool edge = at(latch).edge_triggered();
    for (const std::uint32_t input : edge ? from.inputs : from.free_inputs) {
      if (named_as_clock(at(input).net)) clocks_.insert(input);
    }
    if (lacks_clock(latch) && !from.flip_flop && from.inputs.size() == 1) clocks_.insert(from.inputs[0]);
  }

  void add_by_elimination(std::uint32_t latch) {
    const sources& from = sources_of(latch);
    if (lacks_clock(latch) && !from.flip_flop && from.free_inputs.size() == 1)
      clocks_.insert(from.free_inputs[0]);
  }

  /// Refuses a flip-flop whose clock could be any of several signals.
  void check(std::uint32_t latch, bool any_declared) {
    const sources& from = sources_of(latch);
    const bool divided = from.flip_flop && (any_declared || from.free_inputs.empty());
    if (!lacks_clock(latch) || divided || from.inputs.empty()) return;
    std::string names;
    for (const std::uint32_t input : from.inputs) names += (names.empty() ? "" : ", ") + at(input).net;
    file_->refuse_at(flat_->nets[latch].driven,
                     "cannot tell which input is the clock of " + at(latch).net + " (" + names +
                         "): fix those that are not with --set, or rename the one that is to clk");
  }

  /// Whether this is a flip-flop that none of the clocks found so far controls.
  bool lacks_clock(std::uint32_t latch) {
    const sources& from = sources_of(latch);
    return at(latch).edge_triggered() && !from.declared_clock &&
           std::ranges::none_of(from.inputs, [&](std::uint32_t input) { return clocks_.contains(input); });
  }

  /// Looks back through gates, and through the control of the transparent latch in a clock gate.
  const sources& sources_of(std::uint32_t latch) {
    const std::uint32_t control = at(latch).inputs[control_pin];
    const auto [known, fresh] = sources_.try_emplace(control);
    sources& found = known->second;
    std::set<std::uint32_t> seen;
    for (std::vector<std::uint32_t> pending{control}; fresh && !pending.empty();) {
      const std::uint32_t net = pending.back();
      pending.pop_back();
      if (!seen.insert(net).second) continue;
      const cell& driver = at(net);
      if (driver.kind == cell_kind::gate) {
        pending.insert(pending.end(), driver.inputs.rbegin(), driver.inputs.rend());
      } else if (driver.kind == cell_kind::input) {
        found.inputs.push_back(net);
        if (!is_fixed(driver.net)) found.free_inputs.push_back(net);
      } else if (driver.kind == cell_kind::clock) {
        found.declared_clock = true;
      } else if (driver.edge_triggered()) {
        found.flip_flop = true;
      } else {
        pending.push_back(driver.inputs[control_pin]);
      }
    }
    return found;
  }

  /// Ignores case, a number or index at the end, and the "top^" that VTR puts in front.
  static bool named_as_clock(const std::string& name) {
    static const std::set<std::string> usual{"clk", "clock", "clk_i", "clk_in", "i_clk", "sys_clk"};
    const std::string local = boost::to_lower_copy(name.substr(name.rfind('^') + 1));
    return usual.contains(local.substr(0, local.find_last_not_of("0123456789[]_") + 1));
  }

  bool is_fixed(const std::string& name) const {
    return fixed_->contains(name) || fixed_->contains(name.substr(0, name.rfind('[')));
  }

  const cell& at(std::uint32_t net) const { return flat_->nets[net].driver; }

  const model* flat_;
  const std::set<std::string>* fixed_;
  const lookback::line_reader* file_;
  std::map<std::uint32_t, sources> sources_;
  std::set<std::uint32_t> clocks_;
};

}  // namespace circuit
