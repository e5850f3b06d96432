#pragma once

#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <boost/mpi/environment.hpp>
#include <chrono>
#include <filesystem>
#include <functional>
#include <iomanip>
#include <iostream>
#include <nlohmann/json.hpp>
#include <sstream>
#include <string>
#include <vector>

#include "lookback/detail/net/collectives.hpp"
#include "lookback/detail/program/model_flags.hpp"
#include "lookback/detail/program/number_flags.hpp"
#include "lookback/detail/program/report.hpp"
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
    flags_.add_flag("--json", json_, "Print the report as one JSON object")->group(detail::standard_group);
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
    return flags_.add_flag(name, value, help)->default_str(detail::switch_text(value));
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
    is_root_ = world.rank() == 0;
    const std::string message = detail::attempt([&] {
      if (parse(network, argc, argv)) body(world);
    });
    if (const std::string first = agree_on_error(network, message); !first.empty()) {
      say(first);
      return EXIT_FAILURE;
    }
    if (helped_) return EXIT_SUCCESS;
    report_["peak_rss_bytes"] = detail::all_reduce(network, detail::peak_resident_bytes(), std::plus<>{});
    if (world.rank() == 0) detail::print_report(std::cout, report_, json_);
    // Some file systems report a failed write only when a descriptor is closed.
    if (std::cout.flush() && ::close(::dup(STDOUT_FILENO)) == 0) return EXIT_SUCCESS;
    say("cannot write the report");
    return EXIT_FAILURE;
  }

  /// The model's own flags that differ from their defaults.
  std::string model_flags() const { return detail::model_flags(flags_); }

  /// A folder whose parameters are the model's own flags, with the content of each input file in place of its
  /// path, and with no paths of outputs.
  checkpoint_folder checkpoints_in(const std::filesystem::path& folder) const {
    return {{files_.model_flags_by_content(flags_), model_flags()}, folder};
  }

 protected:
  /// Prints a line on rank 0's standard error.
  void say(const std::string& line) const {
    if (is_root_) std::cerr << flags_.get_name() + ": " + line + '\n';
  }

  /// Marks a flag as one that names a file or folder.
  CLI::Option* with_role(CLI::Option* added, detail::file_role role) {
    files_.assign(*added, role);
    return added;
  }

  /// Marks flags as not the model's own, so that they may change when a run is resumed.
  static void make_standard(std::initializer_list<CLI::Option*> added) {
    for (CLI::Option* each : added) each->group(detail::standard_group);
  }

 private:
  /// Ranks that fail for one reason do so at about the same time. After this long, the others must be stuck.
  static constexpr std::chrono::seconds longest_wait_after_error{5};

  /// False if the flags ask only for help.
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
    if (!helped_) detail::on_root(network, [&] { detail::require_distinct(files_.given(flags_)); });
    return !helped_;
  }

  /// The error of the lowest rank that has one, preferring a cause to `rank_left`. If only some ranks have
  /// thrown, the others may be waiting for them and never come here, so after a while this aborts the job.
  std::string agree_on_error(detail::endpoint& network, const std::string& own) {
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

  CLI::App flags_;
  nlohmann::ordered_json report_ = nlohmann::ordered_json::object();
  detail::file_flags files_;
  bool is_root_ = false;
  bool json_ = false;
  bool helped_ = false;
};

}  // namespace lookback
