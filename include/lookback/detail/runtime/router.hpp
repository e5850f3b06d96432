#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "lookback/detail/event/invoke.hpp"
#include "lookback/detail/queue/pending_set.hpp"
#include "lookback/detail/runtime/event_batcher.hpp"
#include "lookback/detail/runtime/process_table.hpp"
#include "lookback/detail/support/bit_mask.hpp"

namespace lookback::detail {

/// Whether the sends of an event stay in the log, from which they can be cancelled.
enum class sends_are { final, logged };

/// Takes events from the send log to the rank that owns their receiver: to its pending set, or to a mailbox.
template <class Model>
class router {
  using event_type = event<Model>;

 public:
  /// Sends are routed at most this many at a time.
  static constexpr std::size_t most_at_once = bit_mask::capacity;

  router(effects<Model>& out, process_table<Model>& processes, pending_set<Model>& pending,
         batch_carrier& carrier, bool several_ranks, bool uses_windows)
      : out_{&out},
        processes_{&processes},
        pending_{&pending},
        batcher_{carrier, out.values},
        several_ranks_{several_ranks},
        uses_windows_{uses_windows} {}

  void set_mailboxes(script_runner<Model>& scripts) { scripts_ = &scripts; }
  void set_several_ranks(bool several) { several_ranks_ = several; }
  void ignore_windows() { uses_windows_ = false; }

  /// Routes the sends that have not been routed yet.
  [[gnu::noinline]] void route_sends(sends_are kept) {
    send_log<Model>& sends = out_->sends;
    auto index = sends.first_unrouted();
    const std::uint64_t end = sends.end();
    if (Model::logs_boxes && kept == sends_are::logged) {
      for (auto each = index; each != end; ++each) payloads<Model>::retain(sends[each]);
    }
    while (!Model::scripted && end - index >= fewest_grouped && several_ranks_)
      index += route_grouped(index, end);
    for (; index != end; ++index) route_inline(sends[index]);
    sends.mark_routed(kept == sends_are::logged);
  }

  /// Queues an event or an anti-message, or adds it to a batch, and takes over its reference to its value.
  [[gnu::noinline]] void route(event_type sent) { route_inline(sent); }

  /// Queues the events of a batch that has arrived, or passes them on if they are for another rank.
  void accept(reader& batch) {
    batcher_.unpack(batch, [&](event_type& arrived) {
      const std::uint32_t slot = slot_for(arrived);
      if (slot == placement::elsewhere) [[unlikely]] {
        return pass_on(arrived);
      }
      if (arrived.is_anti()) pending_->count_garbage(2);
      enqueue(arrived, slot);
    });
  }

  /// Sends the batches that have been begun.
  void flush() { batcher_.flush(); }

  key<typename Model::time> take_least_sent() { return batcher_.take_least_sent(); }

  bool is_local(const event_type& sent) const { return slot_for(sent) != placement::elsewhere; }

 private:
  /// With fewer sends, grouping costs more than the mispredicted branches that it saves.
  static constexpr std::size_t fewest_grouped = 8;

  [[gnu::always_inline]] void route_inline(event_type& sent) {
    const std::uint32_t slot = slot_for(sent);
    slot == placement::elsewhere ? forward(sent) : enqueue(sent, slot);
  }

  /// Routes the next sends, and returns how many. Whether a send stays on this rank cannot be predicted, so
  /// that is found for all of them first, without a branch.
  [[gnu::noinline]] std::size_t route_grouped(std::uint64_t first, std::uint64_t end) {
    const std::size_t count =
        std::min<std::size_t>(end - first, std::min(most_at_once, out_->sends.contiguous_from(first)));
    event_type* const sends = &out_->sends[first];
    std::array<std::uint32_t, most_at_once> slots;
    const bit_mask staying{count, [&](std::size_t index) {
                             return (slots[index] = slot_for(sends[index])) != placement::elsewhere;
                           }};
    staying.for_each_passed([&](std::size_t index) { apply_window(sends[index], slots[index]); });
    staying.for_each_passed([&](std::size_t index) { pending_->push(sends[index]).receiver = slots[index]; });
    staying.for_each_failed([&](std::size_t index) { forward(sends[index]); });
    return count;
  }

  [[gnu::always_inline]] void enqueue(event_type& sent, std::uint32_t slot) {
    if constexpr (Model::scripted) {
      if (mailbox_takes<Model>[sent.process_type][sent.event_type]) return scripts_->deliver(sent, slot);
    }
    apply_window(sent, slot);
    pending_->push(sent).receiver = slot;
  }

  [[gnu::always_inline]] void forward(const event_type& sent) { batcher_.add(owner_of(sent), sent); }

  [[gnu::noinline]] void pass_on(event_type sent) {
    if (!batcher_.relays())
      fail("ranks disagree on the partition: give every rank the same pure function or table");
    batcher_.pass_on(owner_of(sent), sent);
  }

  int owner_of(const event_type& sent) const {
    return processes_->ids(sent.process_type).where.owner(sent.receiver_index());
  }

  /// Gives an event the VLT that its receiver declares.
  void apply_window(event_type& sent, std::uint32_t slot) {
    if constexpr (Model::any_declares_windows) {
      if (!uses_windows_) return;
      sent.lookback = processes_->with_group(
          sent.process_type, [&](auto& group) { return queueing_vlt<Model>(group.slots[slot].state, sent); });
      pending_->defer_if_too_wide(sent);
    }
  }

  std::uint32_t slot_for(const event_type& sent) const {
    return processes_->ids(sent.process_type).where.slot(sent.receiver_index());
  }

  effects<Model>* out_;
  process_table<Model>* processes_;
  pending_set<Model>* pending_;
  script_runner<Model>* scripts_ = nullptr;
  event_batcher<Model> batcher_;
  bool several_ranks_;
  bool uses_windows_;
};

}  // namespace lookback::detail
