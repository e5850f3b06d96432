#pragma once

#include <string>
#include <utility>

#include "lookback/detail/support/fail.hpp"

namespace lookback::detail {

/// Keeps an error that cannot be thrown where it arises, usually because other ranks are waiting for this
/// one. Of several it keeps the first, since the others tend to be its consequences.
class first_error {
 public:
  explicit operator bool() const { return !message_.empty(); }

  /// Empty if there is no error.
  const std::string& message() const { return message_; }

  /// An empty message is no error.
  [[gnu::noinline]] void note(std::string message) {
    if (message_.empty()) message_ = std::move(message);
  }

  /// Runs local work and notes what it throws. Returns whether it succeeded.
  bool attempt(auto&& work) {
    try {
      work();
      return true;
    } catch (...) {
      note_current();
      return false;
    }
  }

  /// Forgets the error, and returns its message.
  std::string take() { return std::exchange(message_, {}); }

  void throw_if_any() const {
    if (*this) throw error{message_};
  }

 private:
  [[gnu::cold, gnu::noinline]] void note_current() { note(current_message()); }

  std::string message_;
};

}  // namespace lookback::detail
