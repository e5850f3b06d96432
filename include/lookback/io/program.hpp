#pragma once

#include <CLI/CLI.hpp>
#include <algorithm>
#include <boost/mpi/environment.hpp>
#include <chrono>
#include <cmath>
#include <filesystem>
#include <functional>
#include <iomanip>
#include <iostream>
#include <nlohmann/json.hpp>
#include <sstream>
#include <string>

#include "lookback/io/number_flags.hpp"
#include "lookback/support/system_memory.hpp"
#include "lookback/transport/collectives.hpp"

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
    const std::string message = detail::attempt([&] {
      if (parse(network, argc, argv)) body(world);
    });
    if (const std::string first = agree(network, message); !first.empty()) {
      if (world.rank() == 0) std::cerr << flags_.get_name() + ": " + first + '\n';
      return EXIT_FAILURE;
    }
    if (helped_) return EXIT_SUCCESS;
    report_["peak_rss_bytes"] = detail::all_reduce(network, detail::peak_resident_bytes(), std::plus<>{});
    if (world.rank() == 0) print();
    return std::cout.flush() ? EXIT_SUCCESS : EXIT_FAILURE;
  }

  /// The model's own flags that differ from their defaults, as the parameters of a `checkpoint_folder`.
  std::string model_flags() const {
    std::vector<std::string> given;
    for (const CLI::Option* each : flags_.get_options()) {
      if (each->get_group() == standard_group || each->empty()) continue;
      const std::string text =
          each->get_expected_max() == 0 ? switch_text(each->as<bool>()) : CLI::detail::join(each->results());
      if (text != each->get_default_str()) given.push_back(each->get_name() + " " + text);
    }
    return CLI::detail::join(given, " ");
  }

 protected:
  static void make_standard(std::initializer_list<CLI::Option*> added) {
    for (CLI::Option* each : added) each->group(standard_group);
  }

 private:
  static constexpr const char* standard_group = "Standard options";
  static constexpr std::chrono::seconds longest_wait_after_error{5};

  static std::string switch_text(bool on) { return on ? "on" : ""; }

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
  bool json_ = false;
  bool helped_ = false;
};

}  // namespace lookback
