#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <set>
#include <tuple>
#include <variant>
#include <vector>

#include "support/random_scripts.hpp"

namespace test::random_scripts {

/// The meaning of a model with scripts, by the manual. It has no coroutines and no look-back: it always takes
/// the least key of all, and finds that by looking at everything. Of the library it takes ids and random
/// numbers.
class oracle {
 public:
  explicit oracle(const shape& model) : model_{model}, processes_(model.all()) {
    for (std::uint32_t index = 0; index < model.all(); ++index) {
      own_ = &processes_[index];
      own_->brain.model = &model_;
      own_->self = process_id{index};
      own_->next_id = mix(mix(mix(model.seed), ~word{2}), index) >> 1;
      if (index < model.scripted()) own_->holds.push_back(&add_task().root);
    }
  }

  outcome run_until(ticks end) {
    for (;;) {
      std::pair<key, process*> least{events_.empty() ? never : events_.begin()->first, nullptr};
      for (process& each : processes_) least = std::min(least, {next_of(each).first, &each});
      if (std::get<0>(least.first) >= end) break;
      least.second != nullptr ? activate(*least.second) : handle_event();
      while (!urgent_.empty() || !due_.empty()) pop(urgent_.empty() ? due_ : urgent_);
    }
    found_.states = 0;
    for (const process& each : processes_)
      found_.states += mix(each.brain.hash, static_cast<word>(each.self));
    return found_;
  }

  /// How often each kind of wait has ended by itself, and how often scripts were interrupted and pre-empted.
  std::map<kind, word> ended;
  word interrupts = 0, preemptions = 0;

  // The context.

  ticks now() const { return std::get<0>(own_->now); }
  std::uint32_t depth() const { return std::get<1>(own_->now); }
  process_id self() const { return own_->self; }
  process_id sender() const { return sender_; }
  lookback::random_stream& random() { return random_; }
  void emit(word record) { found_.output = mix(found_.output, record); }

  template <class Event>
  void send(process_id to, ticks delay, const Event& value, lookback::priority order) {
    const ticks at = now() + delay;
    const word id = next_send_++;
    const word salt = mix(mix(model_.seed), ~word{1});
    const key place{at, delay == 0 ? depth() + 1 : 0, static_cast<int>(order),
                    has_window_ ? id : fold(seed_of(salt, at, self())) / 2 + own_->sends++};
    auto& mailbox = processes_[static_cast<std::size_t>(to)].mailbox;
    if constexpr (std::same_as<Event, ping>) {
      mailbox.push_back({place, self(), false, !has_window_, value.value});
    } else if constexpr (std::same_as<Event, text>) {
      mailbox.push_back({place, self(), true, !has_window_, std::stoull(value.value)});
    } else {
      events_.emplace(place, event{id, self(), to, value});
    }
  }

 private:
  using key = std::tuple<ticks, std::uint32_t, int, word>;
  static constexpr int first = -2048;
  static constexpr key never{lookback::forever<ticks>, 0, 0, 0};

  struct task;

  struct wait {
    next_wait what{kind::hold};  // `count` stands for a group
    task* of = nullptr;
    wait* group = nullptr;
    std::list<wait> parts{};
    std::size_t needed = 0, parts_ended = 0, parts_due = 0;
    ticks ends = 0;
    bool ended = false, committed = false;
    word result = 0;
    process_id from{};
  };

  struct unit {
    task* holder;
    int order;
    const wait* request;  // null once the script has the guard
  };

  struct task {
    wait root;
    next_wait chosen{kind::count};
    bool begun = false, done = false, interrupted = false;
    int interrupts = 0;
    std::deque<wait*> joiners{};
  };

  struct message {
    key at;
    process_id sender;
    bool is_text, on_link;
    word value;
  };

  struct event {
    word id;
    process_id from, to;
    std::variant<poke, bounce> value;
  };

  using line = std::deque<wait*>;

  struct process {
    mind brain{};
    process_id self{};
    key now{-1, 0, 0, 0};
    word next_id = 0, sends = 0;
    std::list<task> tasks;
    task* latest = nullptr;
    int alive = 0, level = 0;
    std::vector<message> mailbox;
    line holds, receives, notified, units, getters, putters, drawers, fillers;
    std::vector<unit> holders;
    std::deque<word> items;
  };

  using turn = std::variant<wait*, line*>;

  static word seed_of(word id, ticks time, process_id of) {
    return id + static_cast<word>(of) * 0xaf251af3b0f025b5 + static_cast<word>(time) * 0xd1342543de82ef95;
  }

  static word fold(word seed) {
    const __uint128_t product = __uint128_t{seed} * (seed ^ 0xe7037ed1a0b428db);
    return static_cast<word>(product >> 64) ^ static_cast<word>(product);
  }

  static bool is_named(kind is) { return is == kind::named_ping || is == kind::named_text; }

  /// The key of a process's next activation, and the receive with its message if it is one.
  static std::pair<key, std::pair<wait*, message*>> next_of(process& own) {
    key hold = never;
    for (const wait* each : own.holds)
      hold = std::min(hold, {each->ends, each->ends == std::get<0>(own.now) ? std::get<1>(own.now) + 1 : 0,
                             first, own.next_id});
    std::pair<key, bool> best{hold, false};
    std::pair<wait*, message*> match{};
    for (wait* receive : own.receives) {
      const kind is = receive->what.is;
      bool oldest = true;
      for (message& each : own.mailbox) {
        if (each.is_text != (is == kind::named_text || is == kind::any_text)) continue;
        if (is_named(is) &&
            (each.sender != receive->what.sender || (each.on_link && !std::exchange(oldest, false))))
          continue;
        if (std::pair{each.at, !is_named(is)} >= best) continue;
        best = {each.at, !is_named(is)};
        match = {receive, &each};
      }
    }
    return {std::max(best.first, own.now), match};
  }

  void activate(process& own) {
    const auto [at, match] = next_of(*(own_ = &own));
    own.now = at;
    if (const auto [receive, taken] = match; receive != nullptr) {
      receive->result = taken->value;
      receive->from = taken->sender;
      own.mailbox.erase(own.mailbox.begin() + (taken - own.mailbox.data()));
      std::erase(own.receives, receive);
      return finish(*receive, true);
    }
    ending_.clear();
    std::ranges::copy_if(own.holds, std::back_inserter(ending_),
                         [&](const wait* each) { return each->ends == now(); });
    while (!ending_.empty()) {
      wait& next = *ending_.front();
      withdraw(next);
      mark_ended(next);
      urgent_.emplace_back(&next);
      while (!urgent_.empty()) pop(urgent_);
    }
  }

  void begin_event(word seed, word hash, process_id from) {
    found_.digest += hash;
    ++found_.events;
    random_ = lookback::random_stream{seed};
    next_send_ = hash >> 1;
    sender_ = from;
    has_window_ = false;
  }

  void handle_event() {
    const auto next = events_.extract(events_.begin());
    const auto& [id, from, to, value] = next.mapped();
    own_ = &processes_[static_cast<std::size_t>(to)];
    own_->now = next.key();
    begin_event(seed_of(id, now(), to), mix(seed_of(id, now(), to)), from);
    if (const poke* got = std::get_if<poke>(&value)) {
      own_->brain.learn(*this, got->value);
      return perform(static_cast<deed>(got->value % 6), nullptr);
    }
    relay state{own_->brain};
    has_window_ = std::get<bounce>(value).has_window;
    state.handle(std::get<bounce>(value), *this);
    own_->brain = state.own;
  }

  void pop(std::deque<turn>& from) {
    const turn next = from.front();
    from.pop_front();
    if (line* const* waiting = std::get_if<line*>(&next)) return serve(**waiting);
    wait& own = *std::get<wait*>(next);
    if (own.group == nullptr) return step(*own.of);
    if (++own.group->parts_due == own.group->needed) due_.emplace_back(own.group);
  }

  task& add_task() {
    task& made = own_->tasks.emplace_back();
    ++own_->alive;
    return *(made.root.of = &made);
  }

  // Waits.

  line& line_of(const wait& own) {
    switch (own.what.is) {
      case kind::hold: return own_->holds;
      case kind::notified: return own_->notified;
      case kind::acquire:
      case kind::preempt: return own_->units;
      case kind::get: return own_->getters;
      case kind::put: return own_->putters;
      case kind::draw: return own_->drawers;
      case kind::fill: return own_->fillers;
      default: return own_->receives;
    }
  }

  void begin(wait& own, const next_wait& what) {
    own.what = what;
    const auto group = [&](bool any, std::initializer_list<kind> kinds) {
      own.what.is = kind::count;
      own.needed = any ? 1 : kinds.size();
      for (const kind is : kinds) {
        const bool timeout = what.patience && !own.parts.empty();
        if (!own.ended)
          begin(own.parts.emplace_back(wait{.of = own.of, .group = &own}),
                {is, timeout ? *what.patience : what.span, what.sender, what.amount});
      }
    };
    if (what.patience) return group(true, {what.is, kind::hold});
    if (what.is == kind::first_of_three) return group(true, {kind::named_ping, kind::get, kind::hold});
    if (what.is == kind::hold_and_ping) return group(false, {kind::hold, kind::named_ping});
    if (what.is == kind::unit_and_ping) return group(false, {kind::acquire, kind::any_ping});
    if (what.is == kind::hold_and_join) return group(false, {kind::hold, kind::join});
    if (what.is == kind::work || what.is == kind::nested_hold) own.what.is = kind::hold;
    if (what.is == kind::join) return joinable() ? own_->latest->joiners.push_back(&own) : finish(own, false);
    own.ends = now() + what.span;
    if (own.what.is == kind::hold && what.span == 0 && own.group == nullptr) return finish(own, false);
    line& waiting = line_of(own);
    const auto worse = [&](const wait* other) {
      return &waiting == &own_->units && other->what.amount > what.amount;
    };
    waiting.insert(std::ranges::find_if(waiting, worse), &own);
    if (&waiting != &own_->holds && &waiting != &own_->receives && &waiting != &own_->notified)
      serve(waiting);
  }

  bool joinable() const { return own_->latest != nullptr && !own_->latest->done; }

  void withdraw(wait& own) {
    for (wait& part : own.parts) part.ended ? void(std::erase(due_, turn{&part})) : withdraw(part);
    for (task& each : own_->tasks) std::erase(each.joiners, &own);
    std::erase(ending_, &own);
    line& waiting = line_of(own);
    if (std::erase(waiting, &own) > 0 && &waiting != &own_->holds && &waiting != &own_->receives)
      serve_soon(waiting);
  }

  void mark_ended(wait& own) {
    own.ended = true;
    if (own.group == nullptr || ++own.group->parts_ended < own.group->needed) return;
    for (wait& part : own.group->parts) {
      if (!part.ended) withdraw(part);
    }
    mark_ended(*own.group);
  }

  void finish(wait& own, bool has_taken) {
    for (wait* each = &own; has_taken && each != nullptr; each = each->group) each->committed = true;
    mark_ended(own);
    due_.emplace_back(&own);
  }

  void serve_soon(line& waiting) {
    if (!waiting.empty() && std::ranges::count(due_, turn{&waiting}) == 0) due_.emplace_back(&waiting);
  }

  void serve(line& waiting) {
    while (!waiting.empty() && attempt(*waiting.front())) grant_first(waiting);
  }

  void grant_first(line& waiting) {
    wait& next = *waiting.front();
    waiting.pop_front();
    finish(next, true);
  }

  bool attempt(wait& own) {
    process& at = *own_;
    const auto [is, span, sender, amount, patience] = own.what;
    if (is == kind::acquire || is == kind::preempt) {
      if (std::ssize(at.holders) == resource_capacity) {
        const auto victim =
            std::ranges::max_element(at.holders.rbegin(), at.holders.rend(), {}, &unit::order);
        if (is == kind::acquire || victim->order <= amount || victim->holder == own.of) return false;
        task& holder = *victim->holder;
        at.holders.erase(victim.base() - 1);
        ++preemptions;
        interrupt(holder);
      }
      at.holders.push_back({own.of, amount, &own});
    } else if (is == kind::get && !at.items.empty()) {
      own.result = at.items.front();
      at.items.pop_front();
      serve_soon(at.putters);
    } else if (is == kind::put && std::ssize(at.items) < store_capacity) {
      at.items.push_back(static_cast<word>(amount));
      serve_soon(at.getters);
    } else if ((is == kind::draw && amount <= at.level) ||
               (is == kind::fill && at.level + amount <= level_capacity)) {
      at.level += is == kind::fill ? amount : -amount;
      serve_soon(is == kind::fill ? at.drawers : at.fillers);
    } else {
      return false;
    }
    return true;
  }

  void interrupt(task& victim) {
    ++victim.interrupts;
    if (victim.root.ended || victim.root.committed) return;
    withdraw(victim.root);
    make_urgent(victim, true);
  }

  void make_urgent(task& own, bool by_interrupt) {
    own.interrupted = by_interrupt;
    own.root.ended = true;
    urgent_.emplace_back(&own.root);
  }

  // Scripts. Each keeps the guard of its last unit only.

  void release(const task& own) {
    if (std::erase_if(own_->holders,
                      [&](const unit& each) { return each.holder == &own && each.request == nullptr; }) > 0)
      serve_soon(own_->units);
  }

  void perform(deed chosen, task* by) {
    process& at = *own_;
    if (chosen == deed::spawn && at.alive < model_.most_scripts)
      make_urgent(*(at.latest = &add_task()), false);
    if (chosen == deed::interrupt && joinable()) interrupt(*at.latest);
    while ((chosen == deed::notify_all || chosen == deed::notify_one) && !at.notified.empty()) {
      grant_first(at.notified);
      if (chosen == deed::notify_one) break;
    }
    if (wait putting{{kind::put, 0, {}, 9}}; chosen == deed::try_put && at.putters.empty()) attempt(putting);
    if (chosen == deed::release) release(*by);
  }

  /// The sum of what the parts of a wait have been given.
  word collect(const wait& own) {
    if (own.what.is >= kind::named_ping && own.what.is <= kind::any_text) sender_ = own.from;
    if (own.what.is == kind::acquire || own.what.is == kind::preempt) {
      release(*own.of);
      for (unit& each : own_->holders) each.request = each.request == &own ? nullptr : each.request;
    }
    word sum = own.result;
    for (const wait& part : own.parts) sum += part.ended ? collect(part) : 0;
    return sum;
  }

  word result_of(task& own) {
    if (own.interrupted) {
      --own.interrupts;
      ++interrupts;
      return own.chosen.is == kind::work ? static_cast<word>(own.root.ends - now()) : interrupted;
    }
    if (own.chosen.patience && !own.root.parts.front().ended) return timed_out;
    ++ended[own.chosen.is];
    return collect(own.root);
  }

  void step(task& own) {
    const word seed = own_->next_id++ * 0xaf251af3b0f025b5;
    begin_event(seed, fold(seed ^ static_cast<word>(now())), self());
    if (std::exchange(own.begun, true)) own_->brain.learn(*this, result_of(own));
    for (;; own_->brain.learn(*this, 0)) {
      const deed chosen = own_->brain.act(*this);
      if (chosen == deed::end && &own != &own_->tasks.front()) break;
      perform(chosen, &own);
      own.chosen = own_->brain.choose(*this);
      if (own.chosen.is == kind::join && !own.chosen.patience && !joinable()) continue;
      own.root = {.of = &own, .ends = now() + own.chosen.span};
      return own.interrupts > 0 ? make_urgent(own, true)
                                : (own.interrupted = false, begin(own.root, own.chosen));
    }
    release(own);
    own.done = true;
    --own_->alive;
    while (!own.joiners.empty()) {
      wait& next = *own.joiners.front();
      own.joiners.pop_front();
      finish(next, false);
    }
  }

  shape model_;
  std::vector<process> processes_;
  std::map<key, event> events_;
  outcome found_;

  process* own_ = nullptr;
  std::deque<turn> urgent_, due_;
  line ending_;  // the holds that end in this activation
  lookback::random_stream random_{0};
  word next_send_ = 0;
  process_id sender_{};
  bool has_window_ = false;
};

}  // namespace test::random_scripts
