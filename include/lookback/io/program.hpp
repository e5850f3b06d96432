#pragma once

#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <boost/mpi/environment.hpp>
#include <chrono>
#include <cmath>
#include <filesystem>
#include <functional>
#include <iomanip>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

#include "lookback/detail/net/collectives.hpp"
#include "lookback/detail/program/number_flags.hpp"
#include "lookback/detail/program/program_files.hpp"
#include "lookback/detail/system/system_memory.hpp"
#include "lookback/io/checkpoint_folder.hpp"

namespace lookback {

/// A 64-bit digest or checksum as 16 hexadecimal digits.
inline std::string hex_digits(std::uint64_t word) {
  std::ostringstream text;
  text << std::hex << std::setfill('0') << std::setw(16) << word;
  return text.str();
}

/// The `main` of an MPI program: flags, one report as text or JSON, and one message for an error.
/// Link `lookback::command_line`.
class program {
 public:
  explicit program(const std::string& description) : flags_{description} {
    flags_.add_flag("--json", json_, "Print the report as one JSON object")->group(standard_group);
  }

  /// Adds a flag that sets `value`, whose present value is the default. A path may not be given as empty.
  template <class T>
  CLI::Option* option(const std::string& name, T& value, const std::string& help) {
    CLI::Option* added = flags_.add_option(name, value, help);
    if constexpr (detail::number<T>) {
      added->transform(detail::canonical_number<T>)->default_str(detail::concat(value));
    } else if constexpr (requires { requires detail::number<typename T::value_type>; }) {
      added->transform(detail::canonical_number<typename T::value_type>);
    } else if constexpr (std::same_as<T, std::filesystem::path>) {
      added->check([](const std::string& text) { return text.empty() ? "the path is empty" : ""; });
      added->default_str(value.string());
    } else if constexpr (std::same_as<T, std::string>) {
      added->default_str(value);
    }
    return added;
  }

  /// Adds a flag for a file that the program reads, which no output may overwrite. Its content counts among
  /// the parameters of checkpoints. Any option that is checked with `CLI::ExistingFile` is taken as one.
  template <std::convertible_to<std::filesystem::path> Path>
  CLI::Option* input_file(const std::string& name, Path& path, const std::string& help) {
    return option(name, path, help)->check(CLI::ExistingFile);
  }

  /// Adds a flag for a file that the program writes. It is refused if it is an input, another output or part
  /// of a checkpoint folder.
  template <std::convertible_to<std::filesystem::path> Path>
  CLI::Option* output_file(const std::string& name, Path& path, const std::string& help) {
    return with_role(option(name, path, help), detail::file_role::output);
  }

  /// Adds a flag that takes no value.
  CLI::Option* flag(const std::string& name, bool& value, const std::string& help) {
    return flags_.add_flag(name, value, help)->default_str(switch_text(value));
  }

  /// Adds a flag that takes one of some names, the first by default.
  template <class T>
  CLI::Option* choice(const std::string& name, T& value, const std::vector<std::pair<std::string, T>>& names,
                      const std::string& help) {
    std::vector<std::string> keys(names.size());
    std::ranges::transform(names, keys.begin(), &std::pair<std::string, T>::first);
    value = names.front().second;
    const auto set = [&value, names](const std::string& given) {
      value = std::ranges::find(names, given, &std::pair<std::string, T>::first)->second;
    };
    return flags_.add_option_function<std::string>(name, set, help)
        ->transform(CLI::IsMember{keys, CLI::ignore_case})
        ->default_str(keys.front());
  }

  /// What rank 0 prints at the end.
  nlohmann::ordered_json& report() { return report_; }

  /// Starts MPI, parses the flags, calls `body` on every rank and returns the exit code.
  int main(int argc, char** argv, const std::function<void(const communicator&)>& body) {
    const boost::mpi::environment mpi{argc, argv, false};
    const communicator world{boost::mpi::communicator{}};
    detail::endpoint network{world};
    speaks_ = world.rank() == 0;
    const std::string message = detail::attempt([&] {
      if (parse(network, argc, argv)) body(world);
    });
    if (const std::string first = agree(network, message); !first.empty()) {
      say(first);
      return EXIT_FAILURE;
    }
    if (helped_) return EXIT_SUCCESS;
    report_["peak_rss_bytes"] = detail::all_reduce(network, detail::peak_resident_bytes(), std::plus<>{});
    if (world.rank() == 0) print();
    // Some file systems report a failed write only when a descriptor is closed.
    if (std::cout.flush() && ::close(::dup(STDOUT_FILENO)) == 0) return EXIT_SUCCESS;
    say("cannot write the report");
    return EXIT_FAILURE;
  }

  /// The model's own flags that differ from their defaults.
  std::string model_flags() const {
    std::vector<std::string> given;
    for (const CLI::Option* each : flags_.get_options()) {
      if (const auto text = model_value(*each)) given.push_back(each->get_name() + " " + *text);
    }
    return CLI::detail::join(given, " ");
  }

  /// A folder whose parameters are the model's own flags, with the content of each input file in place of its
  /// path, and with no paths of outputs.
  checkpoint_folder checkpoints_in(const std::filesystem::path& folder) const {
    std::vector<std::string> given;
    for (const CLI::Option* each : flags_.get_options()) {
      const auto text = model_value(*each);
      const auto role = role_of(*each);
      if (role == detail::file_role::input) {
        for (const std::string& path : paths_of(*each))
          given.push_back(each->get_name() + " " + detail::describe_content(path));
      } else if (text) {
        given.push_back(role ? each->get_name() : each->get_name() + " " + *text);
      }
    }
    return {{CLI::detail::join(given, " "), model_flags()}, folder};
  }

 protected:
  /// Prints a line on rank 0's standard error.
  void say(const std::string& line) const {
    if (speaks_) std::cerr << flags_.get_name() + ": " + line + '\n';
  }

  CLI::Option* with_role(CLI::Option* added, detail::file_role role) {
    roles_[added] = role;
    return added;
  }

  static void make_standard(std::initializer_list<CLI::Option*> added) {
    for (CLI::Option* each : added) each->group(standard_group);
  }

 private:
  static constexpr const char* standard_group = "Standard options";
  static constexpr std::chrono::seconds longest_wait_after_error{5};

  static std::string switch_text(bool on) { return on ? "on" : ""; }

  /// The value of one of the model's own flags, unless that is its default.
  static std::optional<std::string> model_value(const CLI::Option& of) {
    if (of.get_group() == standard_group || of.empty()) return std::nullopt;
    const std::string text =
        of.get_expected_max() == 0 ? switch_text(of.as<bool>()) : CLI::detail::join(of.results());
    return text == of.get_default_str() ? std::nullopt : std::optional{text};
  }

  std::optional<detail::file_role> role_of(const CLI::Option& of) const {
    if (roles_.contains(&of)) return roles_.at(&of);
    const bool must_exist =
        of.get_type_name().find(":" + CLI::ExistingFile.get_description()) != std::string::npos;
    return must_exist ? std::optional{detail::file_role::input} : std::nullopt;
  }

  static std::vector<std::string> paths_of(const CLI::Option& of) {
    std::vector<std::string> paths = of.empty() ? std::vector{of.get_default_str()} : of.results();
    std::erase(paths, "");
    return paths;
  }

  std::vector<detail::named_file> named_files() const {
    std::vector<detail::named_file> files;
    for (const CLI::Option* each : flags_.get_options()) {
      const auto role = role_of(*each);
      if (!role) continue;
      for (const std::string& path : paths_of(*each)) files.push_back({each->get_name(), path, *role});
    }
    return files;
  }

  bool parse(detail::endpoint& network, int argc, char** argv) {
    flags_.name(std::filesystem::path{argv[0]}.filename().string());
    std::string words = flags_.get_name();
    for (int index = 1; index < argc; ++index) words += detail::concat(" ", argv[index]);
    detail::require_same(network, "the command line", words);
    try {
      flags_.parse(argc, argv);
    } catch (const CLI::CallForHelp&) {
      if (network.rank() == 0) std::cout << flags_.help();
      helped_ = true;
    } catch (const CLI::ParseError& refused) {
      detail::fail(refused.what(), " (see --help)");
    }
    if (!helped_) detail::on_root(network, [&] { detail::require_distinct(named_files()); });
    return !helped_;
  }

  /// The lowest rank's error. If only some ranks have thrown, the others may be waiting for them: abort then.
  std::string agree(detail::endpoint& network, const std::string& own) {
    const auto deadline = network.now() + longest_wait_after_error;
    detail::all_reduce(network, true, std::logical_and<>{}, [&] {
      network.idle();
      if (own.empty() || network.now() < deadline) return;
      std::cerr << detail::concat(flags_.get_name(), ": on rank ", network.rank(), ": ", own, "\n");
      boost::mpi::environment::abort(EXIT_FAILURE);
    });
    const std::string cause = detail::first_of_any(network, own == rank_left{}.what() ? "" : own);
    return cause.empty() ? detail::first_of_any(network, own) : cause;
  }

  void print() const {
    const auto text = [](const nlohmann::ordered_json& value) {
      return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
    };
    if (json_) {
      std::cout << text(report_) << '\n';
      return;
    }
    for (const auto& [key, value] : report_.items()) {
      std::string label = key;
      std::ranges::replace(label, '_', ' ');
      std::cout << std::left << std::setw(23) << label << ' ';
      if (value.is_number_float() && !std::isnan(value.get<double>())) {
        std::cout << value.get<double>() << '\n';
      } else {
        std::cout << (value.is_string() ? value.get<std::string>() : text(value)) << '\n';
      }
    }
  }

  CLI::App flags_;
  nlohmann::ordered_json report_ = nlohmann::ordered_json::object();
  std::map<const CLI::Option*, detail::file_role> roles_;
  bool speaks_ = false;
  bool json_ = false;
  bool helped_ = false;
};

}  // namespace lookback
