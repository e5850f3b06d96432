#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "lookback/detail/runtime/executor.hpp"
#include "lookback/detail/script/runnable_set.hpp"
#include "lookback/script/script_context.hpp"

// The look-back of scripts. A message only joins a mailbox, so it needs no place in any queue. And a
// process's next activation is of one of two kinds:
//
// - Independent: nothing pending can change it. It is runnable, on any rank and whatever GVT is.
// - Dependent: a message that has not arrived could come first. It has an entry in the pending set, which is
//   taken when it is safe, as any event is. As with wake-ups, an entry that is out of date is left to go
//   stale.

namespace lookback::detail {

/// Runs the scripts of one rank.
template <class Model>
class script_runner {
  using time = typename Model::time;
  using process = script_process<Model>;

 public:
  script_runner(executor<Model>& local, bool runs_ahead)
      : local_{&local}, runs_ahead_{runs_ahead}, context_{local.out(), *this} {}
  script_runner(const script_runner&) = delete;
  script_runner& operator=(const script_runner&) = delete;

  /// The destructors in a frame may still use their process and its context, but nothing that they make due
  /// is run, and nothing that they send leaves the rank.
  ~script_runner() {
    closing_ = true;
    const script_scheduler::scope running{&active().scheduler()};
    for (const auto step : {&script_scheduler::cancel_waits, &script_scheduler::free_tasks}) {
      for (process& own : processes_) {
        active().enter(own, long_ago<time>, 0);
        (active().scheduler().*step)();
      }
    }
  }

  void add(std::size_t type, std::size_t count) {
    first_of_type_[type] = std::exchange(count_, count_ + count);
  }

  /// Once all have been added, and before anything is sent to them.
  void prepare() {
    if (processes_.size() == count_) return;
    processes_ = large_vector<process>(count_);
    runnable_.resize(count_);
  }

  /// Calls a process's `start`, if it has one, and makes its script due at time 0.
  template <class Process>
  void start(process_slot<Model, Process>& fresh, process_id self, std::uint32_t slot) {
    process& own = processes_[index_of(Model::template process_index<Process>, slot)];
    own.self = self;
    own.next_id = mix(mix(mix(local_->seed()), ~std::uint64_t{2}), static_cast<std::uint64_t>(self)) >> 1;
    own.has_handlers = has_handlers<Process, Model>;
    const auto start = stand_in<Model>(time{}, self);
    visit(own, &start, [&] {
      active().begin_handler(start, start_seed(local_->seed(), self));
      if constexpr (starts<Process, Model>) fresh.state.start(context_);
      task& first = own.tasks.first();
      first.innermost = &start_script(fresh.state.run(context_));
      own.holds.push({0, time{}}, first);
      active().run_due();
    });
  }

  /// Handles an event of a process that also has scripts, and then runs those that it has woken.
  template <class Value, class Process>
  void handle(Process& state, const delivery& to, const event<Model>& next) {
    event_counts& counts = local_->counts();
    counts.digest += to.hash;
    ++counts.events_committed;
    visit(receiver_of(next), &next, [&] {
      active().begin_handler(next, to.seed);
      state.handle(payloads<Model>::template get<Value>(next), context_);
    });
    local_->out().values.release(next);
  }

  /// Takes a process's entry from the pending set.
  void take_turn(const event<Model>& entry) {
    if (is_stale(entry)) return local_->pending().count_garbage(-1);
    process& own = receiver_of(entry);
    own.queued = 0;
    visit(own, nullptr, [] {}, entry.key());
  }

  bool is_stale(const event<Model>& queued) {
    return queued.event_type == Model::wakeup_type && receiver_of(queued).queued != queued.serial;
  }

  /// Goes on with the pass over the runnable processes, for about `budget` steps. Returns the work done.
  std::size_t run_pass(std::size_t budget) {
    const std::uint64_t& steps = local_->counts().events_committed;
    const std::uint64_t before = steps;
    std::size_t visits = 0;
    for (; std::max<std::size_t>(visits, steps - before) < budget; ++visits) {
      const std::size_t next = runnable_.take();
      if (next == runnable_set<time>::none) {
        local_->routes().flush();  // or two ranks might each wait while the other works
        break;
      }
      prefetch();
      visit(processes_[next], nullptr, [] {});
    }
    return std::max<std::size_t>(visits, steps - before);
  }

  void set_cap(const key<time>& cap) {
    starting_ = false;
    runnable_.unpark_before(cap);
  }

  /// Entries of the pending set must wait from this time on, since a runnable process may send to them.
  time least_runnable() const { return runnable_.least_runnable(); }

  /// A lower bound on the activations that are not in the pending set.
  key<time> least_key() const {
    return runnable_.least() == forever<time> ? key<time>::none() : key<time>::before(runnable_.least());
  }

  std::size_t processes() const { return count_; }
  std::size_t messages() { return delivered_ - active().messages_taken(); }

  /// Takes a send from a script. One for a mailbox on this rank goes straight there.
  [[gnu::always_inline]] void send(const event<Model>& sent) {
    const std::uint32_t slot = local_->processes().ids(sent.process_type).where.slot(sent.receiver_index());
    if (slot != placement::elsewhere && mailbox_takes<Model>[sent.process_type][sent.event_type])
      return deliver(sent, slot);
    closing_ ? local_->out().values.release(sent) : local_->routes().route(sent);
  }

  /// Puts an event in a mailbox, which takes over its reference to its value.
  [[gnu::always_inline]] void deliver(const event<Model>& sent, std::uint32_t slot) {
    const std::size_t index = index_of(sent.process_type, slot);
    process& receiver = processes_[index];
    const bool changed =
        receiver.messages.add([&](mailbox_entry<Model>& made) __attribute__((always_inline)) {
          made.time = sent.time;
          made.order = sent.order;
          made.link = {sent.sender, sent.event_type};
          made.tie = sent.tie;
          if constexpr (Model::windowed) made.on_link = sent.order != sent.id;
          made.payload = sent.payload;
        });
    ++delivered_;
    if (changed && &receiver != active().process()) wake(receiver, index, sent.time);
  }

  /// Calls `use(id, wait)` for each script that is waiting, unless it is a daemon.
  void for_each_waiting(auto&& use) const {
    for (const process& own : processes_) {
      own.tasks.for_each([&](const task& each) {
        if (!each.daemon) use(own.self, *each.what);
      });
    }
  }

 private:
  /// A process runs on for so many steps while it is in the cache. More would only let messages pile up.
  static constexpr std::uint64_t steps_per_visit = 64;

  /// Fewer stay in the cache anyway.
  static constexpr std::size_t fewest_prefetched = 512;

  active_process<Model>& active() { return context_; }
  std::size_t index_of(std::size_t type, std::uint32_t slot) const {
    return (Model::process_types == 1 ? 0 : first_of_type_[type]) + slot;
  }
  std::size_t index_of(const process& own) const {
    return static_cast<std::size_t>(&own - processes_.data());
  }
  process& receiver_of(const event<Model>& queued) {
    return processes_[index_of(queued.process_type, queued.receiver_slot())];
  }
  const key<time>& cap() const { return local_->pending().current_limits().cap; }

  bool may_run_ahead(const process& own) const { return runs_ahead_ && !own.has_handlers; }
  bool is_independent(const process& own) { return may_run_ahead(own) && active().is_certain(own.messages); }

  /// What a process points to is fetched once the process itself has arrived.
  [[gnu::always_inline]] void prefetch() const {
    if (count_ < fewest_prefetched) return;
    if (const auto later = runnable_.upcoming(4); later != runnable_set<time>::none) {
      prefetch_lines(&processes_[later], sizeof(process));
      const process& soon = processes_[runnable_.upcoming(1)];
      soon.messages.prefetch();
      soon.tasks.prefetch();
    }
  }

  /// Calls `first()`, which handles `cause` if there is one. Then runs the process's activations for as long
  /// as they are independent, or no later than `turn`.
  [[gnu::always_inline]] void visit(process& own, const event<Model>* cause, auto&& first,
                                    const key<time>& turn = key<time>::before(long_ago<time>)) {
    const script_scheduler::scope running{&active().scheduler()};
    active().enter(own, may_run_ahead(own) ? cap().time : long_ago<time>, steps_per_visit);
    try {
      first();
      run_activations(own, cause != nullptr ? std::exchange(cause, nullptr)->key() : turn);
    } catch (...) {
      give_up(own, cause);
    }
    active().leave();
  }

  [[gnu::noinline]] void run_activations(process& own, const key<time>& turn) {
    do {
      active().run_ahead();
      active().record(local_->counts());
      local_->note_final(own.now.time);
    } while ((own.queued != 0 || !own.holds.empty() || own.messages.next() != nullptr) &&
             activate_or_schedule(own, turn));
  }

  /// Decides by keys, where times are not enough. Returns whether it has run the next activation.
  [[gnu::noinline]] bool activate_or_schedule(process& own, const key<time>& turn) {
    const activation<time> next = own.next();
    const bool now =
        next.at < cap() && (!(turn < next.at) || (is_independent(own) && active().steps_left() > 0));
    now ? active().activate(next) : schedule(own, next.at);
    return now;
  }

  /// A message of the given time has changed a process's next activation.
  [[gnu::noinline]] void wake(process& own, std::size_t index, time at) {
    own.queued == 0 && is_independent(own) ? runnable_.insert(index, at) : schedule(own, own.next().at);
  }

  [[gnu::cold, gnu::noinline]] void give_up(process& own, const event<Model>* cause) {
    active().scheduler().abandon();
    active().record(local_->counts());
    if (cause != nullptr && cause->tie == tiebreak::first()) return local_->fail_in_start(own.self);
    const event<Model> step = entry_for(own, own.now);
    local_->hold_failure(own.now, own.self, cause != nullptr ? cause : &step);
  }

  void schedule(process& own, const key<time>& at) {
    if (own.queued != 0) {
      own.queued = 0;
      local_->pending().count_garbage(1);
    }
    if (at.time == forever<time>) return;
    if (!is_independent(own)) return enqueue(own, at);
    if (at < cap() || starting_) return runnable_.insert(index_of(own), at.time);
    // That set knows only times, so what the cap stops within an instant needs the pending set.
    key<time>::before(at.time) < cap() ? enqueue(own, at) : runnable_.park(index_of(own), at.time);
  }

  [[gnu::noinline]] void enqueue(process& own, const key<time>& at) {
    event<Model> entry = entry_for(own, at);
    entry.serial = own.queued = ++entries_;
    local_->pending().requeue(entry);
  }

  event<Model> entry_for(const process& own, const key<time>& at) const {
    const address found = local_->out().rules.addresses.find(own.self);
    event<Model> entry = stand_in<Model>(at.time, own.self);
    entry.tie = at.tie;
    entry.order = entry.id = at.order;
    entry.receiver = static_cast<std::uint32_t>(index_of(own) - index_of(found.type, 0));
    entry.process_type = found.type;
    entry.event_type = Model::wakeup_type;
    entry.status = event_status::ordinary;
    if constexpr (Model::windowed) entry.lookback = at.time;
    return entry;
  }

  executor<Model>* local_;
  bool runs_ahead_;
  bool starting_ = true;  // there is no cap yet
  bool closing_ = false;
  script_context<Model> context_;
  large_vector<process> processes_;  // by type and slot
  std::array<std::size_t, Model::process_types> first_of_type_{};
  std::size_t count_ = 0;
  runnable_set<time> runnable_;
  std::uint64_t delivered_ = 0;
  std::uint64_t entries_ = 0;
};

}  // namespace lookback::detail
