#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>

#include "lookback/detail/event/invoke.hpp"
#include "lookback/detail/net/collectives.hpp"
#include "lookback/detail/queue/pending_set.hpp"
#include "lookback/detail/runtime/process_table.hpp"
#include "lookback/detail/support/bit_mask.hpp"
#include "lookback/detail/sync/event_channel.hpp"
#include "lookback/options.hpp"

namespace lookback::detail {

/// Whether sends stay in the log, from which they can be cancelled.
enum class sends_are { final, logged };

/// Takes events from the handlers that send them to the agenda of the rank that owns their receiver.
template <class Model>
class router {
 public:
  using time = typename Model::time;
  using event_type = event<Model>;

  router(const communicator& group, options<time> given) : network{group}, settings{std::move(given)} {
    out.lookahead = settings.lookahead;
    out.link_salt = mix(mix(settings.seed), ~std::uint64_t{1});
  }
  router(const router&) = delete;
  router& operator=(const router&) = delete;

  endpoint network;
  const options<time> settings;
  effects<Model> out;
  population<Model> processes;
  pending_set<Model> pending{out.values};
  mailroom<Model> mail{network, out.values};

  bool sequential() const {
    return settings.protocol == protocol::sequential ||
           (settings.protocol == protocol::automatic && network.size() == 1);
  }

  /// Routes the sends in `out` that have not been routed yet.
  template <sends_are Kept>
  void deliver() {
    const std::uint64_t end = out.sends.end();
    if constexpr (Kept == sends_are::logged && Model::logs_boxes) {
      for (auto index = delivered_; index != end; ++index) payloads<Model>::retain(out.sends[index]);
    }
    auto index = delivered_;
    while (end - index >= fewest_sorted && network.size() > 1) index += route_sorted(index, end);
    for (; index != end; ++index) route(out.sends[index]);
    if constexpr (Kept == sends_are::logged) {
      delivered_ = end;
    } else {
      out.sends.drop_from(delivered_);
    }
    out.earliest_send = forever<time>;
  }

  /// Starts the counters where a very long run would have them.
  void skip_counters_to(std::uint64_t value) {
    out.sends.restart_at(value);
    delivered_ = value;
  }

  /// Queues or mails an event or an anti-message, and takes over its reference to its payload.
  [[gnu::always_inline]] void route(event_type& sent) {
    const std::uint32_t slot = slot_for(sent);
    if (slot == placement::elsewhere) return post(sent);
    apply_window(sent, slot);
    pending.push(sent).target = slot;
  }

  bool receive() {
    return mail.receive([&](event_type& arrived) {
      if (arrived.anti) pending.count_garbage(2);
      route(arrived);
    });
  }

  /// Collective: returns once every batch that has been sent has arrived.
  void drain() {
    std::string fault;
    const auto take_in = [&] {
      while (true) {
        std::string thrown = attempt([&] { receive(); });
        if (thrown.empty()) return;
        fault = std::move(thrown);
      }
    };
    const auto take_in_and_idle = [&] {
      take_in();
      network.idle();
    };
    do {
      take_in();
    } while (all_reduce(network, mail.unreceived(), std::plus<>{}, take_in_and_idle) != 0);
    network.finish_sends(channel::data);
    raise_any(network, fault);
  }

 protected:
  ~router() = default;

  bool uses_windows() const { return uses_windows_; }

  /// Sends wait until one of them could be next. Routing several at once is much faster than routing
  /// each behind the computation of its time.
  template <sends_are Kept>
  [[gnu::always_inline]] const event_type* next_event() {
    for (;; deliver<Kept>()) {
      const std::uint64_t waiting = out.sends.end() - delivered_;
      const event_type* next = waiting < most_undelivered ? pending.take(unrouted_from()) : nullptr;
      // A send that has been discarded may have left its time behind.
      if (next != nullptr || (waiting == 0 && out.earliest_send == forever<time>)) return next;
    }
  }

 private:
  static constexpr std::size_t most_undelivered = bit_mask::capacity;
  static constexpr std::size_t fewest_sorted = 8;

  /// Events with an earlier VLT need not wait for the unrouted sends. A window may put a send ahead of any
  /// event, so then only those go first that may run in any order.
  [[gnu::always_inline]] time unrouted_from() const {
    if (Model::any_declares_windows && uses_windows_ && out.sends.end() != delivered_)
      return std::min(out.earliest_send, pending.current_limits().ready);
    return out.earliest_send;
  }

  /// Routes the next sends, sorted into those that stay here and those that leave, and returns how many.
  [[gnu::noinline]] std::size_t route_sorted(std::uint64_t first, std::uint64_t end) {
    const std::size_t count = std::min<std::size_t>(end - first, most_undelivered);
    const auto sent = [&](std::size_t index) -> event_type& { return out.sends[first + index]; };
    std::array<std::uint32_t, most_undelivered> slots;
    const bit_mask staying{count, [&](std::size_t index) {
                             return (slots[index] = slot_for(sent(index))) != placement::elsewhere;
                           }};
    staying.for_each_passed([&](std::size_t index) { apply_window(sent(index), slots[index]); });
    staying.for_each_passed([&](std::size_t index) { pending.push(sent(index)).target = slots[index]; });
    staying.for_each_failed([&](std::size_t index) { post(sent(index)); });
    return count;
  }

  [[gnu::always_inline]] void post(const event_type& sent) {
    mail.post(processes.placement_for(sent).owner(sent.target), sent);
  }

  /// Gives an event the VLT that its receiver declares.
  [[gnu::always_inline]] void apply_window(event_type& sent, std::uint32_t slot) {
    if constexpr (Model::any_declares_windows) {
      if (!uses_windows_) return;
      sent.lookback = processes.with_group(
          sent, [&](auto& group) { return queueing_vlt<Model>(group.slots[slot].state, sent); });
    }
  }

  [[gnu::always_inline]] std::uint32_t slot_for(const event_type& sent) const {
    return processes.placement_for(sent).slot(sent.target);
  }

  std::uint64_t delivered_ = out.sends.end();
  bool uses_windows_ = !settings.ignore_windows && !sequential();
};

}  // namespace lookback::detail
