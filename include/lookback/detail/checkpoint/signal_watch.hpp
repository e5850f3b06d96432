#pragma once

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <utility>

#include "lookback/detail/support/fail.hpp"

// The state in this file is global, since a signal handler can reach nothing else.
namespace lookback::detail {

/// Marks a time in which the process runs or saves a simulation. SIGTERM and SIGINT are held until it ends.
class termination_delay {
 public:
  termination_delay() { ++living; }
  termination_delay(const termination_delay&) = delete;
  termination_delay& operator=(const termination_delay&) = delete;
  ~termination_delay() { --living; }

  static bool any() { return living > 0; }

 private:
  static inline std::atomic<int> living = 0;
};

/// Catches one signal for as long as any watch on it lives.
///
/// SIGTERM and SIGINT are never lost. One that comes between runs is held for a second, in case another run
/// starts and answers it. If none does, or if the last watch or the process ends first, the signal is raised
/// again under the handler that was in force before the watch.
template <int Signal>
class signal_watch {
 public:
  signal_watch() {
    if (watches == 0) install();
    ++watches;
  }
  signal_watch(const signal_watch&) = delete;
  signal_watch& operator=(const signal_watch&) = delete;

  ~signal_watch() {
    if (--watches > 0) return;
    if constexpr (terminates) timer_delete(timer);
    sigaction(Signal, &previous, nullptr);
    if (unanswered.exchange(false)) std::raise(Signal);
  }

  /// Whether the signal has come since the last call. If so, acting on it is now up to the caller.
  bool arrived() {
    const unsigned count = arrivals;
    if (std::exchange(seen_, count) == count) return false;
    if (unanswered.exchange(false)) tick_every(0);
    return true;
  }

 private:
  static constexpr bool terminates = Signal == SIGTERM || Signal == SIGINT;

  /// Long enough for a loop of short runs to start its next, and short enough for Ctrl-C to feel prompt.
  static constexpr std::time_t seconds_of_grace = 1;

  static void install() {
    if constexpr (terminates) {
      sigevent tick{};
      tick.sigev_notify = SIGEV_SIGNAL;
      tick.sigev_signo = Signal;
      if (timer_create(CLOCK_MONOTONIC, &tick, &timer) != 0) fail("cannot make a timer for signal ", Signal);
      [[maybe_unused]] static const int registered = std::atexit(pass_on);
    }
    struct sigaction catching{};
    catching.sa_sigaction = handle;
    catching.sa_flags = SA_RESTART | SA_SIGINFO | SA_NODEFER;
    sigaction(Signal, &catching, &previous);
  }

  static void handle(int /*signal*/, siginfo_t* cause, void* /*context*/) {
    const int interrupted_errno = errno;
    if (cause->si_code == SI_TIMER) {
      overdue = true;
      if (!termination_delay::any()) pass_on();
    } else {
      ++arrivals;
      if (terminates && !unanswered.exchange(true)) {
        overdue = false;
        tick_every(seconds_of_grace);
      } else if (Signal == SIGINT && overdue) {
        pass_on();  // another Ctrl-C ends a run whose handler never returns
      }
    }
    errno = interrupted_errno;
  }

  /// An interval of 0 stops the timer.
  static void tick_every(std::time_t seconds) {
    const itimerspec period{{seconds, 0}, {seconds, 0}};
    timer_settime(timer, 0, &period, nullptr);
  }

  /// Raises an unanswered signal under the previous handler.
  static void pass_on() {
    if (!unanswered.exchange(false)) return;
    tick_every(0);
    struct sigaction catching{};
    sigaction(Signal, &previous, &catching);
    std::raise(Signal);
    sigaction(Signal, &catching, nullptr);
  }

  static inline std::atomic<unsigned> arrivals = 0;
  static inline std::atomic<bool> unanswered = false;
  // The time of grace has passed, so a further signal is a new one, and not the launcher forwarding the
  // first.
  static inline std::atomic<bool> overdue = false;
  static inline std::atomic<int> watches = 0;
  static inline struct sigaction previous{};
  static inline timer_t timer{};

  unsigned seen_ = arrivals;
};

}  // namespace lookback::detail
