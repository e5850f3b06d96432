#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <tuple>
#include <utility>

#include "lookback/detail/control/cost_meter.hpp"
#include "lookback/detail/control/pacer.hpp"
#include "lookback/detail/net/reduction.hpp"
#include "lookback/detail/sync/event_channel.hpp"
#include "lookback/detail/sync/gvt.hpp"
#include "lookback/detail/sync/local_rank.hpp"

// The loop that every protocol runs in. A rank receives, handles a batch of events and sends, again and
// again. When it has used up its quota or has nothing to do, it contributes a summary to a non-blocking
// reduction, and works on while that is summed. The sum ends the round: it gives every rank the new global
// virtual time (GVT; after Mattern, 1993) and the figures by which the pacer steers.
//
// The protocols differ only in the limits that the pacer sets, and in whether events are logged so that they
// can be undone.

namespace lookback::detail {

template <time_type Time>
class round_loop final : cargo {
  using key_type = key<Time>;
  using summary = round_summary<Time>;

 public:
  round_loop(endpoint& network, event_channel& events, local_rank<Time>& local, stopwatch& clock,
             const pacing_options<Time>& pacing)
      : network_{&network},
        events_{&events},
        local_{&local},
        clock_{&clock},
        lookahead_{pacing.lookahead},
        pacer_{pacing},
        reduction_{network} {}

  const key_type& gvt() const { return gvt_.least(); }
  const pacer<Time>& pacing() const { return pacer_; }
  std::uint64_t rounds() const { return rounds_; }

  /// The bytes that count against the memory limit.
  std::size_t counted_bytes() const { return counted_bytes(local_->memory()); }

  /// Collective: runs rounds under one protocol until `end` or a pause, and returns the last one's summary.
  /// If a rank meets an error outside a handler, every rank throws.
  summary run_segment(Time end, duration longest) {
    begin_segment(end, longest);
    summary last{};
    if (network_->rank() < ranks_in_use_) last = run_rounds();
    if (ranks_in_use_ < network_->size()) inform_idle_ranks(last);
    return end_segment(last);
  }

  void allow_merging(bool allowed) { pacer_.allow_merging(allowed); }
  int ranks_in_use() const { return ranks_in_use_; }

  /// On all ranks, while nothing is speculative or in flight: only the first so many take part in rounds from
  /// now on.
  void use_ranks(int ranks) {
    ranks_in_use_ = ranks;
    events_->restart();
    set_relaying(false);
    pacer_.use_ranks(ranks);
    network_->set_resting(network_->rank() >= ranks);
  }

  /// Collective: undoes whatever is not final, waits for all events in flight, and makes GVT exact.
  [[gnu::noinline]] void roll_back_and_drain() {
    run_and_share_errors(*network_, [&] {
      breakdown_.throw_if_any();  // one that came after this rank's last contribution
      local_->roll_back_to(gvt());
      local_->flush();
    });
    drain();
    find_exact_gvt();
    drained_ = true;
  }

  /// Collective: as `roll_back_and_drain`, in the middle of a run. The work is then not simply speculated on
  /// again.
  void interrupt_speculation() {
    roll_back_and_drain();
    pacer_.recover_from(gvt());
  }

  /// Collective: waits for all events in flight.
  [[gnu::noinline]] void drain() {
    if (events_->relays()) deliver_relayed();
    events_->drain([&](reader& batch) { local_->accept(batch); });
  }

  /// Collective: finds GVT while nothing is in flight or speculative.
  [[gnu::noinline]] void find_exact_gvt() {
    gvt_.update(least_of_all(*network_, local_->least_pending(key_type::none())), key_type::none());
  }

 private:
  summary run_rounds() {
    for (bool summing = false;;) {
      const std::size_t quota = pacer_.quota() * (summing ? 2 : 1);
      const std::size_t budget = std::min(pacer_.batch(), quota - std::min(quota, handled_));
      const std::size_t done = run_batch(budget);
      handled_ += done;
      const bool stopped = done < budget || handled_ >= quota;
      // Without speculation nothing can be late, so a batch may as well fill up.
      if (!events_->relays() && (stopped || pacer_.speculating())) flush();
      if (!summing && stopped) {
        reduction_.start(own_summary());
        summing = true;
      }
      if (summing && reduction_.poll()) {
        summing = false;
        if (end_round(reduction_.result())) return reduction_.result();
      } else if (done == 0) {
        network_->idle();
      }
      clock_->charge(done == 0 ? activity::waiting : activity::communication);
    }
  }

  /// Collective: the ranks that have sat a segment out take over what rank 0 has learnt in it.
  [[gnu::noinline]] void inform_idle_ranks(summary& last) {
    struct news {
      summary last;
      global_virtual_time<Time> gvt;
      pacer<Time> pacing;
      std::uint64_t rounds;
    };
    const news told = all_reduce(*network_, news{last, gvt_, pacer_, rounds_},
                                 [](const news& low, const news&) { return low; });
    if (network_->rank() < ranks_in_use_) return;
    std::tie(last, gvt_, pacer_, rounds_) = std::tie(told.last, told.gvt, told.pacing, told.rounds);
    clock_->charge(activity::idle);
  }

  std::size_t counted_bytes(const memory_use& use) const {
    return use.counted_bytes + events_->buffer_bytes();
  }

  cost_meter::reading reading(const memory_use& use) const {
    return {clock_->spent(), local_->counts().events_undone, network_->sent().bytes, counted_bytes(use)};
  }

  void begin_segment(Time end, duration longest) {
    const protocol before = pacer_.in_use();
    pacer_.begin_segment(gvt(), end, longest);
    // A rank that handles events for good could not undo one, so nothing speculative may still reach it.
    if (!drained_ && pacer_.in_use() != before) roll_back_and_drain();
    drained_ = false;
    clock_->restart();
    began_ = clock_->last_reading();
    const memory_use use = local_->memory();
    output_bytes_to_pause_ = pacer_.memory().output_bytes(use.output_bytes);
    meter_.restart(reading(use));
    first_saves_before_ = local_->saving_times().first;
    committed_before_ = local_->counts().events_committed;
  }

  summary end_segment(const summary& last) {
    local_->set_limits({});
    network_->finish_sends(channel::reduction);
    if (last.broken) {
      drain();
      raise_any(*network_, breakdown_.message());
    }
    if (wants_other_routes(last)) {
      flush();  // a batch that was begun under one kind of route must not go by the other
      drain();
      set_relaying(!events_->relays());
    }
    wants_other_routes_ = false;
    pacer_.end_segment(last, gvt());
    return last;
  }

  /// Events are relayed once half of the ranks want that, and until only a quarter do.
  bool wants_other_routes(const summary& all) const {
    return events_->relays() ? 4 * all.cost.want_relaying < ranks_in_use_
                             : 2 * all.cost.want_relaying > ranks_in_use_;
  }

  void set_relaying(bool relaying) {
    reduction_.limit_to(ranks_in_use_, relaying ? static_cast<cargo*>(this) : nullptr);
    pacer_.set_relaying(relaying);
    events_->relay_over(relaying ? &reduction_.grid() : nullptr);
  }

  void load(int hop, bytes& message) override {
    flush();
    events_->take_held(hop, message);
  }

  void unload(byte_view loaded) override {
    for (reader batches{loaded}; !batches.done() && !breakdown_;) {
      reader batch{batches.read_sized()};
      breakdown_.attempt([&] { local_->accept(batch); });
    }
  }

  void flush() {
    if (!breakdown_) breakdown_.attempt([&] { local_->flush(); });
  }

  /// Collective: a reduction for the sake of its cargo.
  [[gnu::noinline]] void deliver_relayed() {
    if (network_->rank() < ranks_in_use_) {
      for (reduction_.start({}); !reduction_.poll();) network_->idle();
      network_->finish_sends(channel::reduction);
    }
    raise_any(*network_, breakdown_.message());
  }

  /// Receives, and handles up to `budget` events. An error outside a handler ends this rank's work,
  /// but the rank stays in the rounds so that all hear of it.
  std::size_t run_batch(std::size_t budget) {
    if (breakdown_) return 0;
    std::size_t done = 0;
    breakdown_.attempt([&] {
      if (ranks_in_use_ > 1 && !events_->relays() &&
          events_->receive([&](reader& batch) { local_->accept(batch); }))
        clock_->charge(activity::communication);
      local_->set_limits(pacer_.limits_for(gvt(), gvt_.safe_bound(lookahead_), local_->history_entries()));
      done = pacer_.speculating() ? local_->run_speculatively(budget) : local_->run_safe_events(budget);
      network_->worked(done);
      if (done > 0) clock_->charge(activity::handling);
    });
    return done;
  }

  /// Ends this rank's epoch, and returns its contribution to the round.
  summary own_summary() {
    const key_type thrown = local_->retry_thrown();
    const key_type in_flight = local_->take_least_sent();
    const memory_use use = local_->memory();
    const cost_meter::reading now = reading(use);
    const cost_meter::round_cost cost = meter_.close_round(now, std::exchange(handled_, 0));
    pacer_.count_undone(cost.undone);
    event_counts& counts = local_->counts();
    counts.peak_memory = std::max<std::uint64_t>(counts.peak_memory, now.held_bytes);
    const duration setting_up = local_->saving_times().first - first_saves_before_;
    const duration elapsed = std::max(duration{}, clock_->last_reading() - began_ - setting_up);
    const memory_budget& budget = pacer_.memory();
    return {
        .gvt{local_->least_pending(in_flight), in_flight, events_->end_epoch()},
        .memory{static_cast<std::int64_t>(budget.limit()) - static_cast<std::int64_t>(now.held_bytes),
                std::max(use.backlog_bytes, use.usual_backlog_bytes), budget.history_stuck(use.log_bytes)},
        .cost{static_cast<std::int64_t>(counts.events_committed - committed_before_), elapsed, setting_up,
              static_cast<float>(cost.overhead_ns), static_cast<float>(cost.wasted_ns),
              events_->wants_relaying(ranks_in_use_) ? 1 : 0},
        .failure = std::min(thrown, local_->failed().at),
        .wants_pause =
            pacer_.time_is_up(elapsed) || wants_other_routes_ || use.output_bytes > output_bytes_to_pause_,
        .broken = static_cast<bool>(breakdown_)};
  }

  /// Moves GVT, frees what is final, and adapts the pace. True if the segment ends, as it then does on every
  /// rank.
  bool end_round(const summary& all) {
    ++rounds_;
    if (all.broken) return true;
    wants_other_routes_ = wants_other_routes(all);
    if (all.gvt.conclusive()) {
      const key_type before = gvt();
      gvt_.update(all.gvt.pending, all.gvt.in_flight);
      if (events_->arrive_within_round()) gvt_.note_arrival();
      pacer_.gvt_moved(before, gvt());
    }
    std::size_t committed = 0;
    if (pacer_.speculating() && !breakdown_) {
      const std::size_t held = counted_bytes();
      clock_->charge(activity::communication);
      breakdown_.attempt([&] { committed = local_->collect_fossils(gvt()); });
      clock_->charge(activity::handling);  // since longer rounds would not save any of it
      meter_.discount(held - std::min(held, counted_bytes()));
    }
    pacer_.adapt(all, {meter_.event_ns(), meter_.event_bytes(), local_->memory().model_bytes, committed});
    return pacer_.ends_segment(all, gvt());
  }

  endpoint* network_;
  event_channel* events_;
  local_rank<Time>* local_;
  stopwatch* clock_;
  Time lookahead_;
  pacer<Time> pacer_;
  cost_meter meter_;
  global_virtual_time<Time> gvt_;
  reduction<summary, std::plus<>> reduction_;
  first_error breakdown_;
  int ranks_in_use_ = network_->size();
  std::uint64_t rounds_ = 0;
  std::size_t handled_ = 0;  // since this rank's last contribution
  bool wants_other_routes_ = false;
  bool drained_ = true;  // nothing is speculative or in flight

  // The present segment.
  duration began_{};
  duration first_saves_before_{};
  std::uint64_t committed_before_ = 0;
  std::size_t output_bytes_to_pause_ = 0;
};

}  // namespace lookback::detail
