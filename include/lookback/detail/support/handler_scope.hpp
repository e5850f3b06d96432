#pragma once

#include <utility>

#include "lookback/detail/support/fail.hpp"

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

  /// Throws if a handler has made this call on a graph.
  static void forbid(const char* call) {
    if (open) refuse(call);
  }

 private:
  [[noreturn, gnu::cold, gnu::noinline]] static void refuse(const char* call) {
    fail(call,
         " cannot be used on a graph within a simulation's handler, which may run out of order and more than "
         "once: keep what the handler needs in its process or send it in an event, and use the graph between "
         "runs");
  }

  static inline thread_local bool open = false;

  bool outer_;
};

}  // namespace lookback::detail
