#pragma once

#include <algorithm>
#include <cstdint>

#include "lookback/detail/script/scheduler.hpp"
#include "lookback/detail/script/script_process.hpp"
#include "lookback/model/context.hpp"
#include "lookback/statistics.hpp"

namespace lookback::detail {

/// Takes one process at a time through its activations: it keeps the clock, ends holds and receives, and
/// resumes what is due. Each resumption is a *step*, which counts as an event and has its own random numbers.
///
/// If the running script is all that can act before its wait ends, the next activation is begun on the spot,
/// and the script is not even suspended.
template <class Model>
class active_process : public context<Model> {
 public:
  using time = typename Model::time;

  explicit active_process(effects<Model>& out) : context<Model>{out, &step_}, out_{&out} {}

  script_scheduler& scheduler() { return scheduler_; }
  script_process<Model>* process() const { return process_; }
  std::uint64_t messages_taken() const { return messages_taken_; }

  /// Begins a visit. Waits that end before `limit` may end on the spot, for about `steps` steps.
  void enter(script_process<Model>& visited, time limit, std::uint64_t steps) {
    process_ = &visited;
    limit_ = limit;
    last_id_ = (next_id_ = visited.next_id) + steps;
    move_to(visited.now);
    this->attach(visited.self, visited.sends);
    scheduler_.activate(visited.tasks);
  }

  std::int64_t steps_left() const { return static_cast<std::int64_t>(last_id_ - next_id_); }

  /// Brings the process's record up to date, and adds its steps to the counts.
  void record(event_counts& counts) {
    counts.events_committed += next_id_ - std::exchange(process_->next_id, next_id_);
    counts.digest += std::exchange(digest_, 0);
    process_->now = step_.key();
  }

  void leave() { process_ = nullptr; }

  /// Prepares the context for a handler.
  void begin_handler(const event<Model>& handled, std::uint64_t seed) {
    move_to(handled.key());
    step_.sender = handled.sender;
    this->begin_event(seed, mix(seed));
  }

  [[gnu::noinline]] void activate(const activation<time>& next) {
    move_to(next.at);
    checked_depth(next.at.tie.depth());
    process_->started = true;
    next.by_message ? take_message() : end_holds();
  }

  /// Runs what is due, and then the activations that are plainly independent and before the limit.
  [[gnu::always_inline]] void run_ahead() {
    auto& holds = process_->holds;
    mailbox<Model>& messages = process_->messages;
    for (run_due(); steps_left() > 0 && is_certain(messages); run_due()) {
      const time hold_ends = holds.empty() ? forever<time> : holds.top().order.time();
      if (hold_ends <= step_.time) return;
      const mailbox_entry<Model>* const found = messages.receivers() == 0 ? nullptr : messages.next();
      if (found != nullptr && found->time < hold_ends) {
        if (std::max(found->time, step_.time) >= limit_) return;
        move_to_if_later(*found);
        take_message();
      } else {
        if (hold_ends >= limit_) return;
        move_to({hold_ends, tiebreak::first(), next_id_});
        end_holds();
      }
    }
  }

  /// Whether no message that is yet to arrive can change what a process's receives take next (Kahn, 1974).
  bool is_certain(const mailbox<Model>& of) const {
    return of.receivers() == 0 ||
           (of.receivers() == 1 && of.next() != nullptr && sends_in_order(of.next_wanted()));
  }

  void run_due() {
    if (scheduler_.any_due()) run_all_due();
  }

  /// Whether all that a process sends comes in the order of sending.
  bool sends_in_order(link_id from) const {
    return from.named() &&
           !(Model::windowed && Model::has_windows[this->addresses().find(from.sender()).type]);
  }

  // For holds.

  [[gnu::always_inline]] bool hold_at_once(time end) {
    if (!(scheduler_.may_step_at_once() && end < limit_ && end > step_.time)) return false;
    move_to({end, tiebreak::first(), next_id_});
    begin_step();
    return true;
  }

  [[gnu::always_inline]] void begin_hold(waiter& own, time end) {
    if (end <= step_.time && own.group == nullptr) [[unlikely]] {
      return scheduler_.end_wait(own);
    }
    process_->holds.push({++holds_begun_, std::max(step_.time, end)}, own);
  }

  // For receives.

  [[gnu::always_inline]] bool receive_at_once(message_wait<Model>& receive, link_id wanted) {
    if (!(sends_in_order(wanted) && scheduler_.may_step_at_once())) return false;
    mailbox<Model>& messages = process_->messages;
    mailbox_entry<Model>* const found = messages.find_quickly(wanted);
    if (found == nullptr || found->time >= limit_) return false;
    receive.payload = found->payload;
    move_to_if_later(*found);
    messages.remove(found);
    begin_step();
    return true;
  }

  /// The value of the message that a receive has taken.
  template <class Value>
  [[gnu::always_inline]] Value open(const message_wait<Model>& receive) {
    step_.sender = receive.link.sender();
    ++messages_taken_;
    return out_->values.template extract<Value>(receive);
  }

 private:
  /// About a second's work, and far more than one process has scripts.
  static constexpr std::uint64_t most_steps_at_once = 100'000'000;

  /// An arbitrary odd number, which keeps the streams of successive steps apart.
  static constexpr std::uint64_t step_stride = 0xaf251af3b0f025b5;

  void move_to(const key<time>& at) {
    step_.time = at.time;
    step_.tie = at.tie;
    step_.order = at.order;
  }

  /// Which of the two is later cannot be predicted, so unless they tie this takes no branch.
  [[gnu::always_inline]] void move_to_if_later(const mailbox_entry<Model>& taken) {
    if (taken.time == step_.time) [[unlikely]] {
      return move_to(std::max(taken.key(), step_.key()));
    }
    const std::uint64_t later = -std::uint64_t{taken.time > step_.time};
    const auto word = step_.tie.word() ^ ((step_.tie.word() ^ taken.tie.word()) & later);
    step_.tie = std::bit_cast<tiebreak>(static_cast<std::uint32_t>(word));
    step_.order ^= (step_.order ^ taken.order) & later;
    step_.time = std::max(step_.time, taken.time);
  }

  /// The random numbers do not depend on the time, so a processor can draw them before it knows that.
  [[gnu::always_inline]] void begin_step() {
    const std::uint64_t seed = next_id_++ * step_stride;
    const std::uint64_t hash = quick_mix(seed ^ bits_of(step_.time));
    digest_ += hash;
    step_.sender = this->self();
    this->begin_event(seed, hash);
  }

  [[gnu::always_inline]] void resume(task& next) {
    begin_step();
    scheduler_.resume(next,
                      process_->holds.empty() && process_->messages.receivers() == 0 ? steps_left() : 0);
  }

  [[gnu::noinline]] void run_all_due() { run_each(&script_scheduler::next_due); }
  [[gnu::noinline]] void run_all_urgent() { run_each(&script_scheduler::next_urgent); }

  [[gnu::always_inline]] void run_each(task* (script_scheduler::*take)()) {
    for (std::uint64_t left = most_steps_at_once; task* next = (scheduler_.*take)(); resume(*next)) {
      if (left-- == 0) {
        fail("scripts have taken ", most_steps_at_once,
             " steps while no time has passed: they are probably in an endless loop; give it a hold");
      }
    }
  }

  [[gnu::always_inline]] void take_message() {
    waiter& receiver = process_->messages.serve_next();
    receiver.group == nullptr ? resume(*scheduler_.end_wait_now(receiver)) : scheduler_.grant(receiver);
  }

  /// Ends them one by one, since each script may still interrupt the next.
  [[gnu::always_inline]] void end_holds() {
    auto& holds = process_->holds;
    const hold_end<time> last{holds_begun_, step_.time};
    do {
      waiter& first = *holds.top().node;
      holds.pop();
      if (task* const next = scheduler_.end_wait_now(first)) {
        resume(*next);
        if (scheduler_.any_due()) run_all_urgent();
      }
    } while (bits_of(step_.time) == last.bits && !holds.empty() && !(last < holds.top().order));
  }

  event<Model> step_{};  // the present one, as the context reads it
  effects<Model>* out_;
  script_process<Model>* process_ = nullptr;
  script_scheduler scheduler_;
  time limit_{};
  std::uint64_t next_id_ = 0;
  std::uint64_t last_id_ = 0;
  std::uint64_t digest_ = 0;
  std::uint64_t messages_taken_ = 0;
  std::uint64_t holds_begun_ = 0;
};

}  // namespace lookback::detail
