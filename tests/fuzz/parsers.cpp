// A libFuzzer target for every parser of this project. LOOKBACK_PARSER names the one to run. A parser may
// refuse its input with an exception; anything else is a finding.

#include <unistd.h>

#include <circuit/blif.hpp>
#include <circuit/buses.hpp>
#include <circuit/plan.hpp>
#include <cstdlib>
#include <fstream>
#include <lookback/detail/formats/edge_list_format.hpp>
#include <lookback/detail/formats/graph_format_detection.hpp>
#include <lookback/io/checkpoint.hpp>
#include <lookback/transport/simulated_network.hpp>
#include <sstream>

namespace {

namespace detail = lookback::detail;
namespace fs = std::filesystem;

struct tick {
  std::uint32_t value;
};

struct counter {
  std::uint64_t sum = 0;

  static void start(auto& ctx) { ctx.send(ctx.self(), 1, tick{1}); }
  void handle(const tick& got, auto& /*ctx*/) { sum += got.value; }
};

/// Puts the input in place of a file, or, with valid checksums, in place of the items or of the summary.
void resume_from(const std::string& input) {
  const fs::path folder = fs::temp_directory_path() / detail::concat("lookback-fuzz-", getpid());
  fs::remove_all(folder);
  lookback::simulate_network({.ranks = 1}, [&](const lookback::communicator& world) {
    const auto make = [&] {
      lookback::simulation<counter, tick> sim{world};
      sim.add(3, [](std::size_t) { return counter{}; });
      return sim;
    };
    auto saved = make();
    save_checkpoint(saved, lookback::checkpoint_folder{folder});
    const fs::path file = folder / (input.size() % 2 == 0 ? "manifest" : "generation-1/share-0");
    if (input.size() % 8 < 2) {
      std::ofstream{file} << input;
    } else {
      detail::bytes first = detail::block_reader{file}.next();
      detail::block_writer forged{file};
      if (file.filename() == "manifest") {
        std::transform(input.begin(), input.begin() + std::min(std::ssize(input), std::ssize(first)),
                       first.rbegin(), first.rbegin(), std::bit_xor<char>{});
        forged.write(first);
      } else {
        forged.write(first);
        forged.write(input);
      }
      forged.finish();
    }
    auto resumed = make();
    resume(resumed, lookback::checkpoint_folder{folder});
    resumed.run_until(2);
  });
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const std::string parser = std::getenv("LOOKBACK_PARSER");
  const std::string input{data, size};
  std::istringstream in{input};
  detail::attempt([&] {
    lookback::line_reader lines{in, "input"};
    const auto ignore = [](auto...) {};
    if (parser == "metis") {
      detail::metis_parser file{lines};
      file.check(file.parse(ignore, ignore));
    }
    if (parser == "matrix") {
      detail::matrix_market_parser file{lines};
      file.check(file.parse(ignore));
    }
    if (parser == "edges") {
      const lookback::graph_file_options options;
      lookback::node_names names;
      if (detail::format_of(lines, "", options) != lookback::graph_format::edge_list) return;
      detail::edge_list_parser file{lines, options, names};
      file.parse_first(ignore);
      file.check(file.parse(ignore));
    }
    if (parser == "checkpoint") resume_from(input);
    if (parser == "blif") {
      const circuit::plan made{circuit::blif_reader{in, "input"}.read(), {}};
      circuit::parse_settings(made.design, {input.substr(input.rfind('#') + 1)});
    }
  });
  return 0;
}
