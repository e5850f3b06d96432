#pragma once

#include <functional>
#include <string>

#include "lookback/detail/script/waiting_line.hpp"
#include "lookback/script/script.hpp"

namespace lookback {

/// Lets the scripts of one process wait until another script, or a handler, notifies them. A notification
/// that nobody is waiting for is not kept.
class condition {
  class notification final : public detail::request {
   public:
    static constexpr bool takes = false;

    explicit notification(condition& of) : request{of.line_, {}}, of_{&of} {}

    bool attempt() override { return of_->notifying_; }
    static void result() {}
    std::string describe() const override { return "a condition to be notified"; }

   private:
    condition* of_;
  };

 public:
  /// Waits for the next notification.
  [[nodiscard]] notification wait() {
    line_.claim();
    return notification{*this};
  }

  /// Waits until `holds()`, which is tested now and after each notification.
  script until(std::function<bool()> holds) {
    while (!holds()) co_await wait();
  }

  /// Wakes the script that has waited longest, if any.
  void notify_one() { notify(&detail::waiting_line::serve_first); }
  void notify_all() { notify(&detail::waiting_line::serve); }

  std::size_t waiting() const { return line_.size(); }

 private:
  void notify(auto serve) {
    line_.claim();
    notifying_ = true;
    (line_.*serve)();
    notifying_ = false;
  }

  detail::waiting_line line_{"a condition"};
  bool notifying_ = false;
};

}  // namespace lookback
