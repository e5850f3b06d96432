#include "support/harness.hpp"

#include <cstdlib>
#include <fstream>
#include <lookback/detail/net/collectives.hpp>
#include <sstream>

namespace test {

void on_ranks(int ranks, const rank_program& program, std::uint64_t seed) {
  lookback::simulate_network({.ranks = ranks, .seed = seed}, [&](auto& world) { program(world); });
}

bool under_mpirun() { return setting("LOOKBACK_RANKS", 0) > 0; }

void on_every_world(const rank_program& program) {
  if (under_mpirun()) return program(boost::mpi::communicator{});
  for (const int ranks : {1, 2, 3, 5}) {
    for (std::uint64_t seed = 1; seed <= (ranks == 1 ? 1 : setting("LOOKBACK_SCHEDULES", 2)); ++seed) {
      CAPTURE(ranks, seed);
      on_ranks(ranks, program, seed);
    }
  }
}

std::uint64_t setting(const char* name, std::uint64_t otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoull(text) : otherwise;
}

std::string error_of(const std::function<void()>& work) { return lookback::detail::attempt(work); }

std::string error_naming(const std::function<void()>& work, const std::string& part) {
  const std::string message = error_of(work);
  return contains(message, part) ? part : message;
}

bool contains(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

std::string contents_of(const std::filesystem::path& file) {
  std::ostringstream text;
  text << std::ifstream{file, std::ios::binary}.rdbuf();
  return text.str();
}

void write_file(const std::filesystem::path& file, const std::string& contents) {
  std::ofstream{file, std::ios::binary} << contents;
}

scratch_folder::scratch_folder() {
  lookback::detail::endpoint network{boost::mpi::communicator{}};
  std::string name = (std::filesystem::temp_directory_path() / "lookback-test-XXXXXX").string();
  path_ =
      lookback::detail::first_of_any<std::string>(network, network.rank() == 0 ? mkdtemp(name.data()) : "");
}

scratch_folder::~scratch_folder() {
  const boost::mpi::communicator world;
  world.barrier();
  std::error_code ignored;
  if (world.rank() == 0) std::filesystem::remove_all(path_, ignored);
}

}  // namespace test
