#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>

#include "lookback/detail/control/backlog_limit.hpp"
#include "lookback/detail/control/cost_meter.hpp"
#include "lookback/detail/control/memory_budget.hpp"
#include "lookback/detail/control/throttle.hpp"
#include "lookback/detail/net/reduction.hpp"
#include "lookback/detail/sync/gvt.hpp"
#include "lookback/detail/timewarp/speculator.hpp"

namespace lookback::detail {

/// The loop that every protocol runs in: receive, handle a batch, send, and meanwhile compute GVT.
///
/// The protocols differ in the limits that they set and in whether they keep a history:
/// sequential handles everything, conservative what is safe, and optimistic what is within its horizon.
template <class Model>
class rounds {
  using time = typename Model::time;
  using key_type = key<time>;

 public:
  /// When to stop, and under which protocol to run until then.
  struct stretch {
    protocol in_use;
    time end;
    duration longest;
    bool winds_down = false;  ///< lets GVT catch up before a pause, so that settling there undoes little
  };

  rounds(kernel<Model>& rank, std::size_t memory_limit)
      : rank_{&rank}, speculation_{rank}, reduction_{rank.network}, memory_{memory_limit} {}

  /// If set, sees every event just before it is handled for good.
  std::function<void(const event<Model>&)> inspect;

  const key_type& gvt() const { return gvt_.least(); }
  std::uint64_t completed() const { return completed_; }
  std::size_t memory_limit() const { return memory_.limit(); }
  std::size_t bytes() { return rank_->bytes() + rank_->mail.buffer_bytes() + speculation_.past().bytes(); }
  optimistic<Model>& speculation() { return speculation_; }

  /// Collective: runs until the end or a pause, and returns the last ballot. Throws if a rank breaks down.
  ballot<time> run(const stretch& next) {
    // Nothing speculative may reach a rank that handles events for good.
    if (!settled_ && next.in_use != plan_.in_use) settle();
    settled_ = false;
    plan_ = next;
    earliest_pause_ = 0;
    rank_->clock.restart();
    began_ = rank_->clock.last_reading();
    output_bytes_to_pause_ = memory_.output_bytes(rank_->out.record_bytes());
    meter_.restart(reading());
    committed_at_start_ = rank_->counts.events_committed;
    bool voting = false;
    while (true) {
      // While a round is open, a rank goes on for at most one more quota.
      const std::size_t quota = pace().quota() * (voting ? 2 : 1);
      const std::size_t budget = std::min(pace().batch(), quota - std::min(quota, since_cut_));
      const std::size_t done = step(budget);
      since_cut_ += done;
      if (!voting && (done < budget || since_cut_ >= quota)) {
        reduction_.start(cut());
        voting = true;
      }
      if (voting && reduction_.poll()) {
        voting = false;
        if (conclude(reduction_.result())) break;
      } else if (done == 0) {
        rank_->network.idle();
      }
      rank_->clock.charge(done == 0 ? activity::waiting : activity::communication);
    }
    rank_->pending.set_limits({});
    rank_->network.finish_sends(channel::reduction);
    if (reduction_.result().broken) {
      rank_->drain();
      raise_any(rank_->network, breakdown_);
    }
    return reduction_.result();
  }

  /// Collective: undoes whatever is not final, waits for all events in flight, and makes GVT exact.
  void settle() {
    run_and_share_errors(rank_->network, [&] {
      if (!breakdown_.empty()) throw error{breakdown_};  // from after the last ballot
      speculation_.take_back(gvt());
      rank_->mail.flush();
    });
    rank_->drain();
    restart();
    settled_ = true;
  }

  /// Collective: finds GVT while nothing is in flight or speculative.
  void restart() { gvt_.update(least_of_all(rank_->network, rank_->least_pending()), key_type::none()); }

 private:
  static constexpr std::uint64_t rounds_to_wind_down = 8;

  bool speculating() const { return plan_.in_use == protocol::optimistic; }
  throttle& pace() { return paces_[speculating() ? 1 : 0]; }

  time reach() { return later_by(gvt().time, pace().template span<time>()); }

  /// One batch. A fault outside a handler ends this rank's work, but it keeps voting so that all hear of it.
  std::size_t step(std::size_t budget) {
    if (!breakdown_.empty()) return 0;
    std::size_t done = 0;
    breakdown_ = attempt([&] {
      if (rank_->receive()) rank_->clock.charge(activity::communication);
      rank_->pending.set_limits(current_limits());
      done = speculating() ? speculation_.work(budget) : work_for_good(budget);
      if (done > 0) rank_->clock.charge(activity::handling);
      rank_->mail.flush();
    });
    return done;
  }

  std::size_t work_for_good(std::size_t budget) {
    const auto handle = [&](auto chosen, auto& receiver, const delivery& to, const event<Model>& next)
        __attribute__((always_inline)) {
      if (inspect) [[unlikely]] {
        inspect(next);
      }
      rank_->commit(chosen, receiver, to, next);
    };
    return rank_->template work<sends_are::final>(
        budget, [](const event<Model>&) {}, handle,
        [&](const event<Model>& anti) { speculation_.cancel(anti); });
  }

  limits<time> current_limits() {
    limits<time> allowed{key_type::none(), long_ago<time>,
                         std::min({key_type::before(plan_.end), rank_->failed.at, speculation_.thrown(),
                                   rank_->first_windowed(gvt())})};
    if (plan_.in_use == protocol::sequential) return allowed;
    if (rank_->network.size() > 1) allowed.safe = gvt_.safe_bound(rank_->settings.lookahead);
    if (!speculating()) {
      allowed.ready = gvt().time;
      allowed.quota = pace().quota();
    }
    const time ahead = reach();
    if (speculating() && pace().may_speculate(speculation_.past().entries())) {
      allowed.horizon = rank_->settings.horizon ? later_by(gvt().time, *rank_->settings.horizon) : ahead;
    }
    if (caution_.needed() && gvt() != key_type::none()) {
      allowed.cap = std::min(allowed.cap, std::max(gvt().next_depth(), key_type::before(ahead)));
    }
    return allowed;
  }

  meter::reading reading() {
    return {rank_->clock.spent(), rank_->counts.events_undone, rank_->network.sent().bytes, bytes()};
  }

  ballot<time> cut() {
    const key_type thrown = speculation_.retry_thrown();
    const auto mail = rank_->mail.cut();
    const meter::reading now = reading();
    const meter::round_cost cost = meter_.close_round(now, std::exchange(since_cut_, 0));
    pace().owe(cost.undone);
    rank_->counts.peak_memory = std::max<std::uint64_t>(rank_->counts.peak_memory, now.held_bytes);
    const duration elapsed = rank_->clock.last_reading() - began_;
    return {
        .pending = rank_->least_pending(mail.least_sent),
        .in_flight = mail.least_sent,
        .failure = std::min(thrown, rank_->failed.at),
        .unreceived = mail.unreceived,
        .headroom = static_cast<std::int64_t>(memory_.limit()) - static_cast<std::int64_t>(now.held_bytes),
        .events = static_cast<std::int64_t>(rank_->counts.events_committed - committed_at_start_),
        .pile = rank_->bytes(),
        .elapsed = elapsed,
        .overhead_ns = static_cast<float>(cost.overhead_ns),
        .wasted_ns = rank_->settings.horizon ? 0 : static_cast<float>(cost.wasted_ns),
        .pause = elapsed >= plan_.longest || rank_->out.record_bytes() > output_bytes_to_pause_,
        .clogged = memory_.clogged(speculation_.past().log_bytes()),
        .broken = !breakdown_.empty()};
  }

  /// Acts on a completed round. True if all ranks now leave the loop.
  bool conclude(const ballot<time>& all) {
    ++completed_;
    if (all.broken) return true;
    if (all.conclusive()) {
      const time previous = gvt().time;
      gvt_.update(all.pending, all.in_flight);
      if (gvt() < key_type::before(plan_.end))
        pace().gvt_advanced(static_cast<double>(gvt().time) - static_cast<double>(previous));
    }
    if (breakdown_.empty()) breakdown_ = attempt([&] { prepare_next(all); });

    // After a certain failure, nothing may come between the ranks and its key.
    if (all.failed_by(gvt())) return true;
    if (all.any_failure() && !speculating()) return false;
    if (all.cramped() || gvt() >= key_type::before(plan_.end)) return true;
    if (all.pause && std::exchange(plan_.winds_down, false)) {
      plan_.end = std::min(plan_.end, reach());
      earliest_pause_ = completed_ + rounds_to_wind_down;
    }
    return all.pause && completed_ >= earliest_pause_;
  }

  /// Frees what is final, and sets the pace of the next round.
  void prepare_next(const ballot<time>& all) {
    const std::size_t held_before = bytes();
    pace().repay(speculation_.past().collect_fossils(gvt()));
    meter_.discount(held_before - std::min(held_before, bytes()));
    memory_.update(rank_->pending.size() * sizeof(event<Model>) + rank_->processes.bytes(), all.headroom);

    caution_.observe(static_cast<double>(all.pile) / rank_->network.size());
    if (all.clogged || memory_.tight()) caution_.demand();
    pace().adapt(
        {all.overhead_ns, all.wasted_ns, meter_.event_ns(), memory_.events_per_round(meter_.event_bytes())});
  }

  kernel<Model>* rank_;
  optimistic<Model> speculation_;
  reduction<ballot<time>, combine_ballots> reduction_;
  memory_budget memory_;
  meter meter_;
  detail::gvt<time> gvt_;
  std::array<throttle, 2> paces_;
  backlog_limit caution_;

  stretch plan_{};
  duration began_{};
  std::uint64_t committed_at_start_ = 0;
  std::size_t output_bytes_to_pause_ = 0;
  std::string breakdown_;
  std::uint64_t completed_ = 0;
  std::uint64_t earliest_pause_ = 0;
  std::size_t since_cut_ = 0;
  bool settled_ = true;
};

}  // namespace lookback::detail
