#pragma once

#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <set>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "lookback/detail/checkpoint/manifest.hpp"

namespace lookback::detail {

/// The checkpoints that continue one output file, and so have a *claim* on the start of its content.
///
/// A run may open the file long before it names a checkpoint folder, so a hidden list beside the file leads
/// to those folders. An entry counts only while the file begins as that folder's manifest says, so removing
/// the folder frees the file.
class output_claims {
  using path = std::filesystem::path;

 public:
  explicit output_claims(path file) : file_{std::move(file)}, list_{resolved(file_)} {
    list_.replace_filename("." + list_.filename().string() + ".checkpoints");
  }

  /// Notes that checkpoints in a folder continue the file. If the list cannot be made, the file goes
  /// unprotected rather than the run unsaved.
  void add(const path& folder) const {
    if (::access(list_.parent_path().c_str(), W_OK) != 0) return;
    std::ostringstream line;
    line << relative_to_list(folder) << ' ' << std::quoted(file_.string()) << '\n';
    durable_file list{list_, durable_file::access::append};
    list.write(line.str());
    list.sync();
  }

  bool has(const path& folder) const {
    return entries().contains({relative_to_list(folder), file_.string()});
  }

  void clear() const {
    std::error_code ignored;  // a list that stays is harmless, since its entries do not match the new content
    std::filesystem::remove(list_, ignored);
  }

  /// Throws if overwriting the file would harm a checkpoint.
  void require_none() const {
    const std::vector<claim> found = claims_beyond(0);
    if (found.empty()) return;
    fail("the checkpoint in ", found.front().generation.parent_path().string(), " continues the output in ",
         file_.string(),
         ", which this run would overwrite: resume from it, remove that folder, or write to "
         "another path");
  }

  /// Gives a copy of the file to each checkpoint that needs more than its first `length` bytes.
  void keep_copies_beyond(std::uint64_t length) const {
    path first;  // the other copies are hard links to this one, where the file system allows
    for (const claim& each : claims_beyond(length)) {
      const path copy = kept_output(each.generation, each.prefix);
      if (!each.prefix.checksum || std::filesystem::exists(copy)) continue;
      std::error_code not_linked;
      if (!first.empty()) std::filesystem::create_hard_link(first, copy, not_linked);
      if (first.empty() || not_linked) {
        const path draft = each.generation / "output-draft";
        durable_file{draft, durable_file::access::create}.append_copy_of(file_);
        std::filesystem::rename(draft, copy);
        first = copy;
      }
      sync_folder(each.generation);
    }
  }

 private:
  using entry = std::pair<path, std::string>;  // a folder, and what its manifest calls the file

  struct claim {
    path generation;
    file_prefix prefix;
  };

  /// The list holds relative paths, so that it and the folder can be moved together.
  path relative_to_list(const path& folder) const {
    return resolved(folder).lexically_relative(list_.parent_path());
  }

  std::set<entry> entries() const {
    std::set<entry> all;
    std::ifstream list{list_};
    for (std::string folder, name; list >> std::quoted(folder) >> std::quoted(name);)
      all.emplace(folder, name);
    return all;
  }

  /// The claims that count, and that need more than the first `length` bytes.
  std::vector<claim> claims_beyond(std::uint64_t length) const {
    std::vector<claim> found;
    if (!std::filesystem::is_regular_file(file_)) return found;
    for (const auto& [relative, name] : entries()) {
      const path folder = (list_.parent_path() / relative).lexically_normal();
      if (!std::filesystem::exists(folder / "manifest")) continue;
      // A manifest that does not say what it needs, being older, newer or damaged, claims any content.
      claim made{generation_folder(folder, 0), {1, std::nullopt}};
      attempt([&, &name = name] {
        manifest saved = manifest_in(folder);
        if (saved.format > 1) made = {generation_folder(folder, saved.generation), saved.outputs[name]};
      });
      if (made.prefix.length > length) found.push_back(made);
    }
    if (found.empty()) return found;
    std::ranges::sort(found, {}, [](const claim& each) { return each.prefix.length; });
    const durable_file content{file_, durable_file::access::read};
    prefix_scanner scanner{content};
    std::erase_if(found, [&](const claim& each) { return !scanner.finds(each.prefix); });
    return found;
  }

  path file_;
  path list_;
};

}  // namespace lookback::detail
