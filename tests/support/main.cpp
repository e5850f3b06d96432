#include <boost/mpi/communicator.hpp>
#include <boost/mpi/environment.hpp>
#include <cstdlib>
#include <iostream>

#include "support/harness.hpp"

// NOLINTBEGIN(readability-identifier-naming): LeakSanitizer defines these, if it is there
extern "C" [[gnu::weak]] void __lsan_disable();
extern "C" [[gnu::weak]] void __lsan_enable();
extern "C" [[gnu::weak]] void __lsan_do_leak_check();
// NOLINTEND(readability-identifier-naming)

int main(int argc, char** argv) {
  const bool checks_leaks = &__lsan_do_leak_check != nullptr;
  if (checks_leaks) __lsan_disable();  // MPI leaks as it starts
  const boost::mpi::environment mpi{argc, argv};
  if (checks_leaks) __lsan_enable();
  // A launcher from another MPI silently starts separate jobs of one rank.
  if (static_cast<std::uint64_t>(boost::mpi::communicator{}.size()) != test::setting("LOOKBACK_RANKS", 1)) {
    std::cerr << "LOOKBACK_RANKS must be the number of ranks\n";
    return EXIT_FAILURE;
  }
  const int failures = test::run_all(argc, argv);
  // After MPI has unloaded its modules, what they leak could no longer be told from what the tests do.
  if (checks_leaks) __lsan_do_leak_check();
  return failures;
}
