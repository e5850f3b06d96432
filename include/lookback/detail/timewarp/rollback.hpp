#pragma once

#include <algorithm>
#include <cstdint>

#include "lookback/detail/containers/lean_vector.hpp"
#include "lookback/detail/timewarp/history.hpp"
#include "lookback/detail/timewarp/rollback_causes.hpp"

// The rules of rollback with look-back. VLT(e) is the virtual look-back time of an event e, as a key.
//
// 1. A straggler s violates the handled events e of its process with key(s) < VLT(e). Those are undone:
//    their sends and output are cancelled, and they are pending again.
// 2. If it violates none, it is absorbed: it is handled late, and nothing is undone.
// 3. An anti-message for a handled event x undoes x, and every e with key(x) <= VLT(e).
// 4. An event that ran after an undone one, but is not violated itself, survives. Its sends and output
//    stand, and it is replayed on the restored state with those muted.

namespace lookback::detail {

template <class Model>
class rollback {
  using time = typename Model::time;
  using event_type = event<Model>;

 public:
  rollback(executor<Model>& local, history<Model>& past, stopwatch& clock)
      : local_{&local}, past_{&past}, clock_{&clock} {}

  const rollback_causes& causes() const { return causes_; }

  /// Rules 1 and 2, for an event whose process may already have handled a later one.
  template <class Process>
  [[gnu::noinline]] void handle_straggler(process_slot<Model, Process>& receiver, process_id self,
                                          const event_type& straggler) {
    const key<time> at = straggler.key();
    // A later event of the same time may be what has set this wake-up, so it must not have run before it.
    const bool undoes_same_time = Model::template declares_windows<Process> &&
                                  straggler.event_type == Model::wakeup_type && !straggler.has_window();
    const auto violated = [&](const event_type& past) {
      return past.depends_on(at) || (undoes_same_time && past.time == at.time && past.key() > at);
    };
    const bool overtaken = at.time < receiver.past.latest;
    const bool violates = undo_where(receiver, self, undoes_same_time ? whole_history : at, violated);
    if (violates) causes_.count(straggler.sender);
    if (violates || overtaken) ++local_->counts().stragglers;
    if (!violates && overtaken) ++local_->counts().stragglers_absorbed;
  }

  /// Rule 3. Returns false, and does nothing, if the event has not been handled.
  [[gnu::noinline]] bool cancel(const event_type& anti) {
    // This includes an equal key: a re-executed sender may already have sent the event's successor.
    const auto violated = [&](const event_type& past) {
      return past.same_send(anti) || past.vlt_key() >= anti.key();
    };
    // The event may have been handled with a window that its anti-message has lost since.
    const key<time> since = local_->windows().given_up(anti.process_type) ? whole_history : anti.vlt_key();
    const bool found = local_->processes().with_receiver(anti, [&](auto& receiver, process_id self) {
      return undo_where(receiver, self, since, violated, &anti);
    });
    if (found) causes_.count(anti.sender);
    return found;
  }

  /// Undoes every event from `gvt` on.
  void roll_back_to(const key<time>& gvt) {
    const auto not_final = [&](const event_type& past) { return past.key() >= gvt; };
    for (auto index = past_->begin(); index != past_->end(); ++index) {
      const history_entry<Model>& entry = (*past_)[index];
      if (entry.undone() || !not_final(entry.handled)) continue;
      local_->processes().with_receiver(entry.handled, [&](auto& receiver, process_id self) {
        undo_where(receiver, self, whole_history, not_final);
      });
    }
  }

 private:
  static constexpr key<time> whole_history = key<time>::before(long_ago<time>);

  /// Rule 4: undoes the process's events that are `violated`, none of which has a VLT before `since`, and
  /// replays the survivors. Returns whether there were any. With `anti`, its event must be one of them.
  template <class Process>
  [[gnu::noinline]] bool undo_where(process_slot<Model, Process>& owner, process_id self,
                                    const key<time>& since, function_ref<bool(const event_type&)> violated,
                                    const event_type* anti = nullptr) {
    const history<Model>& past = *past_;
    entries_.clear();
    std::size_t affected = 0;  // up to the oldest that is violated
    bool possible = anti == nullptr;
    for (const auto* at = &owner.past; has_vlt_since(*at, since); at = &past[at->last].before) {
      entries_.emplace_back(at->last);
      if (violated(past[at->last].handled)) affected = entries_.size();
      possible = possible || past[at->last].handled.same_send(*anti);
    }
    if (affected == 0 || !possible) return false;

    clock_->charge(activity::handling);
    local_->report_rollback(self);
    local_->routes().route_sends(sends_are::logged);  // an event must precede its anti-message
    // Boost.Serialization knows objects by address, so an event and its anti-message must not share a batch.
    if constexpr (Model::logs_boxes) local_->routes().flush();
    past_->rewind(owner, self, entries_[affected - 1]);
    while (affected-- > 0) {
      const event_type& handled = past[entries_[affected]].handled;
      if (violated(handled)) {
        undo(owner, self, entries_[affected], anti != nullptr && handled.same_send(*anti));
      } else {
        past_->replay(owner, self, entries_[affected]);
      }
    }
    local_->wakeups().reschedule(owner, self, past[entries_[0]].handled.receiver_slot());
    clock_->charge(activity::rollback);
    return true;
  }

  /// Whether the entries up to a cursor may include one whose VLT is not before `since`.
  bool has_vlt_since(const history_cursor<Model>& at, const key<time>& since) const {
    if (at.last < past_->begin()) return false;
    if constexpr (Model::windowed) {
      return at.greatest_vlt >= since;
    } else {
      return (*past_)[at.last].handled.key() >= since;
    }
  }

  /// Cancels an event's sends and output. Unless it is itself cancelled, it is pending again.
  template <class Process>
  void undo(process_slot<Model, Process>& owner, process_id self, std::uint64_t index, bool cancelled) {
    effects<Model>& out = local_->out();
    const event_type& handled = (*past_)[index].handled;
    for (auto send = past_->first_send(index); send != past_->first_send(index + 1); ++send)
      send_anti_message(out.sends[send]);
    out.records.cancel(index);
    event_counts& counts = local_->counts();
    counts.digest -= event_hash(handled.id, handled.time, self);
    --counts.events_committed;
    ++counts.events_undone;
    if (cancelled) {
      out.values.release(handled);
    } else if (handled.event_type != Model::wakeup_type) {
      local_->pending().requeue(handled);
    } else if constexpr (has_wakeups<Process>) {
      // Wake-ups are not queued again: the restored state asks anew. The answer may look as far back as this
      // one did, so the bound on its VLT must go back too.
      owner.timer.least_vlt = std::min(owner.timer.least_vlt, handled.vlt());
    }
    past_->template mark_undone<Process>(index);
  }

  void send_anti_message(event_type sent) {
    sent.status = event_status::anti_message;
    if constexpr (Model::logs_boxes) {
      payloads<Model>::retain(sent);
    } else if constexpr (Model::boxes) {
      sent.event_type = Model::no_value;  // its box may be gone
    }
    local_->routes().route(sent);
    local_->pending().count_garbage(2);
    ++local_->counts().anti_messages;
  }

  executor<Model>* local_;
  history<Model>* past_;
  stopwatch* clock_;
  rollback_causes causes_;
  lean_vector<std::uint64_t> entries_;  // of one process, newest first
};

}  // namespace lookback::detail
