#include <algorithm>
#include <cstdlib>
#include <deque>
#include <lookback/detail/net/collectives.hpp>
#include <map>
#include <string>
#include <vector>

#include "support/harness.hpp"

namespace test::transport {
namespace {

using lookback::detail::bytes;
using lookback::detail::channel;

bytes content(int sender, std::size_t size) {
  bytes made(size);
  std::ranges::generate(
      made,
      [random = lookback::random_stream{lookback::mix(static_cast<std::uint64_t>(sender), size)}]() mutable {
        return static_cast<char>(random());
      });
  return made;
}

TEST_CASE("messages of any length from all ranks at once arrive whole and in order", "[ranks]") {
  on_every_world([](const lookback::communicator& world) {
    lookback::detail::endpoint network{world};
    const std::size_t limit = lookback::detail::posted_receive::capacity;
    const std::vector<std::size_t> sizes{0, limit, 1, limit - 1, 1 << 21, 0, limit + 1};
    for (const std::size_t size : sizes) network.send(0, channel::data, content(world.rank(), size));

    std::vector<std::size_t> received(static_cast<std::size_t>(world.size()));
    bytes message;
    for (std::size_t left = world.rank() == 0 ? received.size() * sizes.size() : 0; left > 0;) {
      if (const auto sender = network.receive(lookback::detail::any_rank, channel::data, message)) {
        const bool whole =
            message == content(*sender, sizes.at(received[static_cast<std::size_t>(*sender)]++));
        CHECK(whole);
        --left;
      } else {
        network.idle();
      }
    }
    network.finish_sends(channel::data);
    CHECK_FALSE(network.receive(lookback::detail::any_rank, channel::data, message));
  });
}

TEST_CASE("a ring keeps the order of the messages that it holds and those that it diverts", "[engine]") {
  using lookback::detail::message_ring;
  const auto ring = std::make_unique<message_ring>();
  lookback::random_stream random{1};
  std::deque<bytes> sent, diverted;
  int long_ones = 0, overflows = 0;
  for (int step = 0; step < 5000; ++step) {
    if (random.bernoulli(step / 500 % 2 == 0 ? 0.6 : 0.3)) {
      sent.push_back(content(step, random.below(4500U)));
      if (ring->put(sent.back())) continue;
      ++(sent.back().size() > 4080 ? long_ones : overflows);
      diverted.push_back(sent.back());
      ring->note_diverted();
      continue;
    }
    bytes message;
    const auto found = ring->take(message);
    REQUIRE((found == message_ring::arrival::none) == sent.empty());
    if (sent.empty()) continue;
    if (found == message_ring::arrival::diverted) message = diverted.at(0), diverted.pop_front();
    REQUIRE((message == sent.front()));
    sent.pop_front();
  }
  CHECK(std::min(long_ones, overflows) > 100);
}

TEST_CASE("a reduction combines in the order of ranks, however many they are", "[engine]") {
  for (const int ranks : {1, 2, 3, 4, 6, 8, 15, 31, 32, 47, 130}) {
    std::string expected;
    for (int rank = 0; rank < ranks; ++rank) expected += std::to_string(rank) + ' ';
    on_ranks(ranks, [&](const lookback::communicator& world) {
      lookback::detail::endpoint network{world};
      CHECK(all_reduce(network, std::to_string(world.rank()) + ' ', std::plus<>{}) == expected);
    });
  }
}

TEST_CASE("a simulated node has one link, and its ranks do not need it for each other", "[engine]") {
  using namespace std::chrono_literals;
  const lookback::network_options cluster{.ranks = 4,
                                          .latency = 0ns,
                                          .stall_probability = 0,
                                          .ranks_per_node = 2,
                                          .latency_within_node = 0ns,
                                          .message_cost = 1ms,
                                          .bandwidth = 1000};
  std::array<std::int64_t, 4> finished{};
  lookback::simulate_network(cluster, [&](const lookback::communicator& world) {
    lookback::detail::endpoint network{world};
    bytes message(100);
    if (world.rank() == 0) network.send(1, channel::data, message);
    if (world.rank() < 2) network.send(world.rank() + 2, channel::data, message);
    while (world.rank() > 0 && !network.receive(lookback::detail::any_rank, channel::data, message))
      network.idle();
    finished.at(static_cast<std::size_t>(world.rank())) = network.now() / 1ms;
  });
  CHECK(finished[0] == 2);
  CHECK(finished[1] == 2);
  CHECK(std::min(finished[2], finished[3]) / 100 == 1);
  CHECK(std::max(finished[2], finished[3]) / 100 == 2);
}

TEST_CASE("an intercommunicator is refused on every rank", "[ranks]") {
  const boost::mpi::communicator world;
  if (world.size() == 1) return;
  const boost::mpi::communicator side = world.split(world.rank() % 2);
  MPI_Comm both = MPI_COMM_NULL;
  MPI_Intercomm_create(side, 0, world, 1 - world.rank() % 2, 0, &both);
  CHECK_ERROR(lookback::communicator{both}, "is an intercommunicator");
  MPI_Comm_free(&both);
}

using variables = std::map<std::string, std::string>;

/// While it lasts, the given variables are all that Slurm says.
class slurm_job {
 public:
  explicit slurm_job(const variables& given) {
    for (const char* name : {"SLURM_MEM_PER_NODE", "SLURM_MEM_PER_CPU", "SLURM_CPUS_ON_NODE",
                             "SLURM_CPUS_PER_TASK", "SLURM_STEP_TASKS_PER_NODE", "SLURM_NODEID"}) {
      const char* old = std::getenv(name);
      before_[name] = old != nullptr ? old : "";
      set(name, given.contains(name) ? given.at(name) : "");
    }
  }
  slurm_job(const slurm_job&) = delete;
  slurm_job& operator=(const slurm_job&) = delete;

  ~slurm_job() {
    for (const auto& [name, value] : before_) set(name, value);
  }

 private:
  static void set(const std::string& name, const std::string& value) {
    value.empty() ? unsetenv(name.c_str()) : setenv(name.c_str(), value.c_str(), 1);
  }

  variables before_;
};

std::uint64_t share_on(const lookback::communicator& group, const variables& given) {
  const slurm_job job{given};
  return lookback::detail::endpoint{group}.memory_share();
}

TEST_CASE("a node's memory is shared among the job's ranks, whatever the communicator", "[ranks]") {
  const boost::mpi::communicator world;
  const std::uint64_t share = lookback::detail::usable_memory() / static_cast<std::uint64_t>(world.size());
  CHECK(share_on(world, {}) == share);
  CHECK(share_on(world.split(world.rank() % 2), {}) == share);
  if (world.rank() == 0) CHECK(share_on(MPI_COMM_SELF, {}) == share);  // the others take no part
}

TEST_CASE("a rank's share of memory follows Slurm's variables", "[engine]") {
  constexpr std::uint64_t mib = 1 << 20;
  const auto share = [](const variables& given) { return share_on(MPI_COMM_SELF, given); };
  const std::uint64_t all = share({});
  CHECK(share({{"SLURM_MEM_PER_NODE", "300"}}) == 300 * mib);
  CHECK(share({{"SLURM_MEM_PER_NODE", "1G"}}) == std::min(all, 1024 * mib));
  CHECK(share({{"SLURM_MEM_PER_CPU", "50"}, {"SLURM_CPUS_ON_NODE", "6"}}) == 300 * mib);
  CHECK(share({{"SLURM_MEM_PER_CPU", "50"},
               {"SLURM_CPUS_PER_TASK", "2"},
               {"SLURM_STEP_TASKS_PER_NODE", "3"}}) == 100 * mib);
  for (const char* no_limit : {"0", "4000000000T", "-1", "much", "5%"})
    CHECK(share({{"SLURM_MEM_PER_NODE", no_limit}}) == all);

  const std::vector<std::uint64_t> tasks{12, 12, 12, 5, 3, 3, 1};  // the last node is not listed
  for (std::size_t node = 0; node < tasks.size(); ++node) {
    CHECK(share({{"SLURM_MEM_PER_NODE", "300"},
                 {"SLURM_STEP_TASKS_PER_NODE", "12(x3),5,3(x2)"},
                 {"SLURM_NODEID", std::to_string(node)}}) == 300 * mib / tasks[node]);
  }
}

}  // namespace
}  // namespace test::transport
