#pragma once

#include <algorithm>
#include <cstdint>

#include "lookback/detail/containers/pool.hpp"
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

  explicit active_process(effects<Model>& out)
      : context<Model>{out, step_, {}, 0, {}, no_sends_}, out_{&out} {}

  script_scheduler& scheduler() { return scheduler_; }
  script_process<Model>* process() const { return process_; }
  pool<message<Model>>& messages() { return messages_; }

  /// Begins a visit. Waits that end before `limit` may end on the spot, for about `steps` steps.
  void enter(script_process<Model>& visited, time limit, std::uint64_t steps) {
    process_ = &visited;
    limit_ = limit;
    last_id_ = (next_id_ = visited.next_id) + steps;
    move_to(visited.now);
    this->attach(visited.self, *visited.sends);
    scheduler_.activate(visited.tasks);
  }

  bool has_steps_left() const { return next_id_ < last_id_; }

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

  void activate(const activation<time>& next) {
    move_to(next.at);
    checked_depth(next.at.tie.depth());
    process_->started = true;
    next.by_message ? take_message() : end_holds();
    run_due();
  }

  void run_due() {
    for (std::uint64_t left = most_steps_at_once; task* next = scheduler_.next_due(); resume(*next)) {
      if (left-- == 0) {
        fail("scripts have taken ", most_steps_at_once,
             " steps while no time has passed: they are probably in an endless loop; give it a hold");
      }
    }
  }

  // For holds.

  [[gnu::always_inline]] bool hold_at_once(time end) {
    if (!(scheduler_.alone() && end < free_until_ && end > step_.time && has_steps_left())) return false;
    move_to({end, tiebreak::first(), next_id_});
    begin_step();
    return true;
  }

  void begin_hold(waiter& own, time end) {
    if (end == step_.time && own.group == nullptr) return scheduler_.end_wait(own);
    process_->holds.push({end, ++holds_begun_}, own);
  }

  // For receives.

  [[gnu::always_inline]] message<Model>* receive_at_once(const message_filter& filter) {
    if (!(scheduler_.alone() && filter.source == message_filter::from::ordered_sender && has_steps_left()))
      return nullptr;
    message<Model>* const found = process_->messages.find_named(filter);
    if (found == nullptr || std::max(found->time, step_.time) >= free_until_) return nullptr;
    process_->messages.remove(*found);
    move_to_if_later(*found);
    begin_step();
    return found;
  }

  /// The value of a message that has been taken, which is then freed.
  template <class Value>
  [[gnu::always_inline]] Value open(message<Model>& taken) {
    step_.sender = taken.sender;
    messages_.give_back(&taken);
    return out_->values.template extract<Value>(taken);
  }

 private:
  /// About a second's work, and far more than one process has scripts.
  static constexpr std::uint64_t most_steps_at_once = 100'000'000;

  void move_to(const key<time>& at) {
    step_.time = at.time;
    step_.tie = at.tie;
    step_.order = at.order;
  }

  /// Which of the two is later cannot be predicted, so unless they tie this takes no branch.
  [[gnu::always_inline]] void move_to_if_later(const message<Model>& taken) {
    if (taken.time == step_.time) [[unlikely]] {
      return move_to(std::max(taken.key(), step_.key()));
    }
    const std::uint64_t later = -std::uint64_t{taken.time > step_.time};
    const auto word = step_.tie.word() ^ ((step_.tie.word() ^ taken.tie.word()) & later);
    step_.tie = std::bit_cast<tiebreak>(static_cast<std::uint32_t>(word));
    step_.order ^= (step_.order ^ taken.order) & later;
    step_.time = std::max(step_.time, taken.time);
  }

  [[gnu::always_inline]] void begin_step() {
    const std::uint64_t seed = event_seed(next_id_++, step_.time, this->self());
    const std::uint64_t hash = mix(seed);
    digest_ += hash;
    step_.sender = this->self();
    this->begin_event(seed, hash);
  }

  void resume(task& next) {
    const auto& holds = process_->holds;
    free_until_ = holds.empty() ? limit_ : std::min(limit_, holds.top().order.time);
    begin_step();
    scheduler_.resume(next, !process_->messages.awaited());
  }

  void take_message() {
    const auto [receiver, found] = process_->messages.next();
    process_->messages.remove_receiver(*receiver);
    process_->messages.remove(*found);
    message_wait<Model>::of(*receiver).taken = found;
    if (receiver->group != nullptr) return scheduler_.grant(*receiver);
    resume(*scheduler_.end_wait_now(*receiver));
  }

  /// Ends them one by one, since each script may still interrupt the next.
  void end_holds() {
    auto& holds = process_->holds;
    const hold_end<time> last{step_.time, holds_begun_};
    do {
      waiter& first = *holds.top().node;
      holds.erase(first);
      for (task* next = scheduler_.end_wait_now(first); next != nullptr; next = scheduler_.next_urgent())
        resume(*next);
    } while (!holds.empty() && !(last < holds.top().order) && step_.time == last.time);
  }

  event<Model> step_{};  // the present one, as the context reads it
  effects<Model>* out_;
  script_process<Model>* process_ = nullptr;
  script_scheduler scheduler_;
  pool<message<Model>> messages_;
  time limit_{};
  time free_until_{};  // the limit, or the end of another script's hold
  std::uint64_t next_id_ = 0;
  std::uint64_t last_id_ = 0;
  std::uint64_t digest_ = 0;
  std::uint64_t holds_begun_ = 0;
  std::uint64_t no_sends_ = 0;  // for the context, until the first visit
};

}  // namespace lookback::detail
