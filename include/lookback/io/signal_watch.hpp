#pragma once

#include <atomic>
#include <csignal>
#include <utility>

namespace lookback::detail {

/// Catches one signal for as long as any watch on it lives. Its counts are global, since a
/// signal handler can reach nothing else.
template <int Signal>
class signal_watch {
 public:
  signal_watch() {
    if (watches++ > 0) return;
    struct sigaction counting {};
    counting.sa_handler = [](int) { ++arrivals; };
    counting.sa_flags = SA_RESTART;
    sigaction(Signal, &counting, &previous);
  }
  signal_watch(const signal_watch&) = delete;
  signal_watch& operator=(const signal_watch&) = delete;

  ~signal_watch() {
    if (--watches == 0) sigaction(Signal, &previous, nullptr);
  }

  /// Whether the signal has come since the last call.
  bool arrived() {
    const unsigned count = arrivals;
    return std::exchange(seen_, count) != count;
  }

 private:
  static inline std::atomic<unsigned> arrivals = 0;
  static inline std::atomic<int> watches = 0;
  static inline struct sigaction previous {};

  unsigned seen_ = arrivals;
};

}  // namespace lookback::detail
