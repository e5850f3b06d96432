#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "model.hpp"

namespace circuit {

/// Adds one of the single-bit cells of Yosys to a model, as gates and a latch. `yosys -h '$_DFFE_PP_+'`
/// prints the definition of a cell.
class yosys_cell {
 public:
  yosys_cell(model& parent, const instance& given, const lookback::line_reader& file)
      : parent_{&parent}, given_{&given}, file_{&file}, unused_{given.connections} {}

  /// False if the type is none of those known here.
  bool add() {
    if (!add_gate() && !add_storage()) return false;
    if (!unused_.empty()) refuse(" has no port " + unused_.begin()->first);
    return true;
  }

 private:
  /// The name of a flip-flop or latch ends in the active level of each control port, as N or P, and in the
  /// value after a reset (written V here), as in $_SDFFE_PN0P_.
  struct family {
    std::string_view prefix;
    std::string_view letters;
  };
  static constexpr auto families = std::to_array<family>({{"$_DFF_", "C"},
                                                          {"$_DFF_", "CRV"},
                                                          {"$_DFFE_", "CE"},
                                                          {"$_DFFE_", "CRVE"},
                                                          {"$_SDFF_", "CRV"},
                                                          {"$_SDFFE_", "CRVE"},
                                                          {"$_SDFFCE_", "CRVE"},
                                                          {"$_DFFSR_", "CSR"},
                                                          {"$_DFFSRE_", "CSRE"},
                                                          {"$_ALDFF_", "CL"},
                                                          {"$_ALDFFE_", "CLE"},
                                                          {"$_DLATCH_", "E"},
                                                          {"$_DLATCH_", "ERV"},
                                                          {"$_DLATCHSR_", "ESR"},
                                                          {"$_SR_", "SR"}});

  bool add_gate() {
    static const std::map<std::string, std::pair<std::string, std::vector<std::string>>> ports_and_rows{
        {"$_BUF_", {"A", {"1"}}},           {"$_NOT_", {"A", {"0"}}},           {"$_AND_", {"AB", {"11"}}},
        {"$_NAND_", {"AB", {"0-", "-0"}}},  {"$_OR_", {"AB", {"1-", "-1"}}},    {"$_NOR_", {"AB", {"00"}}},
        {"$_XOR_", {"AB", {"01", "10"}}},   {"$_XNOR_", {"AB", {"00", "11"}}},  {"$_ANDNOT_", {"AB", {"10"}}},
        {"$_ORNOT_", {"AB", {"1-", "-0"}}}, {"$_MUX_", {"ABS", {"1-0", "-11"}}}};
    const auto found = ports_and_rows.find(given_->type);
    if (found == ports_and_rows.end()) return false;
    std::vector<std::uint32_t> inputs;
    for (const char name : found->second.first) inputs.push_back(port({name}));
    parent_->drive(port("Y"), make_gate(inputs, found->second.second), given_->line, *file_);
    return true;
  }

  bool add_storage() {
    if (std::ranges::none_of(families, [&](const family& each) { return decode(each); })) return false;
    const bool synchronous = given_->type.starts_with("$_SDFF");
    cell made = make_cell(cell_kind::latch);
    if (has('C')) {
      made.on = level_['C'] == '1' ? trigger::rising_edge : trigger::falling_edge;
      made.inputs = {next_state(synchronous), port("C")};
    } else if (has('E')) {
      made.on = level_['E'] == '1' ? trigger::high : trigger::low;
      made.inputs = {port("D"), port("E")};
    } else {
      made.on = trigger::high;
      made.inputs = {constant('0'), constant('0')};
    }
    if (!synchronous && (has('R') || has('L'))) {
      for (const char value : {'0', '1'}) made.inputs.push_back(forces(value));
    }
    parent_->drive(port("Q"), made, given_->line, *file_);
    return true;
  }

  /// Whether the type is of this family, in which case `level_` holds its letters.
  bool decode(const family& candidate) {
    const std::string& type = given_->type;
    if (!type.starts_with(candidate.prefix) || !type.ends_with('_') ||
        type.size() != candidate.prefix.size() + candidate.letters.size() + 1) {
      return false;
    }
    std::size_t at = candidate.prefix.size();
    for (const char letter : candidate.letters) {
      const std::size_t level = std::string_view{letter == 'V' ? "01" : "NP"}.find(type[at++]);
      if (level == std::string_view::npos) return false;
      level_[letter] = level == 1 ? '1' : '0';
    }
    return true;
  }

  /// What a flip-flop takes at the clock edge. A reset overrides the enable, except in $_SDFFCE_.
  std::uint32_t next_state(bool synchronous) {
    const bool reset_needs_enable = given_->type.starts_with("$_SDFFCE_");
    std::uint32_t next = port("D");
    if (reset_needs_enable) next = select('R', constant(level_['V']), next);
    if (has('E')) next = select('E', next, port("Q"));
    if (synchronous && !reset_needs_enable) next = select('R', constant(level_['V']), next);
    return next;
  }

  /// A net that is 1 while the output is forced to `value`, whatever the clock does.
  std::uint32_t forces(char value) {
    if (has('L')) return gate({port("L"), port("AD")}, {std::string{level_['L'], value}});
    if (has('V') && level_['V'] != value) return constant('0');
    const char control = has('S') && value == '1' ? 'S' : 'R';
    return level_[control] == '1' ? port({control}) : gate({port({control})}, {"0"});
  }

  std::uint32_t select(char control, std::uint32_t if_active, std::uint32_t otherwise) {
    if (level_[control] == '0') std::swap(if_active, otherwise);
    return gate({port({control}), if_active, otherwise}, {"11-", "0-1"});
  }

  std::uint32_t gate(std::vector<std::uint32_t> inputs, const std::vector<std::string>& rows) {
    const std::uint32_t net = parent_->add("inside " + given_->type, given_->line);
    parent_->drive(net, make_gate(std::move(inputs), rows), given_->line, *file_);
    return net;
  }

  std::uint32_t constant(char value) {
    return parent_->find_or_add(value == '1' ? "$true" : "$false", given_->line);
  }

  std::uint32_t port(const std::string& name) {
    if (!given_->connections.contains(name)) refuse(" needs a net at its port " + name);
    unused_.erase(name);
    return given_->connections.at(name);
  }

  bool has(char letter) const { return level_.contains(letter); }

  [[noreturn]] void refuse(const std::string& reason) const {
    file_->refuse_at(given_->line, given_->type + reason);
  }

  model* parent_;
  const instance* given_;
  const lookback::line_reader* file_;
  std::map<std::string, std::uint32_t> unused_;
  std::map<char, char> level_;
};

}  // namespace circuit
