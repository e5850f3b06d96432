#pragma once

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>
#include <coroutine>
#include <forward_list>
#include <string>
#include <utility>

#include "lookback/detail/script/wait.hpp"
#include "lookback/detail/support/prefetch.hpp"

namespace lookback::detail {

/// A script's place in a chain of scripts that await one another.
struct call_link {
  std::coroutine_handle<> frame;
  call_link* caller = nullptr;
};

struct task_record;

/// A script that runs on its own, with the scripts that it is awaiting. It owns their frames.
struct task : waiter {
  task() { is = role::task; }
  task(const task&) = delete;
  task& operator=(const task&) = delete;
  ~task() { destroy_frames(); }

  /// The innermost goes first, as on a stack.
  void destroy_frames() {
    while (innermost != nullptr) std::exchange(innermost, innermost->caller)->frame.destroy();
  }

  bool daemon = false;             ///< it may wait for ever
  call_link* innermost = nullptr;  ///< null once the script has ended
  task_record* record = nullptr;
};

/// What others need to reach a task, even after it has ended. A process's first script gets one only when
/// that is needed, since most never do.
struct task_record : list_node, boost::intrusive_ref_counter<task_record, boost::thread_unsafe_counter> {
  task spawned;              ///< unused for a first script
  task* subject = &spawned;  ///< null once it has ended
  const void* process = nullptr;
  intrusive_list<waiter> joiners;
  std::forward_list<std::string> interrupts;  ///< the causes of those not yet delivered
};

/// The tasks of one process.
class task_set {
 public:
  task_set() = default;
  task_set(const task_set&) = delete;
  task_set& operator=(const task_set&) = delete;

  ~task_set() { clear(); }

  /// The latest goes first, since it may refer to what lies in an earlier one's frame.
  void clear() {
    while (!records_.empty() || first_.innermost != nullptr)
      remove(records_.empty() ? first_ : *records_.back().subject);
  }

  task& first() { return first_; }

  /// Guesses at the size of the first script's frame.
  [[gnu::always_inline]] void prefetch() const { prefetch_lines(first_.innermost, 256); }

  task_record& add() { return enlist(*new task_record, records_.end()); }

  task_record& record_of(task& own) {
    if (own.record != nullptr) return *own.record;
    auto* made = new task_record;
    made->subject = &own;
    return enlist(*made, records_.begin());
  }

  /// Frees a task, as far as no handle refers to it.
  static void remove(task& done) {
    done.unlink();
    done.destroy_frames();
    if (task_record* record = std::exchange(done.record, nullptr)) {
      record->subject = nullptr;
      record->unlink();
      intrusive_ptr_release(record);
    }
  }

  /// Calls `use(task)` for those that have not ended, in the order of starting.
  void for_each(this auto& self, auto&& use) {
    if (self.first_.innermost != nullptr && self.first_.record == nullptr) use(self.first_);
    for (const task_record& each : self.records_) use(*each.subject);
  }

 private:
  task_record& enlist(task_record& made, intrusive_list<task_record>::iterator before) {
    intrusive_ptr_add_ref(&made);
    records_.insert(before, made);
    made.process = this;
    return *(made.subject->record = &made);
  }

  task first_;
  intrusive_list<task_record> records_;
};

}  // namespace lookback::detail
