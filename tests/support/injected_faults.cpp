#include "support/injected_faults.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>

namespace {

thread_local const test::injected_faults* injected = nullptr;

int failure(int code) {
  errno = code;
  return -1;
}

}  // namespace

test::injected_faults::injected_faults() { injected = this; }
test::injected_faults::~injected_faults() { injected = nullptr; }

// These take the place of the C library's functions in the whole test program.

extern "C" int rename(const char* from, const char* to) noexcept {
  using enum test::injected_faults::renaming;
  const auto outcome = injected != nullptr ? injected->renames : works;
  if (outcome == fails) return failure(EIO);
  const int result = renameat(AT_FDCWD, from, AT_FDCWD, to);
  return outcome == works ? result : failure(ENOENT);
}

extern "C" int close(int descriptor) {
  std::error_code unnamed;
  const bool fails =
      injected != nullptr && !injected->closing_fails_for.empty() &&
      std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor), unnamed).filename() ==
          injected->closing_fails_for;
  const auto result = static_cast<int>(syscall(SYS_close, descriptor));
  return fails ? failure(EDQUOT) : result;
}

extern "C" int flock(int descriptor, int operation) noexcept {
  if (injected != nullptr && injected->locks_are_local) return 0;
  return static_cast<int>(syscall(SYS_flock, descriptor, operation));
}
