#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "lookback/detail/graph/active_messages.hpp"
#include "lookback/detail/graph/locks/lock_table.hpp"
#include "lookback/detail/graph/node_table.hpp"

namespace lookback::detail {

/// The locks of the hard modes: takes this rank's, and serves those of the others.
///
/// A rank waits for one lock at a time. When a claim is queued, a probe follows the chain of holders and of
/// what they wait for; if it comes back, the wait can never end (Chandy, Misra and Haas, 1983).
class lock_service {
 public:
  /// How a value travels with its lock. Neither function may throw.
  struct value_transfer {
    std::function<void(std::uint32_t slot, bytes& into)> write;
    std::function<void(std::uint32_t slot, byte_view from)> update;
  };

  lock_service(active_messages& messages, const node_table& nodes, value_transfer values)
      : messages_{&messages}, nodes_{&nodes}, values_{std::move(values)} {}

  void resize(std::size_t slots) { table_.resize(slots); }

  /// The quick path is that of a rank that holds no other lock, and wants a free, local one.
  void lock(std::uint32_t slot, bool exclusive, bool moves_data) {
    if (--calls_until_serving_ == 0) serve_now();
    if (held_.empty() && slot < nodes_->settled_locals() && table_.try_lock(slot, exclusive)) [[likely]] {
      hold& taken = held_.emplace_back();
      taken.slot = slot;
      taken.ticket = ++tickets_;
      taken.exclusive = exclusive;
      return;
    }
    lock_slow_path(slot, exclusive, moves_data);
  }

  void unlock(std::uint32_t slot, bool exclusive) noexcept {
    if (held_.back().slot != slot || held_.back().slow_path) [[unlikely]] {
      return unlock_slow_path(slot);
    }
    held_.pop_back();
    if (table_.unlock(slot, exclusive)) admit(slot);
  }

  void serve(const message& head, byte_view payload) {
    const std::uint32_t slot = nodes_->find(head.subject);
    switch (head.about) {
      case topic::request:
        return serve_request({slot, head.rank, head.ticket, head.exclusive, head.moves_data},
                             head.already_held);
      case topic::grant: return serve_grant(slot, head, payload);
      case topic::release: return serve_release(slot, head, payload);
      case topic::follow_wait: return follow_wait(slot, head);
      default: return follow_hold(head);
    }
  }

 private:
  /// How often a rank that takes locks looks for requests. It is about the time of a message's round trip, so
  /// the wait for a busy owner is of the same order as that for an idle one.
  static constexpr duration serving_period = std::chrono::microseconds{3};

  /// The clock is too dear to read for every lock, so the period is kept by counting calls of `lock`. This
  /// bounds the delay when the model's work between two calls suddenly grows.
  static constexpr std::uint32_t most_calls_between_serving = 512;

  /// A release waits at most this many calls for a request that it can share a batch with. That spans the
  /// local guards that usually lie between two distant ones in a loop over neighbours.
  static constexpr std::uint32_t most_calls_before_release = 8;

  /// Up to this many local holds are found by a linear search, which is quicker than keeping a map.
  static constexpr std::size_t few_holds = 8;

  struct hold {
    std::uint32_t slot = 0;
    std::uint32_t ticket = 0;
    std::uint32_t nested = 0;  // further shared guards on the same node
    bool exclusive = false;
    bool has_data = false;   // the node is distant, and its value has come with the lock
    bool slow_path = false;  // to unlock: the hold is nested, or listed in `places_`
  };

  struct wait {
    hold wanted;
    bool granted = false;
    bool deadlocked = false;
  };

  int rank() const { return messages_->rank(); }
  const node_entry& entry(std::uint32_t slot) const { return (*nodes_)[slot]; }

  /// A hold is listed in `places_` unless it is local and among the first few.
  hold* find_hold(std::uint32_t slot) {
    const std::uint32_t place = places_.size() == 0 ? index_map::absent : places_.find(slot);
    if (place != index_map::absent) return &held_[place];
    for (std::size_t early = 0; early < std::min(held_.size(), few_holds); ++early) {
      if (held_[early].slot == slot) return &held_[early];
    }
    return nullptr;
  }

  /// Serves the requests of other ranks, and adjusts the number of calls until the next time so that they
  /// take about `serving_period`. That number at most doubles.
  [[gnu::noinline]] void serve_now() {
    messages_->network().worked(calls_between_serving_);
    const duration gap = messages_->network().now() - last_served_;
    const auto fitting = calls_between_serving_ * serving_period / std::max(gap, duration{1});
    calls_between_serving_ = static_cast<std::uint32_t>(std::clamp<std::int64_t>(
        fitting, 1, std::min(2 * calls_between_serving_, most_calls_between_serving)));
    calls_until_serving_ = calls_between_serving_;
    messages_->serve_all();
    messages_->network().serve_other_endpoints();
    last_served_ = messages_->network().now();
  }

  [[gnu::noinline]] void lock_slow_path(std::uint32_t slot, bool exclusive, bool moves_data) {
    const bool local = nodes_->is_local(slot);
    if (hold* own = find_hold(slot)) {
      if (exclusive || own->exclusive) {
        fail("node ", entry(slot).id,
             " is already guarded on this rank: end that guard first, or take one exclusive guard");
      }
      if (moves_data && !local && !std::exchange(own->has_data, true)) request(*own, true);
      ++own->nested;
      own->slow_path = true;
      return;
    }
    const hold wanted{slot,      ++tickets_,           0,
                      exclusive, moves_data && !local, !local || held_.size() >= few_holds};
    if (local) table_.resize(nodes_->size());
    if (!local || !table_.try_lock(slot, exclusive)) request(wanted, false);
    if (wanted.slow_path) places_.assign(slot, static_cast<std::uint32_t>(held_.size()));
    held_.push_back(wanted);
  }

  void request(const hold& wanted, bool already_held) {
    const node_entry node = entry(wanted.slot);
    waiting_ = wait{wanted};
    followed_.clear();
    messages_->send(node.owner, {.about = topic::request,
                                 .exclusive = wanted.exclusive,
                                 .moves_data = wanted.has_data,
                                 .already_held = already_held,
                                 .subject = node.id,
                                 .rank = rank(),
                                 .ticket = wanted.ticket});
    messages_->flush();
    const duration asked = messages_->network().now();
    messages_->serve_until([&] { return waiting_->granted || waiting_->deadlocked; });
    last_served_ += messages_->network().now() - asked;  // this rank was serving, so the time does not count
    if (std::exchange(waiting_, std::nullopt)->granted) return;
    fail("deadlock: rank ", rank(), " holds node ", entry(held_.back().slot).id, " and waits for node ",
         node.id, ", whose holder in turn waits for it: take the nodes together with one multi_guard");
  }

  [[gnu::noinline]] void unlock_slow_path(std::uint32_t slot) {
    hold* own = find_hold(slot);
    if (own->nested > 0) {
      --own->nested;
      return;
    }
    const hold ended = std::exchange(*own, held_.back());
    if (own->slow_path) places_.assign(own->slot, static_cast<std::uint32_t>(own - held_.data()));
    places_.erase(slot);
    held_.pop_back();
    release(ended);
  }

  void release(const hold& ended) {
    const node_entry node = entry(ended.slot);
    bytes value;
    if (ended.exclusive && ended.has_data) values_.write(ended.slot, value);
    messages_->send(node.owner,
                    {.about = topic::release,
                     .exclusive = ended.exclusive,
                     .subject = node.id,
                     .rank = rank(),
                     .ticket = ended.ticket},
                    value);
    // While guards follow one another closely, a release travels with the next request or answer. That is
    // safe only in a step, whose `synchronize` sends whatever is left.
    if (!messages_->in_step() || calls_between_serving_ == 1) return messages_->flush();
    const std::uint32_t sooner =
        calls_until_serving_ - std::min(calls_until_serving_, most_calls_before_release);
    calls_until_serving_ -= sooner;
    calls_between_serving_ -= sooner;
  }

  void serve_request(const claim& wanted, bool already_held) {
    table_.resize(nodes_->size());
    if (already_held) return send_grant(wanted);
    if (table_.try_lock(wanted.slot, wanted.exclusive)) return grant(wanted);
    table_.enqueue(wanted);
    follow_wait(wanted.slot, {.about = topic::follow_wait,
                              .subject = entry(wanted.slot).id,
                              .rank = wanted.rank,
                              .origin = wanted.rank,
                              .ticket = wanted.ticket,
                              .origin_ticket = wanted.ticket});
  }

  void grant(const claim& wanted) {
    if (wanted.rank != rank()) lent_.emplace(wanted.slot, wanted);
    send_grant(wanted);
  }

  void send_grant(const claim& wanted) {
    value_.clear();
    if (wanted.moves_data) values_.write(wanted.slot, value_);
    messages_->send(wanted.rank,
                    {.about = topic::grant,
                     .exclusive = wanted.exclusive,
                     .subject = entry(wanted.slot).id,
                     .ticket = wanted.ticket},
                    value_);
  }

  [[gnu::noinline]] void admit(std::uint32_t slot) {
    for (const claim& next : table_.admit(slot)) grant(next);
    messages_->flush();
  }

  void serve_grant(std::uint32_t slot, const message& head, byte_view value) {
    if (!waiting_ || waiting_->wanted.ticket != head.ticket)
      return release({slot, head.ticket, 0, head.exclusive});  // this claim was given up in a deadlock
    if (!value.empty()) values_.update(slot, value);
    waiting_->granted = true;
  }

  void serve_release(std::uint32_t slot, const message& head, byte_view value) {
    if (!value.empty()) values_.update(slot, value);
    const auto [first, last] = lent_.equal_range(slot);
    const auto loan = std::find_if(first, last, [&](const auto& each) {
      return each.second.rank == head.rank && each.second.ticket == head.ticket;
    });
    if (loan != last) lent_.erase(loan);
    if (table_.unlock(slot, head.exclusive)) admit(slot);
  }

  /// On the owner: if the claim still waits, the probe goes on to all that hold the node.
  void follow_wait(std::uint32_t slot, message probe) {
    if (!table_.is_queued(slot, probe.rank, probe.ticket)) return;
    std::vector<claim> holders;
    for (auto [loan, last] = lent_.equal_range(slot); loan != last; ++loan) holders.push_back(loan->second);
    if (const hold* own = find_hold(slot)) holders.push_back({slot, rank(), own->ticket, false, false});
    probe.about = topic::follow_hold;
    for (const claim& holder : holders) {
      probe.ticket = holder.ticket;
      messages_->send(holder.rank, probe);
    }
  }

  /// On a holder: if it still holds the node and itself waits, the probe goes on to that node's owner.
  void follow_hold(message probe) {
    if (!waiting_ || waiting_->granted ||
        std::ranges::find(held_, probe.ticket, &hold::ticket) == held_.end())
      return;
    if (probe.origin == rank()) {
      waiting_->deadlocked |= probe.origin_ticket == waiting_->wanted.ticket;
    } else if (followed_.emplace(probe.origin, probe.origin_ticket).second) {
      probe.about = topic::follow_wait;
      probe.subject = entry(waiting_->wanted.slot).id;
      probe.rank = rank();
      probe.ticket = waiting_->wanted.ticket;
      messages_->send(entry(waiting_->wanted.slot).owner, probe);
    }
  }

  active_messages* messages_;
  const node_table* nodes_;
  value_transfer values_;
  lock_table table_;
  std::vector<hold> held_;
  index_map places_;                          // in `held_`, by slot
  std::multimap<std::uint32_t, claim> lent_;  // locks on local nodes that other ranks hold
  std::optional<wait> waiting_;
  std::set<std::pair<int, std::uint32_t>> followed_;  // the probes passed on during this wait, by origin
  std::uint32_t tickets_ = 0;
  bytes value_;

  std::uint32_t calls_until_serving_ = 1;
  std::uint32_t calls_between_serving_ = 1;
  duration last_served_{};
};

}  // namespace lookback::detail
