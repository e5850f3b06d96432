#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <tuple>
#include <vector>

#include "lookback/detail/timewarp/state_saver.hpp"

namespace lookback::detail {

/// Keeps the history, and undoes exactly the events that a straggler or a cancellation violates.
template <class Model>
class rollback {
  using time = typename Model::time;
  using event_type = event<Model>;

 public:
  explicit rollback(kernel<Model>& rank)
      : rank_{&rank}, savers_{make_savers(rank, typename Model::processes{})} {}

  std::size_t entries() const { return log_.size(); }
  history<Model>& log() { return log_; }

  std::size_t log_bytes() const {
    return log_.size() * sizeof(history_entry<Model>) + rank_->out.sends.size() * sizeof(event_type);
  }

  std::size_t bytes() const {
    return log_bytes() + std::apply([](const auto&... each) { return (each.bytes() + ...); }, savers_);
  }

  /// Whether the process has handled an event that is, or may be, later than this one.
  template <class Process>
  static bool may_be_late(const process_slot<Model, Process>& receiver, const event_type& next) {
    return next.time <= receiver.past.latest;
  }

  /// Undoes the events that a straggler violates. If there are none, it is absorbed.
  template <class Process>
  [[gnu::noinline]] void admit(process_slot<Model, Process>& receiver, process_id self,
                               const event_type& straggler) {
    const key<time> at = straggler.key();
    const bool passed = at.time < receiver.past.latest;
    // A later event of the same time may be what has set this wake-up, so it must not have run before.
    const bool undoes_ties = Model::template declares_windows<Process> &&
                             straggler.event_type == Model::wakeup_type && straggler.vlt() == at.time;
    const auto violated = [&](const event_type& past) {
      return past.depends_on(at) || (undoes_ties && past.time == at.time && past.key() > at);
    };
    const bool violates = undo_where(receiver, self, undoes_ties ? whole_history : at, violated);
    if (violates) rank_->causes.count(straggler.sender);
    if (violates || passed) ++rank_->counts.stragglers;
    if (!violates && passed) ++rank_->counts.stragglers_absorbed;
  }

  /// Undoes the handled event that an anti-message cancels, and those that depend on it.
  [[gnu::noinline]] void cancel(const event_type& anti) {
    // A re-executed sender may already have sent an event with the very same key, which then saw this one.
    const auto doomed = [&](const event_type& past) {
      return past.same_send(anti) || past.vlt_key() >= anti.key();
    };
    rank_->processes.with_receiver(anti, [&](auto& receiver, process_id self) {
      // The event may have been handled with a window that its anti-message has lost.
      const key<time> since = rank_->in_key_order(anti.process_type) ? whole_history : anti.vlt_key();
      if (!undo_where(receiver, self, since, doomed, &anti)) {
        fail("process ", self, " cannot find the event at time ", anti.time,
             " that is cancelled: window() must depend only on the event and on constants; run the check "
             "mode");
      }
    });
    rank_->causes.count(anti.sender);
  }

  /// Undoes every event from `gvt` on, which empties the history.
  void take_back(const key<time>& gvt) {
    const auto doomed = [&](const event_type& past) { return past.key() >= gvt; };
    for (auto index = log_.begin(); index != log_.end(); ++index) {
      if (log_[index].undone() || !doomed(log_[index].handled)) continue;
      rank_->processes.with_receiver(log_[index].handled, [&](auto& receiver, process_id self) {
        undo_where(receiver, self, whole_history, doomed);
      });
    }
    collect_fossils(gvt);
  }

  /// Frees the snapshots that outlive their entries. The history must be empty.
  void shrink() {
    std::apply([](auto&... each) { (each.shrink(), ...); }, savers_);
  }

  /// Begins the entry of the next event. It stays valid across a rollback, and is void unless it is recorded.
  [[gnu::always_inline]] void draft(const event_type& next) {
    history_entry<Model>& entry = *(drafted_ = &log_.draft());
    entry.handled = next;
    entry.first_send = rank_->out.sends.end();
  }

  /// Logs an event that is about to be handled.
  template <class Process>
  [[gnu::always_inline]] void record(process_slot<Model, Process>& receiver, const event_type& next) {
    const std::uint64_t index = log_.keep_draft();
    link(receiver, index, *drafted_, next);
    if constexpr (Model::emits) rank_->out.origin = index;
  }

  /// Takes back the last `record`, and whatever its handler did to the state before it threw.
  template <class Process>
  [[gnu::noinline]] void forget_last(process_slot<Model, Process>& receiver, process_id self) {
    const std::uint64_t index = log_.end() - 1;
    rewind(receiver, self, index);
    saver<Process>().discard(log_[index]);
    log_[index].mark_undone();
  }

  /// Frees the prefix of the history that is before `gvt`, and returns how many events that commits.
  std::size_t collect_fossils(const key<time>& gvt) {
    std::size_t committed = 0;
    time latest = rank_->latest_committed;
    std::uint64_t index = log_.begin();
    for (; index != log_.end(); ++index) {
      const history_entry<Model>& entry = log_[index];
      if (entry.undone()) continue;
      if (entry.handled.time >= gvt.time && entry.handled.key() >= gvt) break;
      with_type<typename Model::processes>(
          entry.handled.process_type,
          [&]<class Process>(std::type_identity<Process>) { saver<Process>().retire(entry); });
      rank_->out.values.release(entry.handled);
      latest = std::max(latest, entry.handled.time);
      ++committed;
    }
    rank_->latest_committed = latest;
    auto& sends = rank_->out.sends;
    if constexpr (Model::logs_boxes) {
      for (auto send = sends.begin(), end = first_send(index); send != end; ++send)
        rank_->out.values.release(sends[send]);
    }
    sends.drop_before(first_send(index));
    log_.drop_before(index);
    return committed;
  }

 private:
  static constexpr key<time> whole_history = key<time>::before(long_ago<time>);

  template <class Process>
  using saver_for = state_saver<Model, Process>;

  template <class... Processes>
  static auto make_savers(kernel<Model>& rank, mp::mp_list<Processes...> /*types*/) {
    return std::tuple{saver_for<Processes>{rank}...};
  }

  template <class Process>
  saver_for<Process>& saver() {
    return std::get<saver_for<Process>>(savers_);
  }

  /// Undoes the process's events that are `doomed`, none of which has a VLT before `since`. The others that
  /// ran after the first of them survive: their sends stand, and they are replayed onto the restored state.
  template <class Process>
  bool undo_where(process_slot<Model, Process>& owner, process_id self, const key<time>& since, auto&& doomed,
                  const event_type* anti = nullptr) {
    chain_.clear();
    std::size_t affected = 0;
    for (auto past = owner.past; reaches(past, since); past = log_[past.last].before) {
      chain_.push_back(past.last);
      if (doomed(log_[past.last].handled)) affected = chain_.size();
    }
    if (affected == 0) return false;

    rank_->clock.charge(activity::handling);
    rank_->template deliver<sends_are::logged>();          // an event must precede its anti-message
    if constexpr (Model::logs_boxes) rank_->mail.flush();  // an archive must not meet one payload twice
    rewind(owner, self, chain_[affected - 1]);
    const std::uint32_t slot = log_[chain_[0]].handled.target;
    while (affected-- > 0) {
      history_entry<Model>& entry = log_[chain_[affected]];
      saver<Process>().discard(entry);
      if (doomed(entry.handled)) {
        undo(owner, self, chain_[affected], anti != nullptr && entry.handled.same_send(*anti));
      } else {
        link(owner, chain_[affected], entry, entry.handled);
        replay(owner, self, entry.handled);
      }
    }
    rank_->rearm(owner, self, slot);
    rank_->clock.charge(activity::rollback);
    return true;
  }

  /// Cancels an event's sends and outputs. Unless it is itself cancelled, it is pending again.
  template <class Process>
  void undo(process_slot<Model, Process>& owner, process_id self, std::uint64_t index, bool cancelled) {
    const event_type& past = log_[index].handled;
    for (auto send = first_send(index); send != first_send(index + 1); ++send)
      send_anti(rank_->out.sends[send]);
    rank_->out.cancel_records(index);
    rank_->counts.digest -= event_hash(past.id, past.time, self);
    --rank_->counts.events_committed;
    ++rank_->counts.events_undone;
    if (cancelled) {
      rank_->out.values.release(past);
    } else if (past.event_type != Model::wakeup_type) {
      rank_->pending.push(past);
    } else if constexpr (has_wakeups<Process>) {
      owner.alarm.floor =
          std::min(owner.alarm.floor, past.vlt());  // the restored state will ask for it again
    }
    log_[index].mark_undone();
  }

  [[gnu::noinline]] void send_anti(event_type sent) {
    sent.anti = true;
    if constexpr (Model::logs_boxes) {
      payloads<Model>::retain(sent);
    } else if constexpr (Model::boxes) {
      sent.event_type = Model::no_value;  // its box may be gone
    }
    rank_->route(sent);
    rank_->pending.count_garbage(2);
    ++rank_->counts.anti_messages;
  }

  template <class Process>
  void rewind(process_slot<Model, Process>& owner, process_id self, std::uint64_t index) {
    saver<Process>().restore(owner, log_, index, [&](const event_type& past) { replay(owner, self, past); });
    owner.past = log_[index].before;
  }

  template <class Process>
  [[gnu::noinline]] void replay(process_slot<Model, Process>& owner, process_id self,
                                const event_type& past) {
    const auto muted = rank_->out.here();
    try {
      invoke_handler<Model>(owner.state, owner.past.ties, self, past, rank_->out);
    } catch (...) {
      fail(blame<Model>(rank_->out.processes, self, &past),
           " (it had handled this event before without throwing: run the check mode)");
    }
    rank_->out.discard_from(muted);
    ++rank_->counts.events_replayed;
  }

  /// Makes an entry the newest of its process, whose state it saves.
  template <class Process>
  [[gnu::always_inline]] void link(process_slot<Model, Process>& owner, std::uint64_t index,
                                   history_entry<Model>& entry, const event_type& handled) {
    entry.before = owner.past;
    saver<Process>().save(owner, entry);
    owner.past.last = index;
    owner.past.latest = std::max(owner.past.latest, handled.time);
    if constexpr (Model::windowed) {
      const key<time> reach = handled.vlt_key();
      if (entry.before.last < log_.begin() || reach > owner.past.reach) owner.past.reach = reach;
    }
  }

  /// Whether the entries up to these marks may include one whose VLT is not before `since`.
  bool reaches(const marks<Model>& past, const key<time>& since) const {
    if (past.last < log_.begin()) return false;
    if constexpr (Model::windowed) {
      return past.reach >= since;
    } else {
      return log_[past.last].handled.key() >= since;
    }
  }

  std::uint64_t first_send(std::uint64_t index) const {
    return index == log_.end() ? rank_->out.sends.end() : log_[index].first_send;
  }

  kernel<Model>* rank_;
  history<Model> log_;
  history_entry<Model>* drafted_ = nullptr;
  typename Model::template per_process<saver_for> savers_;
  std::vector<std::uint64_t> chain_;  // one process's entries, newest first
};

}  // namespace lookback::detail
