#pragma once

#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstddef>
#include <cstring>
#include <memory>
#include <span>
#include <type_traits>

#include "lookback/detail/support/fail.hpp"
#include "lookback/detail/support/function_ref.hpp"

namespace lookback::detail {

/// Zeroed values that a child process can write for its parent. That holds also under Valgrind and QEMU,
/// which give the child a copy of all other memory.
template <class T>
  requires std::is_trivial_v<T>
class shared_pages {
 public:
  explicit shared_pages(std::size_t count) {
    void* first = mmap(nullptr, count * sizeof(T), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (first == MAP_FAILED) fail("cannot map ", count * sizeof(T), " bytes: ", std::strerror(errno));
    values_ = {static_cast<T*>(first), count};
  }
  shared_pages(const shared_pages&) = delete;
  shared_pages& operator=(const shared_pages&) = delete;
  ~shared_pages() { munmap(values_.data(), values_.size_bytes()); }

  std::span<T> values() const { return values_; }

 private:
  std::span<T> values_;
};

/// What the child of `run_with_own_signal_handlers` runs. It blocks signals during the work, and then passes
/// those that have come on to its parent.
inline int child_main(void* work) noexcept {
  sigset_t held;
  sigfillset(&held);
  sigdelset(&held, SIGABRT);  // C libraries raise it to report their own failure
  sigprocmask(SIG_SETMASK, &held, nullptr);
  prctl(PR_SET_PDEATHSIG, SIGKILL);

  (*static_cast<function_ref<void()>*>(work))();

  // The parent gets no signal twice: one that was sent to the whole process group is still pending there, and
  // merges with this one.
  const timespec no_wait{};
  for (int number = 0; (number = sigtimedwait(&held, nullptr, &no_wait)) > 0;) kill(getppid(), number);
  return 0;
}

/// Runs code that installs signal handlers, while the process keeps its own in force. Blocking the signals
/// and restoring the handlers would not do, since they would meanwhile run in MPI's threads.
///
/// The code runs in a child process while the calling thread is suspended. As in `posix_spawn`, the child
/// uses its parent's memory: unlike `fork`, that copies nothing and is safe for memory that MPI has
/// registered. `work` must not throw, and leaves its results in `shared_pages`.
inline void run_with_own_signal_handlers(const char* name, function_ref<void()> work) {
  const shared_pages<std::byte> stack{std::size_t{8} << 20};  // the usual limit of a main thread
  const pid_t child =
      ::clone(child_main, std::to_address(stack.values().end()), CLONE_VM | CLONE_VFORK, &work);
  if (child < 0) fail("cannot start a process for ", name, ": ", std::strerror(errno));
  int status = 0;
  while (waitpid(child, &status, __WALL) < 0 && errno == EINTR) continue;
  if (WIFSIGNALED(status)) fail(name, " was ended by signal ", WTERMSIG(status));
}

}  // namespace lookback::detail
