#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <lookback/io/program.hpp>
#include <sstream>
#include <string>

#include "circuit.hpp"

// How checkpoints of format 1 hold this model. A new model needs none of this.
namespace circuit {

/// The output's members lie among those of its cell, with no class of their own.
void load_output(auto& archive, output_stage& output) {
  archive & output.due & output.level & output.wanted & output.settling;
}

void load_format_1(auto& archive, gate& state) {
  load_output(archive, state.output);
  for (std::uint64_t& word : state.pins) archive & word;
}

void load_format_1(auto& archive, latch& state) {
  load_output(archive, state.output);
  archive & state.data & state.control;
}

void load_format_1(auto& archive, source& state) {
  load_output(archive, state.output);
  archive & state.next;
}

/// A run that version 0.1.0 began must go on reading its netlist as that version did. Its later checkpoints
/// say so by a flag: the default of an input file counts among the parameters, but not in format 1.
class run_origin {
 public:
  explicit run_origin(lookback::program& program)
      : mark_{
            program.input_file(mark_name, unused_, "Set by the program, in a run that version 0.1.0 began")} {
    mark_->needs("--resume")->check([](const std::string& /*given*/) {
      return "the program sets this flag itself";
    });
  }

  /// Whether the checkpoint to resume is of such a run. If so, marks the checkpoints that follow.
  bool continue_version_0_1(const std::string& netlist_file) {
    using namespace std::string_literals;
    const CLI::Option& resume = **mark_->get_needs().begin();
    if (resume.empty()) return false;
    std::ostringstream content;  // stays empty on a failure, which the resume itself reports
    content << std::ifstream{std::filesystem::path{resume.as<std::string>()} / "manifest"}.rdbuf();
    const std::string manifest = content.str();
    const bool format_1 = manifest.starts_with("lookback\1\0\0\0"s);
    if (!format_1 && manifest.find(mark_name) == std::string::npos) return false;
    mark_->default_str(netlist_file);
    return true;
  }

 private:
  static constexpr const char* mark_name = "--netlist-of-0.1.0";

  std::string unused_;
  CLI::Option* mark_;
};

}  // namespace circuit
