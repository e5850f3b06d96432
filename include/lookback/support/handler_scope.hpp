#pragma once

#include <utility>

namespace lookback::detail {

/// While one of these lives, this thread runs a simulation's handlers. A graph then refuses to be read or
/// changed, since handlers run out of order, more than once and on different ranks.
///
/// A rank must not wait for a message within the scope: simulated ranks share one thread.
class [[nodiscard]] handler_scope {
 public:
  handler_scope() : outer_{std::exchange(open, true)} {}
  handler_scope(const handler_scope&) = delete;
  handler_scope& operator=(const handler_scope&) = delete;
  ~handler_scope() { open = outer_; }

  static bool active() { return open; }

 private:
  static inline thread_local bool open = false;

  bool outer_;
};

}  // namespace lookback::detail
