#pragma once

#include <algorithm>
#include <cstdint>
#include <tuple>

#include "lookback/detail/timewarp/state_saver.hpp"

namespace lookback::detail {

/// The events that a rank has handled and may yet undo, with the states before them. It is one log in the
/// order of handling, through which each process's entries are linked backwards. An undone entry stays until
/// all before it have been freed.
template <class Model>
class history {
  using time = typename Model::time;

 public:
  history(executor<Model>& local, const stopwatch& clock)
      : local_{&local}, savers_{make_savers(local, clock, typename Model::processes{})} {}

  std::uint64_t begin() const { return log_.begin(); }
  std::uint64_t end() const { return log_.end(); }
  std::size_t size() const { return log_.size(); }
  const history_entry<Model>& operator[](std::uint64_t index) const { return log_[index]; }

  /// Where an entry's sends begin in the send log, and so where those of the one before end.
  std::uint64_t first_send(std::uint64_t index) const {
    return index == log_.end() ? local_->out().sends.end() : log_[index].first_send;
  }

  std::size_t log_bytes() const {
    return log_.size() * sizeof(history_entry<Model>) + local_->out().sends.size() * sizeof(event<Model>);
  }

  std::size_t snapshot_bytes() const {
    return std::apply([](const auto&... each) { return (each.bytes() + ...); }, savers_);
  }

  saving_time saving_times() const {
    return std::apply(
        [](const auto&... each) { return saving_time{(each.times().all + ...), (each.times().first + ...)}; },
        savers_);
  }

  /// Begins the entry of the next event. It stays valid across a rollback, and is void unless it is recorded.
  void draft(const event<Model>& next, std::uint64_t first_send) {
    history_entry<Model>& entry = *(drafted_ = &log_.draft());
    entry.handled = next;
    entry.first_send = first_send;
  }

  /// Logs the drafted event, which is about to be handled, and returns its index.
  template <class Process>
  std::uint64_t record(process_slot<Model, Process>& receiver, const event<Model>& next) {
    const std::uint64_t index = log_.keep_draft();
    link(receiver, index, *drafted_, next);
    return index;
  }

  /// Gives a process the state that it had before one of its entries. Each of its entries from there on must
  /// then be passed to `mark_undone` or to `replay`, in order.
  template <class Process>
  void rewind(process_slot<Model, Process>& owner, process_id self, std::uint64_t index) {
    saver<Process>().restore(owner, log_, index,
                             [&](const event<Model>& past) { run_muted(owner, self, past); });
    owner.past = log_[index].before;
  }

  template <class Process>
  void mark_undone(std::uint64_t index) {
    saver<Process>().discard(log_[index]);
    log_[index].handled.status = event_status::undone;
  }

  /// Handles an entry's event again on the present state. Its sends and output stand, and are not repeated.
  template <class Process>
  void replay(process_slot<Model, Process>& owner, process_id self, std::uint64_t index) {
    saver<Process>().discard(log_[index]);
    link(owner, index, log_[index], log_[index].handled);
    run_muted(owner, self, log_[index].handled);
  }

  /// Fossil collection: frees the entries before the first that is not final, and returns how many events
  /// that commits. The log is not in key order, so final entries after that one must wait.
  std::size_t collect_fossils(const key<time>& gvt) {
    effects<Model>& out = local_->out();
    std::size_t committed = 0;
    time latest{};
    std::uint64_t index = log_.begin();
    for (; index != log_.end(); ++index) {
      const history_entry<Model>& entry = log_[index];
      if (entry.undone()) continue;
      if (entry.handled.time >= gvt.time && entry.handled.key() >= gvt) break;
      with_type<typename Model::processes>(
          entry.handled.process_type,
          [&]<class Process>(std::type_identity<Process>) { saver<Process>().retire(entry); });
      out.values.release(entry.handled);
      latest = std::max(latest, entry.handled.time);
      ++committed;
    }
    local_->note_final(latest);
    if constexpr (Model::logs_boxes) {
      for (auto send = out.sends.begin(), end = first_send(index); send != end; ++send)
        out.values.release(out.sends[send]);
    }
    out.sends.free_before(first_send(index));
    log_.drop_before(index);
    return committed;
  }

  /// Frees the snapshots that outlive their entries. The log must be empty.
  void shrink() {
    std::apply([](auto&... each) { (each.shrink(), ...); }, savers_);
  }

  void end_speculation() {
    std::apply([](auto&... each) { (each.end_speculation(), ...); }, savers_);
  }

 private:
  template <class Process>
  using saver_for = state_saver<Model, Process>;

  template <class... Processes>
  static auto make_savers(executor<Model>& local, const stopwatch& clock,
                          mp::mp_list<Processes...> /*types*/) {
    return std::tuple{saver_for<Processes>{local, clock}...};
  }

  template <class Process>
  saver_for<Process>& saver() {
    return std::get<saver_for<Process>>(savers_);
  }

  /// Makes an entry the newest of its process, whose state it saves.
  template <class Process>
  void link(process_slot<Model, Process>& owner, std::uint64_t index, history_entry<Model>& entry,
            const event<Model>& handled) {
    entry.before = owner.past;
    saver<Process>().save(owner, entry);
    owner.past.last = index;
    owner.past.latest = std::max(owner.past.latest, handled.time);
    if constexpr (Model::windowed) {
      const key<time> vlt = handled.vlt_key();
      if (entry.before.last < log_.begin() || vlt > owner.past.greatest_vlt) owner.past.greatest_vlt = vlt;
    }
  }

  template <class Process>
  [[gnu::noinline]] void run_muted(process_slot<Model, Process>& owner, process_id self,
                                   const event<Model>& past) {
    effects<Model>& out = local_->out();
    const auto before = out.here();
    try {
      invoke_handler<Model>(owner.state, owner.past.ties, self, past, out);
    } catch (...) {
      fail(blame<Model>(out.rules.addresses, self, &past),
           " (it had handled this event before without throwing: run the check mode)");
    }
    out.discard_from(before);
    ++local_->counts().events_replayed;
  }

  executor<Model>* local_;
  history_log<Model> log_;
  history_entry<Model>* drafted_ = nullptr;
  typename Model::template per_process<saver_for> savers_;
};

}  // namespace lookback::detail
