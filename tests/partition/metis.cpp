#include <algorithm>
#include <atomic>
#include <csignal>
#include <lookback/partition/metis.hpp>
#include <thread>

#include "support/harness.hpp"

namespace test {
namespace {

lookback::topology chain_of(std::uint32_t items, double weight) {
  lookback::topology chain{.weights = std::vector(items, weight), .links = {}};
  for (std::uint32_t item = 1; item < items; ++item) chain.links.push_back({item - 1, item});
  return chain;
}

TEST_CASE("items that outweigh a part leave no other part empty", "[graph]") {
  const auto [light, heavy] = GENERATE(std::pair{1.0, 1e3}, std::pair{1.0, 1e30}, std::pair{0.0, 1.0});
  lookback::topology chain = chain_of(1000, light);
  chain.weights[100] = chain.weights[101] = heavy;

  const std::vector<int> parts = lookback::metis_parts(chain, 6);
  CHECK(parts[100] != parts[101]);
  for (int part = 0; part < 6; ++part) {
    if (part != parts[100] && part != parts[101]) CHECK(std::ranges::count(parts, part) > 100);
  }
}

/// A host's handler, with flags and a mask, that counts one signal.
class host_handler {
 public:
  static inline std::atomic<int> arrivals = 0;

  explicit host_handler(int number) : number_{number} {
    arrivals = 0;
    struct sigaction counting{};
    counting.sa_sigaction = count;
    counting.sa_flags = SA_SIGINFO | SA_RESTART;
    sigaddset(&counting.sa_mask, SIGUSR2);
    sigaction(number, &counting, &before_);
  }
  host_handler(const host_handler&) = delete;
  host_handler& operator=(const host_handler&) = delete;
  ~host_handler() { sigaction(number_, &before_, nullptr); }

  bool intact() const {
    struct sigaction now{};
    sigaction(number_, nullptr, &now);
    const unsigned flags =
        static_cast<unsigned>(now.sa_flags) & (SA_SIGINFO | SA_RESTART | SA_RESETHAND | SA_NODEFER);
    return now.sa_sigaction == count && flags == (SA_SIGINFO | SA_RESTART) &&
           sigismember(&now.sa_mask, SIGUSR2) == 1;
  }

 private:
  static void count(int /*number*/, siginfo_t* /*about*/, void* /*context*/) { ++arrivals; }

  int number_;
  struct sigaction before_{};
};

TEST_CASE("METIS leaves the host's signal handlers as they were", "[graph]") {
  const host_handler handler{GENERATE(SIGTERM, SIGABRT)};
  lookback::metis_parts(chain_of(GENERATE(50U, 1000U), 1), 2);
  CHECK(handler.intact());
}

TEST_CASE("every SIGTERM that another thread gets during METIS reaches the host", "[graph]") {
  const lookback::topology chain = chain_of(50'000, 1);
  const std::vector<int> undisturbed = lookback::metis_parts(chain, 8);

  const host_handler handler{SIGTERM};
  std::atomic<bool> done = false;
  std::atomic<int> sent = 0;
  std::thread other{[&] {
    for (; !done; ++sent) std::raise(SIGTERM);
  }};
  while (sent == 0) std::this_thread::yield();
  std::vector<int> parts;
  const std::string error = error_of([&] { parts = lookback::metis_parts(chain, 8); });
  done = true;
  other.join();

  CHECK(error.empty());
  CHECK((parts == undisturbed));
  CHECK(host_handler::arrivals == sent);
}

TEST_CASE("a signal to the process that runs METIS is passed on, and its death is an error", "[graph]") {
  using lookback::detail::run_with_own_signal_handlers;
  const host_handler handler{SIGTERM};
  run_with_own_signal_handlers("METIS", [] { kill(getpid(), SIGTERM); });
  CHECK(host_handler::arrivals == 1);
  CHECK_ERROR(run_with_own_signal_handlers("METIS", [] { kill(getpid(), SIGKILL); }),
              "METIS was ended by signal 9");
}

}  // namespace
}  // namespace test
