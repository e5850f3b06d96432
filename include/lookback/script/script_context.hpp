#pragma once

#include <concepts>
#include <functional>
#include <utility>

#include "lookback/detail/event/dispatch.hpp"
#include "lookback/detail/script/process_waits.hpp"
#include "lookback/script/groups.hpp"
#include "lookback/script/script.hpp"
#include "lookback/script/script_handle.hpp"

namespace lookback {

/// The view of the simulation that scripts have, and the handlers of a process with scripts. It stays valid
/// for as long as they live, and always describes the present step.
template <class Model>
class script_context : private detail::active_process<Model> {
  using base = detail::active_process<Model>;

 public:
  using time = typename Model::time;

  // As for any handler. After a receive, `sender()` is the message's.
  using base::depth;
  using base::emit;
  using base::key;
  using base::now;
  using base::processes;
  using base::random;
  using base::self;
  using base::sender;

  /// Sends an event that happens `delay` after `now()`. The delay may be zero.
  template <class Event>
  [[gnu::always_inline]] void send(process_id to, auto delay, Event&& event, priority order = {}) {
    post(to, this->time_after(delay, "delay"), std::forward<Event>(event), order);
  }

  /// Sends an event that happens at the time `when`, which may be `now()`.
  template <class Event>
  [[gnu::always_inline]] void send_at(process_id to, auto when, Event&& event, priority order = {}) {
    post(to, this->time_of_send(when), std::forward<Event>(event), order);
  }

  /// Waits until `span` after `now()`.
  [[nodiscard, gnu::always_inline]] auto hold(auto span) {
    return detail::hold_wait<Model>{*this, end_after(span)};
  }

  /// As `hold`, but an interrupt throws nothing. Gives the time that was left then, or else `std::nullopt`.
  [[nodiscard, gnu::always_inline]] auto work(auto span) {
    return detail::work_wait<Model>{*this, end_after(span)};
  }

  /// Waits for the earliest message of a type, and gives it.
  template <class Message>
  [[nodiscard]] auto receive() {
    return receive_from<Message>(detail::link_id::anyone);
  }

  /// Waits for the next message of a type that one process has sent here, in the order of sending.
  template <class Message>
  [[nodiscard, gnu::always_inline]] auto receive(process_id from) {
    if (!this->addresses().contains(from))
      detail::fail("a script waits for a message from the unknown process ", from);
    return receive_from<Message>(from);
  }

  /// Gives a wait up after `patience`. Gives its result as a `std::optional`, or else whether it has ended.
  template <detail::waitable Wait>
  [[nodiscard]] auto within(auto patience, Wait what) {
    return detail::timed_wait<Wait, detail::hold_wait<Model>>{std::move(what), hold(patience)};
  }

  /// Starts another script in this process. It begins as soon as the caller waits or ends.
  script_handle spawn(script started) {
    return script_handle{this->scheduler().spawn(start_script(std::move(started)))};
  }

  /// The same for a function that returns a script, such as a lambda. It is kept alive, with its captures.
  script_handle spawn(std::function<script()> make) { return spawn(call(std::move(make))); }

  /// Says that the calling script may wait for ever, as a server does when its last customer has left.
  void daemon() { this->scheduler().running().daemon = true; }

 private:
  friend class detail::script_runner<Model>;

  script_context(detail::effects<Model>& out, detail::script_runner<Model>& runner)
      : base{out}, runner_{&runner} {}

  static script call(std::function<script()> make) { co_await make(); }

  [[gnu::always_inline]] time end_after(auto span) const {
    if constexpr (std::integral<time> && std::same_as<decltype(span), time>) {
      if (span == forever<time>) return span;
    }
    return this->time_after(span, "length of a hold");
  }

  template <class Event>
  [[gnu::always_inline]] void post(process_id to, time at, Event&& value, priority order) {
    detail::event<Model> sent;
    this->compose(to, at, std::forward<Event>(value), order, [&]() -> auto& { return sent; });
    runner_->send(sent);
  }

  template <class Message>
  [[gnu::always_inline]] auto receive_from(process_id from) {
    constexpr std::size_t type = Model::template event_index<Message>;
    static_assert(type < Model::event_types,
                  "lookback: a received type is not listed: add it to simulation<..., one_of<Events...>>");
    if (!detail::mailbox_takes<Model>[this->addresses().find(self()).type][type]) {
      detail::fail("a script waits for a ", detail::type_name<Message>(),
                   ", but those go to its process's handle(): remove one of the two");
    }
    return detail::receive_wait<Model, Message>{*this, {from, type}};
  }

  detail::script_runner<Model>* runner_;
};

}  // namespace lookback
