#pragma once

#include <CLI/CLI.hpp>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lookback/detail/program/program_files.hpp"

// What a parsed command line says about the model and its files. A checkpoint stores the model's flags, so
// that a run with other values is refused; flags such as the protocol may change.
namespace lookback::detail {

/// The group of the flags that the library adds. All others are the model's own.
inline constexpr const char* standard_group = "Standard options";

/// The value of a flag that takes none.
inline std::string switch_text(bool on) { return on ? "on" : ""; }

/// The value of one of the model's own flags, unless that is its default.
inline std::optional<std::string> model_value(const CLI::Option& of) {
  if (of.get_group() == standard_group || of.empty()) return std::nullopt;
  const std::string text =
      of.get_expected_max() == 0 ? switch_text(of.as<bool>()) : CLI::detail::join(of.results());
  return text == of.get_default_str() ? std::nullopt : std::optional{text};
}

/// The model's own flags that differ from their defaults.
inline std::string model_flags(const CLI::App& flags) {
  std::vector<std::string> given;
  for (const CLI::Option* each : flags.get_options()) {
    if (const auto text = model_value(*each)) given.push_back(each->get_name() + " " + *text);
  }
  return CLI::detail::join(given, " ");
}

/// Knows which flags name files, and what the program does with those.
class file_flags {
 public:
  void assign(const CLI::Option& flag, file_role role) { roles_[&flag] = role; }

  /// Every path that the flags hold, defaults included.
  std::vector<named_file> given(const CLI::App& flags) const {
    std::vector<named_file> files;
    for (const CLI::Option* each : flags.get_options()) {
      const auto role = role_of(*each);
      if (!role) continue;
      for (const std::string& path : paths_of(*each)) files.push_back({each->get_name(), path, *role});
    }
    return files;
  }

  /// As `model_flags`, but with the content of each input file in place of its path, and no paths of outputs.
  std::string model_flags_by_content(const CLI::App& flags) const {
    std::vector<std::string> parts;
    for (const CLI::Option* each : flags.get_options()) {
      const auto text = model_value(*each);
      const auto role = role_of(*each);
      if (role == file_role::input) {
        for (const std::string& path : paths_of(*each))
          parts.push_back(each->get_name() + " " + describe_content(path));
      } else if (text) {
        parts.push_back(role ? each->get_name() : each->get_name() + " " + *text);
      }
    }
    return CLI::detail::join(parts, " ");
  }

 private:
  /// A flag that is checked with `CLI::ExistingFile` is an input. CLI11 shows that only in its type's name.
  std::optional<file_role> role_of(const CLI::Option& of) const {
    if (roles_.contains(&of)) return roles_.at(&of);
    const bool must_exist =
        of.get_type_name().find(":" + CLI::ExistingFile.get_description()) != std::string::npos;
    return must_exist ? std::optional{file_role::input} : std::nullopt;
  }

  static std::vector<std::string> paths_of(const CLI::Option& of) {
    std::vector<std::string> paths = of.empty() ? std::vector{of.get_default_str()} : of.results();
    std::erase(paths, "");
    return paths;
  }

  std::map<const CLI::Option*, file_role> roles_;
};

}  // namespace lookback::detail
