#pragma once

#include <string>
#include <utility>

#include "lookback/detail/script/scheduler.hpp"

namespace lookback {

/// Refers to a script that runs on its own. Awaiting it waits for that script to end. The script goes on
/// whether or not a handle is kept.
class script_handle final : public detail::wait {
 public:
  /// Refers to no script, and counts as ended.
  script_handle() = default;
  explicit script_handle(detail::task_record& record) : record_{&record} {}

  bool ended() const { return !record_ || record_->subject == nullptr; }

  /// Ends the script's wait with an `interruption`, before anything else that is due. Returns false if the
  /// script has already ended.
  bool interrupt(std::string cause = "no cause given") const {
    if (ended()) return false;
    scheduler().interrupt(*record_, std::move(cause));
    return true;
  }

  bool operator==(const script_handle& other) const { return record_ == other.record_; }

  // As a wait.

  static constexpr bool takes = false;

  bool end_at_once() const { return ended() || (scheduler(), false); }

  void begin(detail::waiter& own) const {
    ended() ? detail::script_scheduler::current->end_wait(own) : record_->joiners.push_back(own);
  }

  static void result() {}
  std::string describe() const override { return "another script to end"; }

 private:
  detail::script_scheduler& scheduler() const {
    const void* owner = record_->process;
    return detail::script_scheduler::for_owner(owner, "a script's handle");
  }

  boost::intrusive_ptr<detail::task_record> record_;
};

}  // namespace lookback
