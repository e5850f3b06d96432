#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

namespace lookback {

/// The names of a file's nodes. Their ids count from 0, in the order in which the file first names them.
class node_names {
 public:
  /// Adds a new name, and returns its id.
  std::uint64_t add(const std::string& name) {
    ids_.emplace(name, names_.size());
    names_.push_back(name);
    return names_.size() - 1;
  }

  std::optional<std::uint64_t> find(const std::string& name) const {
    const auto entry = ids_.find(name);
    return entry == ids_.end() ? std::nullopt : std::optional{entry->second};
  }

  const std::string& at(std::uint64_t id) const { return names_.at(id); }
  bool empty() const { return names_.empty(); }

 private:
  std::vector<std::string> names_;
  std::unordered_map<std::string, std::uint64_t> ids_;
};

}  // namespace lookback
