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
#include "lookback/detail/graph/lock_table.hpp"
#include "lookback/detail/graph/node_table.hpp"

namespace lookback::detail {

/// The locks of the hard modes: takes this rank's, and serves those of the others.
///
/// A rank waits for one lock at a time. When a claim is queued, a probe follows the chain of holders and of
/// what they wait for; if it comes back, the wait can never end (Chandy, Misra and Haas, 1983).
class lock_service {
 public:
  lock_service(active_messages& mail, node_table& nodes, const bool& stepping)
      : mail_{&mail}, nodes_{&nodes}, stepping_{&stepping} {}

  // Neither may throw.
  std::function<void(std::uint32_t slot, bytes& into)> write_value;
  std::function<void(std::uint32_t slot, byte_view from)> update_value;

  void resize(std::size_t slots) { table_.resize(slots); }

  [[gnu::always_inline]] void lock(std::uint32_t slot, bool exclusive, bool moves_data) {
    if (--calls_until_serving_ == 0) serve_now();
    if (held_.empty() && slot < nodes_->settled_locals() && table_.try_lock(slot, exclusive)) [[likely]] {
      hold& taken = held_.emplace_back();
      taken.slot = slot;
      taken.ticket = ++tickets_;
      taken.exclusive = exclusive;
      return;
    }
    lock_otherwise(slot, exclusive, moves_data);
  }

  [[gnu::always_inline]] void unlock(std::uint32_t slot, bool exclusive) noexcept {
    if (held_.back().slot != slot || held_.back().special) [[unlikely]] {
      return unlock_otherwise(slot);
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
  static constexpr duration serving_period = std::chrono::microseconds{3};
  static constexpr std::uint32_t most_calls_between_serving = 512;
  static constexpr std::uint32_t most_calls_before_release = 8;

  static constexpr std::size_t few_holds = 8;

  struct hold {
    std::uint32_t slot = 0;
    std::uint32_t ticket = 0;
    std::uint32_t nested = 0;  // further shared guards on the same node
    bool exclusive = false;
    bool has_data = false;  // of a distant node
    bool special = false;   // nested, or listed in `places_`
  };

  struct wait {
    hold wanted;
    bool granted = false;
    bool deadlocked = false;
  };

  int rank() const { return mail_->network.rank(); }
  const node_entry& entry(std::uint32_t slot) const { return (*nodes_)[slot]; }

  /// Local holds among the first few are not listed.
  hold* find_hold(std::uint32_t slot) {
    const std::uint32_t place = places_.size() == 0 ? index_map::absent : places_.find(slot);
    if (place != index_map::absent) return &held_[place];
    for (std::size_t early = 0; early < std::min(held_.size(), few_holds); ++early) {
      if (held_[early].slot == slot) return &held_[early];
    }
    return nullptr;
  }

  /// Others wait for as long as this rank does not look, so it looks every few microseconds.
  [[gnu::noinline]] void serve_now() {
    mail_->network.worked(calls_between_serving_);
    const duration gap = mail_->network.now() - last_served_;
    const auto fitting = calls_between_serving_ * serving_period / std::max(gap, duration{1});
    calls_between_serving_ = static_cast<std::uint32_t>(std::clamp<std::int64_t>(
        fitting, 1, std::min(2 * calls_between_serving_, most_calls_between_serving)));
    calls_until_serving_ = calls_between_serving_;
    mail_->serve_all();
    mail_->network.serve_elsewhere();
    last_served_ = mail_->network.now();
  }

  [[gnu::noinline]] void lock_otherwise(std::uint32_t slot, bool exclusive, bool moves_data) {
    const bool local = nodes_->is_local(slot);
    if (hold* own = find_hold(slot)) {
      if (exclusive || own->exclusive) {
        fail("node ", entry(slot).id,
             " is already guarded on this rank: end that guard first, or take one exclusive guard");
      }
      if (moves_data && !local && !std::exchange(own->has_data, true)) request(*own, true);
      ++own->nested;
      own->special = true;
      return;
    }
    const hold wanted{slot,      ++tickets_,           0,
                      exclusive, moves_data && !local, !local || held_.size() >= few_holds};
    if (local) table_.resize(nodes_->size());
    if (!local || !table_.try_lock(slot, exclusive)) request(wanted, false);
    if (wanted.special) places_.assign(slot, static_cast<std::uint32_t>(held_.size()));
    held_.push_back(wanted);
  }

  void request(const hold& wanted, bool already_held) {
    const node_entry node = entry(wanted.slot);
    waiting_ = wait{wanted};
    followed_.clear();
    mail_->send(node.owner, {.about = topic::request,
                             .exclusive = wanted.exclusive,
                             .moves_data = wanted.has_data,
                             .already_held = already_held,
                             .subject = node.id,
                             .rank = rank(),
                             .ticket = wanted.ticket});
    mail_->flush();
    const duration asked = mail_->network.now();
    mail_->serve_until([&] { return waiting_->granted || waiting_->deadlocked; });
    last_served_ += mail_->network.now() - asked;  // nobody was kept waiting meanwhile
    if (std::exchange(waiting_, std::nullopt)->granted) return;
    fail("deadlock: rank ", rank(), " holds node ", entry(held_.back().slot).id, " and waits for node ",
         node.id, ", whose holder in turn waits for it: take the nodes together with one multi_guard");
  }

  [[gnu::noinline]] void unlock_otherwise(std::uint32_t slot) {
    hold* own = find_hold(slot);
    if (own->nested > 0) {
      --own->nested;
      return;
    }
    const hold ended = std::exchange(*own, held_.back());
    if (own->special) places_.assign(own->slot, static_cast<std::uint32_t>(own - held_.data()));
    places_.erase(slot);
    held_.pop_back();
    release(ended);
  }

  void release(const hold& ended) {
    const node_entry node = entry(ended.slot);
    bytes value;
    if (ended.exclusive && ended.has_data) write_value(ended.slot, value);
    mail_->send(node.owner,
                {.about = topic::release,
                 .exclusive = ended.exclusive,
                 .subject = node.id,
                 .rank = rank(),
                 .ticket = ended.ticket},
                value);
    // While guards follow one another closely, a release travels with the next request or answer.
    if (!*stepping_ || calls_between_serving_ == 1) return mail_->flush();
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
    if (wanted.moves_data) write_value(wanted.slot, value_);
    mail_->send(wanted.rank,
                {.about = topic::grant,
                 .exclusive = wanted.exclusive,
                 .subject = entry(wanted.slot).id,
                 .ticket = wanted.ticket},
                value_);
  }

  [[gnu::noinline]] void admit(std::uint32_t slot) {
    for (const claim& next : table_.admit(slot)) grant(next);
    mail_->flush();
  }

  void serve_grant(std::uint32_t slot, const message& head, byte_view value) {
    if (!waiting_ || waiting_->wanted.ticket != head.ticket)
      return release({slot, head.ticket, 0, head.exclusive});  // given up in a deadlock
    if (!value.empty()) update_value(slot, value);
    waiting_->granted = true;
  }

  void serve_release(std::uint32_t slot, const message& head, byte_view value) {
    if (!value.empty()) update_value(slot, value);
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
      mail_->send(holder.rank, probe);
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
      mail_->send(entry(waiting_->wanted.slot).owner, probe);
    }
  }

  active_messages* mail_;
  node_table* nodes_;
  const bool* stepping_;  // if so, `synchronize` will follow, and send what is left
  lock_table table_;
  std::vector<hold> held_;
  index_map places_;                          // in `held_`, by slot
  std::multimap<std::uint32_t, claim> lent_;  // locks on local nodes that other ranks hold
  std::optional<wait> waiting_;
  std::set<std::pair<int, std::uint32_t>> followed_;
  std::uint32_t tickets_ = 0;
  bytes value_;

  std::uint32_t calls_until_serving_ = 1;
  std::uint32_t calls_between_serving_ = 1;
  duration last_served_{};
};

}  // namespace lookback::detail
