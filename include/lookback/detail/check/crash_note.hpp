#pragma once

#include <sys/time.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstddef>
#include <string_view>
#include <tuple>
#include <utility>

namespace lookback::detail {

/// Prints a line on standard error if the program crashes or seems to hang while the line is set. The crash
/// then goes on as it would have. Only one may exist at a time.
class crash_note {
 public:
  /// Sets the line for as long as it lives.
  class [[nodiscard]] scope {
   public:
    explicit scope(std::string_view line) {
      ticks = 0;
      length = line.copy(text.data(), text.size());
    }
    scope(const scope&) = delete;
    scope& operator=(const scope&) = delete;
    ~scope() { length = 0; }
  };

  crash_note() {
    struct sigaction noting{};
    noting.sa_handler = on_signal;
    noting.sa_flags = SA_RESTART;
    for (std::size_t index = 0; index < signals.size(); ++index)
      sigaction(signals[index], &noting, &previous[index]);
    const itimerval period{{seconds_per_tick, 0}, {seconds_per_tick, 0}};
    setitimer(ITIMER_VIRTUAL, &period, &previous_timer_);  // processor time, which stands still in a debugger
  }
  crash_note(const crash_note&) = delete;
  crash_note& operator=(const crash_note&) = delete;
  ~crash_note() {
    setitimer(ITIMER_VIRTUAL, &previous_timer_, nullptr);
    restore_handlers();
  }

 private:
  static constexpr std::array signals{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGVTALRM};
  static constexpr int seconds_per_tick = 1;
  static constexpr int ticks_of_a_hang = 3;

  static void restore_handlers() {
    for (std::size_t index = 0; index < signals.size(); ++index)
      sigaction(signals[index], &previous[index], nullptr);
  }

  static void print(std::string_view opening) {
    if (length == 0) return;
    for (const std::string_view part : {opening, {text.data(), length}, {"\n"}})
      std::ignore = write(STDERR_FILENO, part.data(), part.size());
  }

  static void on_signal(int signal) {
    if (signal == SIGVTALRM)
      return ++ticks == ticks_of_a_hang ? print("lookback: seems to hang in ") : void();
    print("lookback: crashed in ");
    restore_handlers();
    std::raise(signal);
  }

  // A signal handler can reach only globals.
  static inline std::array<struct sigaction, signals.size()> previous{};
  static inline std::array<char, 2048> text{};
  static inline std::atomic<std::size_t> length = 0;
  static inline std::atomic<int> ticks = 0;

  itimerval previous_timer_{};
};

}  // namespace lookback::detail
