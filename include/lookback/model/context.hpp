#pragma once

#include <array>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "lookback/detail/event/effects.hpp"
#include "lookback/detail/event/tie_order.hpp"
#include "lookback/detail/values/type_name.hpp"
#include "lookback/model/random.hpp"

namespace lookback {

namespace detail {

template <class Process, class Event, class Model>
concept handles =
    requires(Process& process, const Event& event, context<Model>& ctx) { process.handle(event, ctx); };

template <class Process, class Event, class Model>
concept accepts = handles<Process, Event, Model> || has_script<Process, Model>;

}  // namespace detail

/// A handler's view of the simulation. It is valid during that one call.
template <class Model>
class context {
 public:
  using time = typename Model::time;

  /// `event_seed` keys the random numbers and the ids of sends; `sends` is the count in the process's
  /// `tie_state`.
  context(detail::effects<Model>& effects, const detail::event<Model>& handled, process_id self,
          std::uint64_t event_seed, time lookback_time, std::uint64_t& sends)
      : effects_{&effects},
        handled_{&handled},
        sends_{&sends},
        random_{event_seed},
        next_id_{mix(event_seed) >> 1},  // the shift leaves room to count up
        self_{self} {
    if constexpr (Model::windowed) lookback_time_ = lookback_time;
  }
  context(const context&) = delete;
  context& operator=(const context&) = delete;

  /// The time of the event being handled.
  time now() const { return handled_->time; }

  /// `now()` less the event's window, or a wake-up's `as_of`.
  time lookback_time() const {
    if constexpr (Model::windowed) return lookback_time_;
    return now();
  }

  /// The event's place in the total order, for keeping entries sorted whatever order they come in.
  event_key<time> key() const { return handled_->key(); }

  /// How many zero-delay sends have led to this event.
  std::uint32_t depth() const { return handled_->tie.depth(); }

  process_id self() const { return self_; }

  /// The process that sent the event; `self()` in `start`, in `wake` and for an injected event.
  process_id sender() const { return handled_->sender; }

  /// The processes of one type. A model with a single type need not name it.
  template <class Process = void>
  const process_range& processes() const {
    constexpr bool only = std::is_void_v<Process> && Model::process_types == 1;
    constexpr std::size_t type = only ? 0 : Model::template process_index<Process>;
    static_assert(type < Model::process_types,
                  "lookback: write ctx.processes<P>() with one of the simulation's process types");
    return effects_->rules.addresses.of_type(type);
  }

  /// This event's own random numbers. They do not depend on what any other event has drawn.
  random_stream& random() { return random_; }

  /// Sends an event that happens `delay` after `now()`. The delay may be zero.
  template <class Event>
  [[gnu::always_inline]] void send(process_id to, auto delay, Event&& event, priority order = {}) {
    post(to, time_after(delay, "delay"), std::forward<Event>(event), order);
  }

  /// Sends an event that happens at the time `when`, which may be `now()`.
  template <class Event>
  [[gnu::always_inline]] void send_at(process_id to, auto when, Event&& event, priority order = {}) {
    post(to, time_of_send(when), std::forward<Event>(event), order);
  }

  /// Outputs a record. It reaches the simulation's sink once this event is final.
  template <class Record = typename Model::record>
  void emit(Record&& record) {
    static_assert(Model::emits,
                  "lookback: to emit, name the record type: simulation<Process, Event, Time, Record>");
    if constexpr (Model::emits) effects_->records.add(key(), self(), std::forward<Record>(record));
  }

 protected:
  // Scripts share one context, which these carry from process to process and from step to step.

  context(detail::effects<Model>& effects, detail::event<Model>* step) : effects_{&effects}, handled_{step} {}

  void attach(process_id self, std::uint64_t& sends) {
    self_ = self;
    sends_ = &sends;
  }

  void begin_event(std::uint64_t seed, std::uint64_t hash) {
    random_ = random_stream{seed};
    next_id_ = hash >> 1;
    if constexpr (Model::windowed) lookback_time_ = now();
  }

  const auto& addresses() const { return effects_->rules.addresses; }

  [[gnu::always_inline]] time time_after(auto delay, const char* role) const {
    const time span = detail::checked_time<time>(delay, role);
    if constexpr (std::integral<time>) {
      if (span >= forever<time> - now())
        detail::fail("the ", role, " ", span, " overflows the time type: use a wider type or a coarser unit");
    }
    return now() + span;
  }

  [[gnu::always_inline]] time time_of_send(auto when) const {
    const time at = detail::checked_time<time>(when, "time");
    if (at < now()) detail::fail("an event is sent to the past time ", at, ": send at now() or later");
    return at + time{};  // -0 becomes +0, since times are hashed
  }

  /// Checks a send, and writes it to the event that `place()` returns.
  template <class Event>
  [[gnu::always_inline]] void compose(process_id to, time at, Event&& value, priority order, auto&& place) {
    using type = std::remove_cvref_t<Event>;
    static_assert(
        Model::template event_index<type> < Model::event_types,
        "lookback: a sent event's type is not listed: add it to simulation<..., one_of<Events...>>");
    const detail::address receiver = address_of<type>(to, typename Model::processes{});
    if (at < detail::later_by(now(), effects_->rules.lookahead) && to != self()) [[unlikely]]
      require_lookahead(effects_->rules, self(), to, at, now());
    const detail::tiebreak tie{depth_at(at), detail::checked_priority(order)};
    detail::effects<Model>& out = *effects_;
    detail::event<Model> held;  // the value goes in first, since copying it may throw
    out.values.put(held, std::forward<Event>(value));
    const std::uint64_t serial = out.sends.end();
    detail::event<Model>& event = place();
    event.time = at;
    event.id = next_id_++;
    event.order = (Model::windowed && lookback_time() < now()) || *sends_ == detail::sends_by_id
                      ? event.id
                      : detail::link_order(out.rules.link_salt, at, self(), (*sends_)++);
    event.tie = tie;
    event.receiver = receiver.index;
    event.serial = serial;
    event.sender = self();
    event.process_type = receiver.type;
    event.event_type = held.event_type;
    event.status = detail::event_status::ordinary;
    if constexpr (Model::windowed) event.lookback = at;
    event.payload = held.payload;
  }

 private:
  template <class Event>
  [[gnu::always_inline]] void post(process_id to, time at, Event&& value, priority order) {
    compose(to, at, std::forward<Event>(value), order,
            [&sends = effects_->sends, at]()
                __attribute__((always_inline)) -> auto& { return sends.append(at); });
  }

  template <class Event, class... Processes>
  detail::address address_of(process_id to, detail::mp::mp_list<Processes...> /*types*/) const {
    if (!effects_->rules.addresses.contains(to)) {
      detail::fail("an event is sent to the unknown process ", to, ": there are ",
                   effects_->rules.addresses.size(), " processes");
    }
    const detail::address found = effects_->rules.addresses.find(to);
    if constexpr (!(detail::accepts<Processes, Event, Model> && ...)) {
      static constexpr std::array handled{detail::accepts<Processes, Event, Model>...};
      if (!handled[found.type]) refuse_receiver<Event>(to);
    }
    return found;
  }

  [[gnu::noinline]] static void require_lookahead(const detail::send_rules<Model>& rules, process_id from,
                                                  process_id to, time at, time now) {
    if (at >= detail::earliest_arrival(now, rules.lookahead) || rules.in_one_group(from, to)) return;
    detail::fail("an event is sent to process ", to, " with delay ", at - now, ", below the lookahead ",
                 rules.lookahead, ": lower options.lookahead, or keep the two together by options.groups");
  }

  template <class Event>
  [[noreturn, gnu::cold]] static void refuse_receiver(process_id to) {
    detail::fail("an event is sent to process ", to, ", whose type has no handle() for ",
                 detail::type_name<Event>());
  }

  // This compares times and not the delay with zero: a delay can be too small to move a floating-point time,
  // and such a send too must come after the event that makes it.
  std::uint32_t depth_at(time at) const {
    if (at != now()) [[likely]] {
      return 0;
    }
    return detail::checked_depth(depth() + 1);
  }

  detail::effects<Model>* effects_;
  const detail::event<Model>* handled_;
  std::uint64_t* sends_ = nullptr;
  random_stream random_{0};
  std::uint64_t next_id_ = 0;
  process_id self_{};
  [[no_unique_address]] detail::only_if<Model::windowed, time> lookback_time_{};
};

}  // namespace lookback
