#pragma once

#include <cstdint>
#include <exception>
#include <iterator>
#include <string>
#include <utility>

#include "lookback/detail/script/task.hpp"
#include "lookback/detail/support/fail.hpp"

namespace lookback::detail {

/// Something that hands out what scripts wait for, once its turn has come in the list of what is due.
class due_service : public waiter {
 public:
  virtual void serve() = 0;

 protected:
  due_service() { is = role::line; }
  due_service(const due_service&) = default;
  due_service& operator=(const due_service&) = default;
  ~due_service() = default;
};

/// Orders the scripts of the process that is active. It knows neither the model nor the time, and nothing is
/// due between activations, so a rank needs only one.
///
/// What is due runs in the order of becoming so, except that new and interrupted scripts go first. Each step
/// from a cause to its effect takes one turn in that list. This gives ties the order that they have in SimPy.
class script_scheduler {
 public:
  /// While one of these lives, the scheduler is this thread's `current` one.
  class [[nodiscard]] scope {
   public:
    explicit scope(script_scheduler* inner) : outer_{std::exchange(current, inner)} {}
    scope(const scope&) = delete;
    scope& operator=(const scope&) = delete;
    ~scope() { current = outer_; }

   private:
    script_scheduler* outer_;
  };

  /// Null unless a process with scripts is active.
  static inline thread_local script_scheduler* current = nullptr;

  /// The current scheduler, for a call on something that belongs to the first process that uses it.
  static script_scheduler& for_owner(const void*& owner, const char* thing) {
    if (current == nullptr) fail(thing, " can be used only within a process that has scripts");
    if (owner != current->tasks_ && std::exchange(owner, current->tasks_) != nullptr)
      fail(thing, " is used by two processes: it belongs to one, and the others must send messages");
    return *current;
  }

  void activate(task_set& tasks) { tasks_ = &tasks; }
  bool is_active(const void* process) const { return process == tasks_; }

  /// Drops all that is due, after an exception.
  void abandon() {
    urgent_.clear();
    due_.clear();
    running_ = nullptr;
  }

  // When a simulation ends, each of these is called for all of its processes in turn.

  void cancel_waits() {
    tasks_->for_each([](task& each) {
      if (!std::exchange(each.ended, true) && each.what != nullptr) each.what->cancel(each);
    });
    abandon();
  }

  void free_tasks() {
    tasks_->clear();
    abandon();
  }

  // Ending waits. The waiter must have left the place where it was served.

  void end_wait(waiter& own) {
    mark_ended(own);
    make_due(own);
  }

  /// As `end_wait`, for one that has been given something.
  void grant(waiter& own) {
    for (waiter* each = &own; each != nullptr; each = each->group) each->committed = true;
    end_wait(own);
  }

  void make_due(waiter& own) {
    note_due();
    due_.push_back(own);
  }

  /// As `end_wait`, for a wait whose turn is now. Returns the task to resume, or null.
  [[gnu::always_inline]] task* end_wait_now(waiter& own) {
    own.ended = true;
    if (own.group == nullptr) return &static_cast<task&>(own);
    mark_ended(own);
    return take_turn(own);
  }

  // Each returns the task to resume next, or null.

  task* next_urgent() { return urgent_.empty() ? nullptr : take_turn(pop(urgent_)); }

  task* next_due() {
    task* next = nullptr;
    for (; next == nullptr && !all_done(); any_due_ = !all_done())
      next = take_turn(pop(urgent_.empty() ? due_ : urgent_));
    if (next == nullptr) any_due_ = false;
    return next;
  }

  /// Runs a task until it waits or ends, and throws what it lets escape. As long as nothing else is due, it
  /// may take `more_steps` without coming back here.
  [[gnu::always_inline]] void resume(task& next, std::int64_t more_steps) {
    running_ = &next;
    unchecked_steps_ = more_steps > 0 && !any_due_ && !has_interrupts(next) ? more_steps : 0;
    // Calls and returns come back here, since a chain of resumptions could overflow the stack.
    do {
      next.innermost->frame.resume();
    } while (std::exchange(switched_, false));
    running_ = nullptr;
    if (next.innermost->frame.done()) finish(next);
  }

  /// Whether the running script's next step is the process's next, as far as the scheduler knows.
  bool may_step_at_once() { return --unchecked_steps_ >= 0; }

  /// False only if nothing is due.
  bool any_due() const { return any_due_; }

  task& running() const {
    if (running_ == nullptr) fail("this call must be made by a script, not by a handler");
    return *running_;
  }

  task_record& running_record() { return tasks_->record_of(running()); }

  task_record& spawn(call_link& script) {
    task_record& made = tasks_->add();
    made.spawned.innermost = &script;
    make_urgent(made.spawned);
    return made;
  }

  /// Cancels the task's wait. If that has already been served, the interrupt meets its next one.
  void interrupt(task_record& victim, std::string cause) {
    auto& causes = victim.interrupts;
    causes.insert_after(std::next(causes.before_begin(), std::ranges::distance(causes)), std::move(cause));
    unchecked_steps_ = 0;
    task& own = *victim.subject;
    if (own.ended || own.committed) return;
    own.what->cancel(own);
    own.what = nullptr;
    make_urgent(own);
  }

  // What the running script's `co_await` calls.

  template <waitable Wait>
  [[gnu::always_inline]] void suspend(Wait& what) {
    if (!has_interrupts(*running_)) return begin_wait(what, *running_);
    running_->what = nullptr;
    make_urgent(*running_);
  }

  /// After `suspend`: whether an interrupt has ended the wait.
  bool interrupted() const { return running_->what == nullptr; }

  std::string take_interrupt() {
    auto& causes = running_->record->interrupts;
    std::string cause = std::move(causes.front());
    causes.pop_front();
    return cause;
  }

  void call(call_link& script) {
    script.caller = std::exchange(running_->innermost, &script);
    switched_ = true;
  }

  void return_from(const call_link& script) {
    if (script.caller == nullptr) return;
    running_->innermost = script.caller;
    switched_ = true;
  }

  void keep_exception() { thrown_ = std::current_exception(); }

  void rethrow_if_any() {
    if (thrown_) std::rethrow_exception(std::exchange(thrown_, nullptr));
  }

 private:
  static bool has_interrupts(const task& own) {
    return own.record != nullptr && !own.record->interrupts.empty();
  }
  static wait_group& group_of(const waiter& part) { return static_cast<wait_group&>(*part.group->what); }

  static waiter& pop(intrusive_list<waiter>& from) {
    waiter& first = from.front();
    from.pop_front();
    return first;
  }

  static void mark_ended(waiter& own) {
    waiter* each = &own;
    for (each->ended = true; each->group != nullptr && group_of(*each).count_ended(); each->ended = true)
      each = each->group;
  }

  bool all_done() const { return urgent_.empty() && due_.empty(); }

  void note_due() {
    any_due_ = true;
    unchecked_steps_ = 0;
  }

  void make_urgent(task& own) {
    note_due();
    own.ended = true;
    urgent_.push_back(own);
  }

  task* take_turn(waiter& own) {
    if (own.is == waiter::role::task) return &static_cast<task&>(own);
    if (own.is == waiter::role::line) {
      static_cast<due_service&>(own).serve();
    } else if (group_of(own).count_due()) {
      make_due(*own.group);
    }
    return nullptr;
  }

  [[gnu::noinline]] void finish(task& done) {
    rethrow_if_any();
    done.destroy_frames();  // which may release what its parameters hold
    while (done.record != nullptr && !done.record->joiners.empty()) end_wait(pop(done.record->joiners));
    task_set::remove(done);
  }

  intrusive_list<waiter> urgent_;
  intrusive_list<waiter> due_;
  task_set* tasks_ = nullptr;
  task* running_ = nullptr;
  std::int64_t unchecked_steps_ = 0;
  bool any_due_ = false;
  bool switched_ = false;
  std::exception_ptr thrown_;
};

}  // namespace lookback::detail
