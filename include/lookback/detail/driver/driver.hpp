#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "lookback/detail/containers/lean_vector.hpp"
#include "lookback/detail/driver/committed_output.hpp"
#include "lookback/detail/driver/diagnosing.hpp"
#include "lookback/detail/driver/observer.hpp"
#include "lookback/detail/driver/run_files.hpp"
#include "lookback/detail/driver/speculation_advice.hpp"
#include "lookback/detail/migration/balancer.hpp"
#include "lookback/detail/net/collective_guard.hpp"
#include "lookback/detail/sync/round_loop.hpp"

// Takes a simulation through its runs. It starts the processes, and then alternates segments of rounds with
// pauses, in which final output is released, observers are called and errors are raised. It does not know the
// model's types.

namespace lookback::detail {

/// Where a simulation stands between runs. With the processes and the counts, this is all that a checkpoint
/// stores.
template <time_type Time>
struct run_position {
  Time now{};         ///< every event before this has been handled
  Time running_to{};  ///< and none from this on
  std::uint64_t injected = 0;
};

struct balancing_options {
  std::optional<bool> wanted;
  process_line line;
};

template <time_type Time>
class driver {
  using key_type = key<Time>;

 public:
  /// `advise`, if given, is called when the run turns out to have no parallelism.
  driver(endpoint& network, event_channel& events, stopwatch& clock, local_rank<Time>& local,
         output_stage<Time>& output, const pacing_options<Time>& pacing, void (*advise)(),
         movable_processes& movable, const balancing_options& balancing)
      : network_{&network},
        clock_{&clock},
        local_{&local},
        output_{&output},
        advise_{advise},
        calls_{network},
        loop_{network, events, local, clock, pacing},
        balancing_{balancing.wanted},
        balancer_{network, loop_, local, clock, movable, balancing.line} {}
  driver(const driver&) = delete;
  driver& operator=(const driver&) = delete;
  [[gnu::cold]] ~driver() { calls_.leave(); }

  Time now() const { return position_.now; }

  /// Whether processes may still be added.
  bool is_fresh() const { return !started_ && position_.injected == 0; }

  /// Collective: begins a call that every rank must make, and refuses others while the result lives.
  auto enter(collective_call call) { return calls_.enter(call); }

  void require_usable() const {
    if (unusable_) fail("the simulation has failed or is running, and cannot be run or changed");
  }

  /// Runs a step after whose failure the simulation's state is unknown, so that it cannot be used again.
  void guarded(function_ref<void()> step) {
    require_usable();
    unusable_ = true;
    step();
    unusable_ = false;
  }

  /// Needs no communication: every rank calls `make(number)`, which returns the event's hash. The next run
  /// compares the hashes.
  void inject(Time at, function_ref<std::uint64_t(std::uint64_t)> make) {
    require_usable();
    require_not_passed("an event at time ", at);
    injections_ = mix(injections_, make(position_.injected));
    ++position_.injected;
  }

  /// Collective. Returns false if an observer ended the run early.
  bool run_until(arithmetic auto end) {
    const auto call = enter("run_until");
    require_same(*network_, "the run",
                 concat("end ", end, ", ", observers_.size(), " observers, ", output_->sinks(),
                        " sinks, injections ", injections_));
    return run_to(checked_time<Time>(end, "end"));
  }

  /// Collective.
  statistics totals() {
    event_counts own = local_->counts();
    own.messages += network_->sent().messages;
    own.message_bytes += network_->sent().bytes;
    const std::chrono::duration<double> took =
        run_time_ + (run_began_ ? network_->now() - *run_began_ : duration{});
    statistics all{all_reduce(*network_, own, std::plus<>{}), earlier_rounds_ + loop_.rounds(),
                   earlier_switches_ + loop_.pacing().protocol_switches(),
                   -least_of_all(*network_, -took.count()),
                   all_reduce(*network_, local_->causes().worst(), rollback_causes::merge)};
    all.rollback_causes.resize(std::min(all.rollback_causes.size(), rollback_causes::reported));
    return all;
  }

  /// Collective.
  [[gnu::cold]] diagnosis diagnose() {
    diagnosis found{time_by_rank(*network_, clock_->spent(), local_->saving_times().all),
                    loop_.ranks_in_use(),
                    balancer_.moves(),
                    all_reduce(*network_, balancer_.processes_sent(), std::plus<>{}),
                    balancer_.processes().obstacles(),
                    {}};
    found.limit = name_limit(found, balancer_.enabled());
    return found;
  }

 private:
  template <time_type>
  friend class run_view;

  void require_not_passed(const char* what, Time at) const {
    if (at >= position_.running_to) return;
    fail(what, at, " is before time ", position_.running_to,
         position_.now == position_.running_to
             ? ", to which the simulation has run"
             : ", to which the saved run was on its way: run to there first");
  }

  /// Opens the files, starts the processes if that is still to do, and finds GVT.
  void prepare() {
    if (files_) files_->open();
    if (!std::exchange(started_, true)) start_processes();
    loop_.find_exact_gvt();
  }

  [[gnu::cold]] void start_processes() {
    run_and_share_errors(*network_, [&] {
      local_->start([&] { require_room(); });
      local_->flush();
    });
    loop_.drain();
    raise_failure(least_failure());
  }

  key_type least_failure() { return least_of_all(*network_, local_->failed().at); }

  /// Throws, on every rank, the message of the rank whose failure has this key.
  [[gnu::noinline]] void raise_failure(const key_type& least) {
    if (least != key_type::none())
      raise_any(*network_, local_->failed().at == least ? local_->failed().message : "");
  }

  bool run_to(Time end) {
    require_not_passed("the end ", end);
    bool complete = true;
    guarded([&] {
      try {
        for (auto& each : observers_) each->begin(end);
        prepare();
        balancer_.enable(balancing_.value_or(!output_->any_per_rank()));
        run_began_ = network_->now();
        const Time began_at = position_.now;
        while (complete && position_.now < end) complete = run_to_next_stop(end);
        if (position_.now == forever<Time>)
          position_.now = position_.running_to = std::max(began_at, after_last_event());
        run_time_ += network_->now() - *std::exchange(run_began_, std::nullopt);
        if (files_) files_->confirm_writes();
        for (auto& each : observers_) each->finish();
      } catch (...) {
        for (auto& each : observers_) each->abandon();
        throw;
      }
    });
    return complete;
  }

  Time latest_final() {
    return all_reduce(*network_, local_->latest_final(),
                      [](Time one, Time other) { return std::max(one, other); });
  }

  Time after_last_event() {
    return on_any_rank(*network_, local_->counts().events_committed > 0) ? just_after(latest_final())
                                                                         : Time{};
  }

  /// Runs to the end, or to the first time before it that an observer has asked for. False if that ends the
  /// run.
  bool run_to_next_stop(Time end) {
    const Time from = position_.now;
    Time stop = end;
    // With nothing left to handle, an endless run would visit stops for ever.
    const bool has_stops = end != forever<Time> || on_any_rank(*network_, local_->any_event_left());
    for (auto& each : observers_) {
      each.next_stop = each->next_stop(from);
      if (has_stops) stop = std::min(stop, each.next_stop);
    }
    position_.running_to = std::max(position_.running_to, stop);
    while (loop_.gvt() < key_type::before(stop)) run_segment(stop);
    loop_.roll_back_and_drain();
    release_output(stop);
    position_.now = stop;
    for (auto& each : observers_) {
      if (each.next_stop == stop && stop != forever<Time> && each->reached()) return false;
    }
    for (auto& each : observers_) each->paused();
    return true;
  }

  /// One segment, and the pause after it.
  void run_segment(Time stop) {
    duration longest = balancer_.before_segment();
    for (auto& each : observers_) longest = std::min(longest, each->longest_segment());
    const round_summary<Time> last = loop_.run_segment(stop, longest);
    // What a speculative handler has thrown is never raised. The pacer has it tried again conservatively.
    const bool failed = last.failed_by(loop_.gvt()) && !loop_.pacing().speculating();
    if (advise_ != nullptr && serial_run_.observe(last.cost.events, loop_.rounds())) advise_();
    if (last.memory.over_limit() && !last.any_failure()) make_room(stop);
    release_output(stop);
    balancer_.after_segment(last);
    if (failed) {
      loop_.drain();
      raise_failure(last.failure);
    }
    if (loop_.gvt() >= key_type::before(stop)) return;
    position_.now = std::max(position_.now, loop_.gvt().time);
    for (auto& each : observers_) each->paused();
  }

  void release_output(Time stop) {
    clock_->restart();
    output_->release(std::min(loop_.gvt().time, stop));
    clock_->charge(network_->rank() < loop_.ranks_in_use() ? activity::output : activity::idle);
  }

  /// Gives up all that a sequential run would not hold, and throws if the rest does not fit either.
  [[gnu::cold]] void make_room(Time stop) {
    loop_.roll_back_and_drain();
    local_->shrink();
    release_output(stop);
    run_and_share_errors(*network_, [&] { require_room(); });
  }

  void require_room() {
    const memory_use use = local_->memory();
    const std::size_t limit = loop_.pacing().memory().limit();
    if (use.backlog_bytes <= limit) return;
    fail("rank ", network_->rank(), " needs ", use.backlog_bytes, " bytes for ", use.pending_events,
         " pending events and ", use.held_records,
         " held records with nothing speculative left, but the memory limit is ", limit,
         " bytes per rank: raise it or use more ranks");
  }

  struct observer_entry {
    std::unique_ptr<observer<Time>> held;
    Time next_stop{};

    observer<Time>* operator->() const { return held.get(); }
  };

  endpoint* network_;
  stopwatch* clock_;
  local_rank<Time>* local_;
  output_stage<Time>* output_;
  void (*advise_)();
  collective_guard calls_;
  round_loop<Time> loop_;
  std::optional<bool> balancing_;
  balancer<Time> balancer_;
  std::unique_ptr<run_files> files_;
  lean_vector<observer_entry> observers_;
  serial_run_detector serial_run_;

  run_position<Time> position_;
  bool started_ = false;
  bool unusable_ = false;
  std::uint64_t injections_ = 0;  // a hash, to compare between ranks
  std::optional<duration> run_began_;
  std::chrono::duration<double> run_time_{};
  std::uint64_t earlier_rounds_ = 0;  // of the run that a checkpoint came from
  std::uint64_t earlier_switches_ = 0;
};

}  // namespace lookback::detail
