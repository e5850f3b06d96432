#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <lookback/options.hpp>
#include <lookback/transport/simulated_network.hpp>
#include <string>

#include "support/catch.hpp"

namespace test {

using rank_program = std::function<void(const lookback::communicator&)>;

inline constexpr std::array parallel_protocols{lookback::protocol::conservative,
                                               lookback::protocol::optimistic, lookback::protocol::automatic};
inline constexpr std::array all_protocols{lookback::protocol::sequential, lookback::protocol::conservative,
                                          lookback::protocol::optimistic, lookback::protocol::automatic};

/// Runs on a simulated network.
void on_ranks(int ranks, const rank_program& program, std::uint64_t seed = 1);

/// For tests tagged [ranks]. Under mpirun this runs on the real ranks; otherwise on simulated networks of 1,
/// 2, 3 and 5 ranks, under several schedules.
void on_every_world(const rank_program& program);

/// By its seed: as it is, with messages so costly that few ranks relay them, or one node that delivers at
/// once.
inline lookback::network_options of_some_kind(lookback::network_options network) {
  const std::uint64_t kind = lookback::mix(network.seed) % 4;
  if (kind == 0) network.message_cost = std::chrono::microseconds{3};
  if (kind == 1) {
    network.ranks_per_node = network.ranks;
    network.latency_within_node = {};
  }
  return network;
}

bool under_mpirun();

/// A number from the environment, for longer runs and for replaying one seed.
std::uint64_t setting(const char* name, std::uint64_t otherwise);

/// The message that `work` throws, or "".
std::string error_of(const std::function<void()>& work);

std::string contents_of(const std::filesystem::path& file);
void write_file(const std::filesystem::path& file, const std::string& contents);

/// An empty folder that is removed again. Real ranks all get the same one.
class scratch_folder {
 public:
  scratch_folder();
  scratch_folder(const scratch_folder&) = delete;
  scratch_folder& operator=(const scratch_folder&) = delete;
  ~scratch_folder();

  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

bool contains(const std::string& text, const std::string& part);

/// A sum that throws.
struct sum_below {
  int limit;

  int operator()(int left, int right) const {
    if (left + right >= limit) lookback::detail::fail("the sum is too large");
    return left + right;
  }
};

}  // namespace test

#define CHECK_ERROR(statement, part) CHECK(test::error_naming([&] { statement; }, part) == (part))

namespace test {

/// `part` if what `work` throws contains it, and else the whole message, for the failure report.
std::string error_naming(const std::function<void()>& work, const std::string& part);

}  // namespace test
