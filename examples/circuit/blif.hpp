#pragma once

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <istream>
#include <lookback/io/line_reader.hpp>
#include <map>
#include <numeric>
#include <sstream>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

#include "netlist.hpp"

namespace circuit {

/// Reads one flat model in the Berkeley Logic Interchange Format.
class blif_reader {
 public:
  blif_reader(std::istream& in, std::string file) : lines_{in, std::move(file)} {}

  netlist read() {
    for (bool ended = false; next_statement();) {
      if (ended) refuse("'" + words_[0] + "' follows .end: only one flat model is supported");
      ended = words_[0].front() == '.' ? directive() : product();
    }
    for (std::size_t net = 0; net < made_.cells.size(); ++net) {
      line_ = places_[net].used;
      if (places_[net].driven == 0) refuse("the net " + made_.cells[net].net + " is undriven");
    }
    if (made_.outputs.empty()) throw std::runtime_error{lines_.name() + " has no .outputs"};
    return in_order();
  }

 private:
  /// The lines at which a net first appears and is driven.
  struct place {
    std::size_t used = 0;
    std::size_t driven = 0;
  };

  static constexpr std::uint32_t no_gate = ~std::uint32_t{};

  [[noreturn]] void refuse(const std::string& reason) const { lines_.refuse_at(line_, reason); }

  bool next_statement() {
    words_.clear();
    while (lines_.next()) {
      if (words_.empty()) line_ = lines_.number();
      std::string_view text = lines_.line().substr(0, lines_.line().find('#'));
      text = text.substr(0, text.find_last_not_of(" \t") + 1);
      const bool continued = text.ends_with('\\');
      lookback::line_reader::split(text.substr(0, text.size() - (continued ? 1 : 0)), words_);
      if (!continued && !words_.empty()) break;
    }
    return !words_.empty();
  }

  /// Returns whether it was `.end`.
  bool directive() {
    const std::string name = boost::to_lower_copy(words_[0]);
    words_.erase(words_.begin());
    gate_ = no_gate;
    if (name == ".model") {
      if (!made_.cells.empty()) refuse("a second .model: only one flat model is supported");
      if (!words_.empty()) made_.name = words_[0];
    } else if (name == ".inputs") {
      for (const std::string& each : words_) made_.inputs.push_back(drive(each, cell_kind::input));
    } else if (name == ".outputs") {
      for (const std::string& each : words_) made_.outputs.push_back(net(each));
    } else if (name == ".clock") {
      for (const std::string& each : words_) drive(each, cell_kind::clock);
    } else if (name == ".names") {
      names();
    } else if (name == ".latch") {
      latch();
    } else if (name != ".end") {
      refuse("the directive " + name + " is not supported");
    }
    return name == ".end";
  }

  void names() {
    if (words_.empty() || words_.size() > most_pins + 1)
      refuse(".names needs an output and at most " + std::to_string(most_pins) + " inputs");
    gate_ = drive(words_.back(), cell_kind::gate);
    words_.pop_back();
    for (const std::string& each : words_) connect(net(each), gate_);
    made_.cells[gate_].function.words = std::max<std::size_t>(1, (words_.size() + 63) / 64);
  }

  bool product() {
    if (gate_ == no_gate)
      refuse("'" + words_[0] + "' is neither a directive nor a row under .names; a comment starts with #");
    cell& gate = made_.cells[gate_];
    const std::string value = words_.back();
    const std::string pattern = std::accumulate(words_.begin(), words_.end() - 1, std::string{});
    if (pattern.size() != gate.inputs.size() || pattern.find_first_not_of("01-") != std::string::npos ||
        (value != "0" && value != "1")) {
      refuse("a row for " + gate.net + " must be " + std::to_string(gate.inputs.size()) +
             " of 0, 1 or -, and then 0 or 1");
    }
    cover& function = gate.function;
    if (!function.terms.empty() && function.on_match != (value == "1"))
      refuse("the rows for " + gate.net + " give both 0 and 1");
    function.on_match = value == "1";
    const std::size_t first = function.terms.size();
    function.terms.resize(first + function.words);
    for (std::size_t at = 0; at < pattern.size(); ++at) {
      function.terms[first + at / 64].cared |= std::uint64_t{pattern[at] != '-'} << at % 64;
      function.terms[first + at / 64].wanted |= std::uint64_t{pattern[at] == '1'} << at % 64;
    }
    return false;
  }

  void latch() {
    static const std::map<std::string, trigger> triggers{{"re", trigger::rising_edge},
                                                         {"fe", trigger::falling_edge},
                                                         {"ah", trigger::high},
                                                         {"al", trigger::low}};
    if (words_.size() < 2 || words_.size() > 5)
      refuse("write .latch input output [type control] [initial value]");
    const std::string initial = words_.size() % 2 == 1 ? words_.back() : "0";
    if (initial.size() != 1 || initial < "0" || initial > "3")
      refuse("the initial value " + initial + " is not 0, 1, 2 or 3");
    const auto type = triggers.find(words_.size() > 3 ? boost::to_lower_copy(words_[2]) : "re");
    if (type == triggers.end())
      refuse("the latch type " + words_[2] + " is not supported: use re, fe, ah or al");
    const std::uint32_t made = drive(words_[1], cell_kind::latch);
    made_.cells[made].on = type->second;
    made_.cells[made].initial = initial == "1";
    connect(net(words_[0]), made);
    connect(words_.size() > 3 && boost::to_upper_copy(words_[3]) != "NIL" ? net(words_[3]) : global_clock(),
            made);
  }

  std::uint32_t global_clock() {
    const std::string name = "#clock";  // which no net of the file can have
    return numbers_.contains(name) ? net(name) : drive(name, cell_kind::clock);
  }

  std::uint32_t net(const std::string& name) {
    const auto [found, fresh] = numbers_.try_emplace(name, static_cast<std::uint32_t>(made_.cells.size()));
    if (fresh) {
      made_.cells.emplace_back().net = name;
      places_.push_back({line_, 0});
    }
    return found->second;
  }

  std::uint32_t drive(const std::string& name, cell_kind kind) {
    const std::uint32_t number = net(name);
    cell_kind& held = made_.cells[number].kind;
    // Some tools list a clock among the inputs too.
    const bool clock_input =
        std::minmax(held, kind) == std::minmax<cell_kind>(cell_kind::input, cell_kind::clock);
    if (places_[number].driven != 0 && !clock_input) {
      refuse("the net " + name + " is doubly driven: line " + std::to_string(places_[number].driven) +
             " drives it too");
    }
    places_[number].driven = line_;
    held = std::max(held, kind);
    return number;
  }

  void connect(std::uint32_t from, std::uint32_t to) { made_.cells[to].inputs.push_back(from); }

  /// Numbers the cells by kind, and then in the order of the file.
  netlist in_order() {
    std::vector<std::uint32_t> order(made_.cells.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::uint32_t net) {
      return std::pair{made_.cells[net].kind, places_[net].driven};
    });
    std::vector<std::uint32_t> renamed(order.size());
    netlist sorted{made_.name, {}, made_.inputs, made_.outputs};
    for (const std::uint32_t net : order) {
      renamed[net] = static_cast<std::uint32_t>(sorted.cells.size());
      sorted.cells.push_back(made_.cells[net]);
    }
    for (auto* ports : {&sorted.inputs, &sorted.outputs}) {
      for (std::uint32_t& port : *ports) sorted.cells[port = renamed[port]].is_port = true;
    }
    for (std::uint32_t number = 0; number < sorted.cells.size(); ++number) {
      std::uint32_t index = 0;
      for (std::uint32_t& input : sorted.cells[number].inputs)
        sorted.cells[input = renamed[input]].fanout.push_back({number, index++});
    }
    return sorted;
  }

  lookback::line_reader lines_;
  std::size_t line_ = 0;
  std::vector<std::string> words_;
  netlist made_;
  std::vector<place> places_;
  std::unordered_map<std::string, std::uint32_t> numbers_;
  std::uint32_t gate_ = no_gate;
};

}  // namespace circuit
