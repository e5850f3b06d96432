#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "lookback/detail/control/protocol_selector.hpp"
#include "lookback/detail/driver/committed_output.hpp"
#include "lookback/detail/driver/observer.hpp"
#include "lookback/detail/driver/speculation_advice.hpp"
#include "lookback/detail/net/collective_guard.hpp"
#include "lookback/detail/sync/round_loop.hpp"

namespace lookback::detail {

/// Where a simulation stands between runs. With the states, the pending events and the held records, this is
/// all that a checkpoint stores.
template <time_type Time>
struct standing {
  Time now{};         ///< every event before this has been handled
  Time running_to{};  ///< and none from this on
  std::uint64_t injected = 0;
  std::uint64_t earlier_rounds = 0;
  std::uint64_t protocol_switches = 0;
  std::chrono::duration<double> run_time{};
};

/// Takes a simulation through its runs: starts it, alternates rounds with pauses, and raises its errors.
/// Every public function is collective.
template <class Model>
class engine {
 public:
  using time = typename Model::time;

  engine(const communicator& group, const options<time>& given)
      : rank{group, given}, loop{rank, validated_memory_limit()} {}
  engine(const engine&) = delete;
  engine& operator=(const engine&) = delete;
  ~engine() { others.leave(); }

  kernel<Model> rank;
  collective_guard others{rank.network};
  rounds<Model> loop;
  committed_output<Model> output;
  standing<time> status;
  std::unique_ptr<run_files> files;
  bool started = false;

  template <class Process>
  process_range add(std::uint64_t count, auto&& make, const partition& rule) {
    constexpr std::size_t type = Model::template process_index<Process>;
    const auto call = others.enter("add");
    require_same(rank.network, "the processes to add",
                 concat(count, " of type ", type, " under partition ", rule.shape()));
    if (started || status.injected > 0) fail("processes must be added before the first run or injection");
    if (std::exchange(added_[type], true)) fail("the processes of one type must be added in one call");
    if (count > most_processes - rank.out.processes.size())
      fail("adding ", count, " processes passes the limit of ", most_processes);

    auto& group = rank.processes.template of<Process>();
    const auto size = static_cast<std::uint32_t>(count);
    guarded([&] {
      placement where;
      large_vector<process_slot<Model, Process>> made;
      run_and_share_errors(rank.network, [&] {
        where = rank.sequential() ? placement{partition::block(), size, rank.network.rank(), 1}
                                  : placement{rule, size, rank.network.rank(), rank.network.size()};
        if (std::uint64_t{where.size()} * sizeof(process_slot<Model, Process>) >
            rank.network.memory_share()) {
          fail("the ", where.size(), " processes of rank ", rank.network.rank(),
               " do not fit in its memory: use more nodes");
        }
        made.reserve(where.size());
        for (std::uint32_t slot = 0; slot < where.size(); ++slot)
          made.emplace_back(make, std::size_t{where.item(slot)});
      });
      require_one_owner(where, count);
      group = {{rank.out.processes.add(type, size), std::move(where)}, std::move(made)};
    });
    rank.processes.index();
    return group.ids;
  }

  void add_observer(std::unique_ptr<observer<time>> added, bool first = false) {
    require_unspoiled();
    observers_.insert(first ? observers_.begin() : observers_.end(), std::move(added));
  }

  void add_sink(std::unique_ptr<sink<typename Model::record>> added) {
    require_unspoiled();
    output.sinks.push_back(std::move(added));
  }

  /// Needs no communication: every rank makes the event, and the receiver's rank keeps it.
  template <class Event>
  void inject(process_id to, time at, Event&& value, priority order) {
    require_unspoiled();
    require_not_passed("an event at time ", at);
    const std::uint64_t hash = mix(mix(rank.settings.seed, status.injected + 1), ~std::uint64_t{});
    std::uint64_t unused_count = 0;
    const auto outside = stand_in<Model>(long_ago<time>, to);
    context<Model>{rank.out, outside, to, hash, at, unused_count}.send_at(to, at, std::forward<Event>(value),
                                                                          order);
    event<Model>& made = rank.out.sends[rank.out.sends.begin()];
    made.tie = {0, made.tie.priority()};  // with unsigned time, the time 0 is not after `long_ago`
    made.order = link_order(rank.out.link_salt, made.time, outside_world, status.injected++);
    injections_ = mix(injections_, event_hash(made.id, made.time, to));
    const bool here = rank.processes.placement_for(made).slot(made.target) != placement::elsewhere;
    if (here) return rank.template deliver<sends_are::final>();
    rank.out.discard_from({rank.out.sends.begin(), rank.out.records.size()});
  }

  /// Returns false if an observer ended the run early.
  bool run_until(arithmetic auto end) {
    const auto call = others.enter("run_until");
    require_same(rank.network, "the run",
                 concat("end ", end, ", ", observers_.size(), " observers, ", output.sinks.size(),
                        " sinks, injections ", injections_));
    return run_to(checked_time<time>(end, "end"));
  }

  /// Opens the files, starts the processes if that is still to do, and finds GVT.
  void prepare() {
    if (files) files->open();
    if (!std::exchange(started, true)) start_processes();
    loop.restart();
  }

  /// In a pause, takes back all speculation. Returns false if a handler has thrown for certain: its state is
  /// then half changed, and the run will fail once all earlier events have been handled.
  bool settle() {
    loop.settle();
    wary_at_ = loop.gvt().time;
    return least_of_all(rank.network, rank.failed.at) == key<time>::none();
  }

  /// The greatest time of any final event, or 0.
  time latest_event() {
    return all_reduce(rank.network, rank.latest_committed,
                      [](time one, time other) { return std::max(one, other); });
  }

  statistics totals() {
    event_counts own = rank.counts;
    own.messages += rank.network.sent().messages;
    own.message_bytes += rank.network.sent().bytes;
    const std::chrono::duration<double> took =
        status.run_time + (run_began_ ? rank.network.now() - *run_began_ : duration{});
    return {all_reduce(rank.network, own, std::plus<>{}), status.earlier_rounds + loop.completed(),
            status.protocol_switches, -least_of_all(rank.network, -took.count()),
            rank.causes.worst(rank.network)};
  }

  /// Runs a step after whose failure the simulation's state is unknown.
  void guarded(auto&& step) {
    require_unspoiled();
    spoiled_ = true;
    step();
    spoiled_ = false;
  }

 private:
  static constexpr std::uint32_t most_processes = std::numeric_limits<std::uint32_t>::max() - 1;
  static constexpr process_id outside_world{most_processes};  // the sender of all injections, for their order
  static constexpr duration longest_stretch = std::chrono::milliseconds{50};

  void require_unspoiled() const {
    if (spoiled_) fail("the simulation has failed or is running, and cannot be run or changed");
  }

  void require_not_passed(const char* what, time at) const {
    if (at >= status.running_to) return;
    fail(what, at, " is before time ", status.running_to,
         status.now == status.running_to ? ", to which the simulation has run"
                                         : ", to which the saved run was on its way: run to there first");
  }

  std::size_t validated_memory_limit() {
    const options<time>& given = rank.settings;
    require_same(rank.network, "the options", describe(given));
    checked_time<time>(given.lookahead, "lookahead");
    if (given.horizon) checked_time<time>(*given.horizon, "horizon");
    if (given.protocol == protocol::optimistic) require_restorable<Model>();
    const std::size_t share = rank.network.memory_share();
    const std::size_t greatest = std::numeric_limits<std::int64_t>::max() / 2;
    return least_of_all(rank.network, std::min(given.memory_limit.value_or(share / 2), greatest));
  }

  /// Catches a partition function that is not the same on all ranks, or in all calls.
  void require_one_owner(const placement& where, std::uint64_t count) {
    if (!where.is_custom()) return;
    std::uint64_t view = 0;
    run_and_share_errors(rank.network, [&] {
      for (std::uint32_t item = 0; item < count; ++item) {
        const int owner = where.owner(item);
        if ((owner == rank.network.rank()) != (where.slot(item) != placement::elsewhere))
          fail("the partition gives item ", item,
               " another rank when it is asked again: make it a pure function");
        view = mix(view, static_cast<std::uint64_t>(owner));
      }
    });
    require_same(rank.network, "the partition", concat("hash ", view));
  }

  void start_processes() {
    run_and_share_errors(rank.network, [&] {
      const handler_scope starting;
      rank.processes.for_each_group([&](auto& group) {
        for (std::uint32_t slot = 0; slot < group.slots.size(); ++slot)
          start(group.slots[slot], group.id_of(slot), slot);
      });
      rank.mail.flush();
    });
    rank.drain();
    raise_failure(least_of_all(rank.network, rank.failed.at));
  }

  void start(auto& fresh, process_id self, std::uint32_t slot) {
    const auto before = rank.out.here();
    try {
      invoke_start<Model>(fresh.state, fresh.past.ties, self, rank.settings.seed, rank.out);
      rank.rearm(fresh, self, slot);
    } catch (...) {
      rank.out.discard_from(before);
      rank.hold_failure({time{}, tiebreak::first(), static_cast<std::uint64_t>(self)}, self, nullptr);
    }
    rank.template deliver<sends_are::final>();
    require_room();
  }

  void raise_failure(const key<time>& least) {
    if (least != key<time>::none())
      raise_any(rank.network, rank.failed.at == least ? rank.failed.message : "");
  }

  bool run_to(time end) {
    require_not_passed("the end ", end);
    bool complete = true;
    guarded([&] {
      try {
        for (auto& each : observers_) each->begin(end);
        prepare();
        run_began_ = rank.network.now();
        const time began_at = status.now;
        while (complete && status.now < end) complete = run_to_next_stop(end);
        if (status.now == forever<time>)
          status.now = status.running_to = std::max(began_at, after_last_event());
        status.run_time += rank.network.now() - *std::exchange(run_began_, std::nullopt);
        if (files) files->confirm_writes();
        for (auto& each : observers_) each->finish();
      } catch (...) {
        for (auto& each : observers_) each->abandon();
        throw;
      }
    });
    return complete;
  }

  time after_last_event() {
    const bool any = all_reduce(rank.network, rank.counts.events_committed, std::plus<>{}) > 0;
    return any ? just_after(latest_event()) : time{};
  }

  /// Garbage must not count, since it lingers for longer under one protocol than under another.
  bool any_event_left() {
    if (rank.pending.may_be_all_garbage()) rank.purge();
    return on_any_rank(rank.network, rank.least_pending().time < forever<time>);
  }

  bool run_to_next_stop(time end) {
    std::vector<time> stops;
    for (auto& each : observers_) stops.push_back(each->next_stop(status.now));
    time stop = end;
    // With nothing left to handle, an endless run would visit stops for ever.
    if (end != forever<time> || any_event_left()) {
      for (const time wanted : stops) stop = std::min(stop, wanted);
    }
    status.running_to = std::max(status.running_to, stop);
    while (loop.gvt() < key<time>::before(stop)) run_stretch(stop);
    loop.settle();
    release_output(stop);
    status.now = stop;
    for (std::size_t index = 0; index < stops.size(); ++index) {
      if (stops[index] == stop && stop != forever<time> && observers_[index]->reached()) return false;
    }
    for (auto& each : observers_) each->paused();
    return true;
  }

  /// Once speculation has been taken back, single conservative rounds take GVT to a later time, so that it
  /// cannot be done and taken back for ever. They need no history, and what they throw is certain. One round
  /// would not do: ties with differing windows are not handled in key order, so none of their history is
  /// freed before the last of them.
  bool wary() const { return wary_at_ == loop.gvt().time; }

  protocol protocol_now() const {
    if (rank.sequential()) return protocol::sequential;
    if (rank.network.size() == 1) return protocol::conservative;  // nothing can arrive late, so all is safe
    if (wary()) return protocol::conservative;
    if (rank.settings.protocol != protocol::automatic) return rank.settings.protocol;
    return Model::speculative ? chooser_.current() : protocol::conservative;
  }

  void run_stretch(time stop) {
    const bool automatic = rank.settings.protocol == protocol::automatic && !rank.sequential();
    const bool choosing = automatic && Model::speculative && !wary();
    const protocol in_use = protocol_now();
    duration longest = choosing ? std::min(chooser_.slice(), longest_stretch) : longest_stretch;
    for (auto& each : observers_) longest = std::min(longest, each->patience());

    const bool speculating = in_use == protocol::optimistic;
    const ballot<time> last =
        loop.run({in_use, stop, wary() ? duration{} : longest, choosing && speculating});
    const bool failed = last.failed_by(loop.gvt());
    if (choosing) chooser_.observe(last.events, last.elapsed);
    if (automatic && !Model::speculative && !rank.settings.quiet && rank.network.rank() == 0)
      advice_.observe(last.events, loop.completed());
    if (speculating && (failed || last.cramped() || protocol_now() != in_use)) wary_at_ = loop.gvt().time;
    if (last.headroom < 0 && !last.any_failure()) make_room(stop);
    release_output(stop);
    if (failed && !speculating) {
      rank.drain();
      raise_failure(last.failure);
    }

    if (choosing && chooser_.current() != in_use) ++status.protocol_switches;
    if (loop.gvt() >= key<time>::before(stop)) return;
    status.now = std::max(status.now, loop.gvt().time);
    for (auto& each : observers_) each->paused();
  }

  void release_output(time stop) {
    if constexpr (Model::emits)
      output.release(rank.network, rank.out.records, std::min(loop.gvt().time, stop));
  }

  /// Gives up everything but what a sequential run would hold too.
  void make_room(time stop) {
    loop.settle();
    loop.speculation().past().shrink();
    rank.purge();
    release_output(stop);
    run_and_share_errors(rank.network, [&] { require_room(); });
  }

  void require_room() {
    if (rank.bytes() <= loop.memory_limit()) return;
    fail("rank ", rank.network.rank(), " needs ", rank.bytes(), " bytes for ", rank.pending.size(),
         " pending events and ", rank.out.records.size(),
         " held records with nothing speculative left, but the memory limit is ", loop.memory_limit(),
         " bytes per rank: raise it or use more ranks");
  }

  std::vector<std::unique_ptr<observer<time>>> observers_;
  protocol_selector chooser_{rank.settings.lookahead > 0 ? protocol::conservative : protocol::optimistic};
  speculation_advice<Model> advice_;
  std::array<bool, Model::process_types> added_{};
  std::uint64_t injections_ = 0;  // a hash, to compare between ranks
  std::optional<duration> run_began_;
  std::optional<time> wary_at_;
  bool spoiled_ = false;
};

}  // namespace lookback::detail
