#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>

#include "lookback/detail/control/rank_selector.hpp"
#include "lookback/detail/migration/planning.hpp"
#include "lookback/detail/sync/round_loop.hpp"

// Evens out the load while a run goes on, and uses fewer ranks where that is faster. In a pause it adds up
// what the ranks have measured, lets the `rank_selector` decide, plans a division, and has the processes
// moved. Nothing here affects a result.

namespace lookback::detail {

template <time_type Time>
class balancer {
 public:
  balancer(endpoint& network, round_loop<Time>& loop, local_rank<Time>& local, const stopwatch& clock,
           movable_processes& processes, process_line line)
      : network_{&network},
        loop_{&loop},
        local_{&local},
        clock_{&clock},
        processes_{&processes},
        line_{line} {}

  bool enabled() const { return enabled_; }
  std::uint64_t moves() const { return moves_; }
  std::uint64_t processes_sent() const { return processes_sent_; }
  const movable_processes& processes() const { return *processes_; }
  const process_line& line() const { return line_; }

  /// Before each run.
  void enable(bool wanted) {
    // A group cannot part from those of its processes that stay put.
    const bool grouped = line_.units != process_line::finest_for(network_->size()).units;
    enabled_ =
        wanted && network_->size() > 1 && processes_->any_free() && (processes_->all_free() || !grouped);
    loop_->allow_merging(enabled_ && processes_->all_free());
    if (enabled_ && !selector_) selector_.emplace(network_->size(), processes_->all_free());
  }

  /// Collective: may move processes, and returns how long the segment should last at most.
  duration before_segment() {
    if (!enabled_) return duration::max();
    if (seconds(in_rounds_) >= rank_selector::shortest_sample) decide();
    began_ = network_->now();
    return std::chrono::duration_cast<duration>(std::chrono::duration<double>{selector_->slice()});
  }

  /// After the segment's output has been written, since that too depends on the ranks in use.
  void after_segment(const round_summary<Time>& last) {
    if (!enabled_) return;
    in_rounds_ += last.cost.elapsed;
    events_ += last.cost.events;
    spent_ += network_->now() - began_ - last.cost.setting_up;
  }

  /// Collective, in a pause. It does nothing if a handler has thrown, since that state is half changed.
  [[gnu::cold]] bool move_to(const division& next) {
    loop_->interrupt_speculation();
    if (on_any_rank(*network_, local_->failed().at != key<Time>::none())) return false;
    local_->prepare_to_move();
    processes_sent_ += processes_->move(*network_, next);
    loop_->use_ranks(processes_->all_free() ? next.ranks_in_use() : network_->size());
    present_ = next;
    ++moves_;
    return true;
  }

 private:
  /// A rank's running totals.
  struct reading {
    duration handling{};
    duration saving{};
    std::uint64_t committed = 0;
    std::uint64_t undone = 0;
  };

  static double seconds(duration span) { return std::chrono::duration<double>{span}.count(); }

  reading read() const {
    return {clock_->spent()[activity::handling], local_->saving_times().all,
            local_->counts().events_committed, local_->counts().events_undone};
  }

  /// The time since the last call that this rank has spent on work that still stands.
  double take_busy_time() {
    const reading now = read(), then = std::exchange(last_, now);
    const auto undone = static_cast<double>(now.undone - then.undone);
    const double handled =
        static_cast<double>(static_cast<std::int64_t>(now.committed - then.committed)) + undone;
    const double handling = seconds(now.handling - then.handling - (now.saving - then.saving));
    return handled > undone ? std::max(0.0, handling) * (1 - undone / handled) : 0;
  }

  [[gnu::noinline]] void decide() {
    const double busy = take_busy_time();
    recent_busy_ += busy;
    const movable_bytes size = processes_->memory();
    const rank_selector::sample own{
        std::max(seconds(spent_), 1e-9),
        static_cast<double>(std::max<std::int64_t>(events_, 0)),
        static_cast<double>(loop_->gvt().time) - static_cast<double>(std::exchange(gvt_, loop_->gvt().time)),
        busy,
        busy,
        static_cast<double>(size.states + size.events)};
    const auto all =
        all_reduce(*network_, own, [](const rank_selector::sample& low, const rank_selector::sample& high) {
          return rank_selector::sample{low.seconds,
                                       low.events,
                                       low.advance,
                                       low.busy + high.busy,
                                       std::max(low.busiest, high.busiest),
                                       low.bytes + high.bytes};
        });
    in_rounds_ = spent_ = {};
    events_ = 0;
    if (const std::optional<int> width = selector_->observe(all)) spread_over(*width, size);
    processes_->fade_load();
    recent_busy_ /= 2;
  }

  [[gnu::cold]] void spread_over(int width, movable_bytes size) {
    const duration began = network_->now();
    if (!present_) present_ = division::even(line_, network_->size(), network_->size());
    const division next = plan_division(*network_, *present_, width, processes_->load(line_), recent_busy_);
    if (!on_any_rank(*network_, processes_->would_move(next, network_->rank())) ||
        !fits_in_memory(*network_, *present_, next, size, loop_->pacing().memory().limit()) || !move_to(next))
      return selector_->refused(width);
    selector_->moved(width, -least_of_all(*network_, -seconds(network_->now() - began)));
    last_ = read();
    recent_busy_ = 0;
  }

  endpoint* network_;
  round_loop<Time>* loop_;
  local_rank<Time>* local_;
  const stopwatch* clock_;
  movable_processes* processes_;
  process_line line_;
  bool enabled_ = false;
  std::optional<rank_selector> selector_;
  std::optional<division> present_;  // even, until the first move
  std::uint64_t moves_ = 0;
  std::uint64_t processes_sent_ = 0;

  // Since the last decision.
  duration began_{};
  duration in_rounds_{};  // this is the same on all ranks
  duration spent_{};
  std::int64_t events_ = 0;
  Time gvt_{};
  reading last_;
  double recent_busy_ = 0;  // it fades as the counts of events do
};

}  // namespace lookback::detail
