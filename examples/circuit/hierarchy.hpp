#pragma once

#include <algorithm>
#include <map>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "blif_parser.hpp"

namespace circuit {

/// Limits on instances, so that a small file cannot ask for endless work. A flat model has none.
inline constexpr std::size_t most_levels = 1'000;
inline constexpr std::size_t most_expansion = 5'000'000;  ///< in nets, pins and rows

/// Finds the top model of a file, and replaces its instances by copies of their models.
class hierarchy {
 public:
  hierarchy(const blif_file& parsed, const lookback::line_reader& file) : parsed_{&parsed}, file_{&file} {
    for (const model& each : parsed.models) {
      const auto [first, fresh] = models_.emplace(each.name, &each);
      if (!fresh) {
        file.refuse_at(each.line, "the model " + each.name + " is defined at line " +
                                      std::to_string(first->second->line) + " too");
      }
    }
  }

  model flatten() {
    const model& root = top();
    measure(root);
    flat_ = root;
    flat_.instances.clear();
    for (const instance& each : root.instances) expand(each);
    return std::move(flat_);
  }

 private:
  struct extent {
    std::size_t levels = 0;
    std::size_t size = 0;
  };

  /// The model that no other uses. Among several, BLIF means the first, but Yosys writes them in any order.
  const model& top() const {
    std::set<std::string> used;
    for (const model& each : parsed_->models) {
      for (const instance& inner : each.instances) used.insert({inner.type, without_parameters(inner.type)});
    }
    const model* first = nullptr;
    std::vector<const model*> unused;
    for (const model& each : parsed_->models) {
      if (each.is_black_box || each.outputs.empty()) continue;
      if (first == nullptr) first = &each;
      if (!used.contains(each.name)) unused.push_back(&each);
    }
    if (first == nullptr) throw std::runtime_error{file_->name() + " has no .outputs"};
    if (unused.empty()) return *first;
    if (unused.size() == 1 || (unused[0] == first && !parsed_->by_yosys)) return *unused[0];
    file_->refuse_at(unused[1]->line, "both " + unused[0]->name + " and " + unused[1]->name +
                                          " could be the top model; choose one, as in " +
                                          conversion("hierarchy -top " + unused[1]->name));
  }

  /// Yosys names a module with parameters $paramod\name\values or $paramod$hash\name, and keeps the original.
  static std::string without_parameters(const std::string& type) {
    if (!type.starts_with("$paramod")) return type;
    const std::size_t begin = type.find('\\') + 1;
    return type.substr(begin, type.find('\\', begin) - begin);
  }

  /// The Yosys command that applies these steps to the file.
  std::string conversion(const std::string& steps) const {
    return "yosys -p 'read_blif \"" + file_->name() + "\"; " + steps + "; write_blif converted.blif'";
  }

  const model& model_of(const instance& use) const {
    const auto found = models_.find(use.type);
    if (found != models_.end() && !found->second->is_black_box) return *found->second;
    if (use.type.starts_with('$')) {
      const std::string command =
          "yosys -p 'read_verilog design.v; synth -auto-top; write_blif converted.blif'";
      file_->refuse_at(use.line,
                       "the cell " + use.type + " is not supported; synthesize the source with " + command);
    }
    const std::string command = conversion(
        "read_verilog -overwrite cells.v; proc; splitnets -ports; synth -flatten -top " + top().name);
    file_->refuse_at(use.line, "the file does not give the logic of " + use.type + "; add it with " +
                                   command +
                                   " (for a Liberty library, use read_liberty in place of read_verilog)");
  }

  /// Checks the limits before anything is copied, visiting each model once.
  extent measure(const model& part) {
    if (const auto known = extents_.find(&part); known != extents_.end()) return known->second;
    enclosing_.insert(&part);
    extent total;
    for (const instance& each : part.instances) {
      const model& inner = model_of(each);
      if (enclosing_.contains(&inner))
        file_->refuse_at(each.line, "the model " + inner.name + " contains itself");
      const extent below = enclosing_.size() > most_levels ? extent{} : measure(inner);
      total.levels = std::max(total.levels, below.levels + 1);
      total.size += below.size + 1 + each.connections.size();
      if (enclosing_.size() - 1 + total.levels > most_levels)
        file_->refuse_at(each.line,
                         "models are nested beyond the limit of " + std::to_string(most_levels) + " levels");
      if (total.size > most_expansion) {
        file_->refuse_at(each.line, "the instances in " + part.name + " expand beyond the limit of " +
                                        std::to_string(most_expansion) + " nets, pins and rows");
      }
    }
    for (const model::net& each : part.nets) {
      const cell& driver = each.driver;  // a long name takes the memory of several nets
      total.size +=
          1 + driver.net.size() / sizeof(cell) + driver.inputs.size() + driver.function.terms.size();
    }
    enclosing_.erase(&part);
    return extents_[&part] = total;
  }

  /// `use` is connected to nets of the flat model. A port becomes the net outside, so it adds no delay.
  void expand(const instance& use) {
    const model& part = model_of(use);
    const std::size_t copy = ++copies_;
    std::map<std::uint32_t, std::uint32_t> outside;
    for (const auto& [port, net] : use.connections) outside[port_of(part, port, use.line)] = net;
    std::vector<std::uint32_t> renamed(part.nets.size());
    for (std::uint32_t net = 0; net < part.nets.size(); ++net) {
      const model::net& inner = part.nets[net];
      const std::size_t line = inner.driver.kind == cell_kind::input ? use.line : inner.used;
      renamed[net] = outside.contains(net) ? outside[net] : flat_.add(inner.driver.net, line);
    }
    for (std::uint32_t net = 0; net < part.nets.size(); ++net) {
      cell driver = part.nets[net].driver;
      const bool driven_outside =
          driver.kind == cell_kind::input || (driver.kind == cell_kind::clock && outside.contains(net));
      if (part.nets[net].driven == 0 || driven_outside) continue;
      for (std::uint32_t& input : driver.inputs) input = renamed[input];
      flat_.drive(renamed[net], std::move(driver), outside.contains(net) ? use.line : part.nets[net].driven,
                  *file_);
      flat_.nets[renamed[net]].copy = copy;
    }
    for (const instance& inner : part.instances) {
      instance connected{inner.type, {}, inner.line};
      for (const auto& [port, net] : inner.connections) connected.connections[port] = renamed[net];
      expand(connected);
    }
  }

  std::uint32_t port_of(const model& part, const std::string& name, std::size_t line) const {
    if (const auto found = part.numbers.find(name); found != part.numbers.end()) {
      const cell& driver = part.nets[found->second].driver;
      if (driver.is_port || driver.kind == cell_kind::clock) return found->second;
    }
    file_->refuse_at(line, "the model " + part.name + " has no port " + name);
  }

  const blif_file* parsed_;
  const lookback::line_reader* file_;
  std::map<std::string, const model*> models_;
  std::map<const model*, extent> extents_;
  std::set<const model*> enclosing_;
  model flat_;
  std::size_t copies_ = 0;
};

}  // namespace circuit
