#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "lookback/detail/containers/fifo.hpp"
#include "lookback/detail/event/model_traits.hpp"
#include "lookback/detail/queue/sorted_line.hpp"
#include "lookback/detail/values/comparison.hpp"
#include "lookback/model/key.hpp"

namespace lookback {

/// A job's times at a server.
template <time_type Time = double>
struct stay {
  Time arrived;
  Time service;  ///< the length of its service
};

/// A process that serves jobs first come, first served, at one or more places, with no bound on its line. Its
/// windows are built in, so a network of servers runs in parallel even with no transit time.
///
/// `Rules` is the model's part, with these members:
///
///     Time service_time(const Job&, auto& ctx) const;   // at arrival; must not read what `depart` changes
///     void depart(Job, const stay<Time>&, auto& ctx);   // sends the job on, and keeps statistics
///     void start(auto& ctx);                            // optional
///     static constexpr bool speculative = true;         // optional
template <class Job, class Rules, time_type Time = double>
class server {
 public:
  static constexpr bool speculative = detail::declared_speculative<Rules>;

  explicit server(Rules rules = {}, std::int64_t places = 1)
      : rules_{std::move(rules)}, places_{static_cast<std::uint64_t>(places)} {
    if (places <= 0) detail::fail("a server needs at least one place, not ", places);
  }

  const Rules& rules() const { return rules_; }

  /// The jobs that are waiting or being served. Between runs, that is those that have arrived and not left.
  std::size_t jobs() const { return line_.size() + serving_.size(); }

  /// The time that has been spent up to `now` on the jobs that have not left.
  Time unfinished_service(Time now) const {
    Time sum{};
    for (const auto& each : serving_) sum += now - each.began;
    for (std::size_t index = 0; index < (places_ == 1 ? !line_.empty() : first_ends_.size()); ++index)
      sum += now - beginning_of(index);
    return sum;
  }

  // As a process.

  void start(auto& ctx) {
    if constexpr (requires { rules_.start(ctx); }) rules_.start(ctx);
  }

  /// An arrival only takes its place in line, so it depends on nothing that came before.
  static Time window(const Job& /*job*/) { return forever<Time>; }

  void handle(const Job& job, auto& ctx) {
    const Time service =
        detail::checked_time<Time>(std::as_const(rules_).service_time(job, ctx), "service time");
    admit(ctx.key(), service, job);
  }

  /// Once every place is taken, the next departure depends on no later arrival.
  [[gnu::always_inline]] std::optional<wakeup<Time>> next_wakeup() const {
    if (places_ > 1) return next_of_several();
    if (line_.empty()) return std::nullopt;
    return wakeup<Time>{detail::later_by(std::max(last_departure_, line_[0].time), line_[0].service),
                        line_[0].time};
  }

  void wake(auto& ctx) {
    waiting_job leaving = places_ > 1 ? take_finished() : line_.pop();
    last_departure_ = ctx.now();
    rules_.depart(std::move(leaving.job), stay<Time>{leaving.time, leaving.service}, ctx);
  }

  bool operator==(const server& other) const { return detail::equivalent(members(*this), members(other)); }

 protected:
  // For a class that restores a server from data of its own.

  void restore(Rules rules, Time last_departure) {
    rules_ = std::move(rules);
    last_departure_ = last_departure;
  }

  [[gnu::always_inline]] void admit(const event_key<Time>& at, Time service, const Job& job) {
    const std::size_t unchanged = line_.insert({at.time, at.order, at.tie.word(), job, service});
    if (places_ > 1) place_jobs_from(unchanged);
  }

 private:
  friend struct detail::member_access;

  struct waiting_job {
    Time time;  // these three are the key of its arrival
    std::uint64_t order;
    std::uint32_t tie;
    Job job;
    Time service;

    bool precedes(const waiting_job& other) const {
      return time < other.time ||
             (time == other.time && std::pair{tie, order} < std::pair{other.tie, other.order});
    }
  };

  struct served_job {
    Time began;
    Time ends;
    std::uint64_t number;  // in the order of arrival
    waiting_job held;

    static bool leaves_later(const served_job& one, const served_job& other) {
      return std::pair{one.ends, one.number} > std::pair{other.ends, other.number};
    }
  };

  static auto members(auto& self) {
    return std::tie(self.rules_, self.places_, self.line_, self.last_departure_, self.serving_, self.freed_,
                    self.first_ends_, self.begun_, self.last_arrival_);
  }

  std::size_t free_places() const { return places_ - serving_.size(); }

  /// When a job in line begins, for which there is a free place. Those that have never been used go first.
  Time beginning_of(std::size_t index) const {
    const std::size_t unused = free_places() - freed_.size();
    const Time free_since = places_ == 1 ? last_departure_ : index < unused ? Time{} : freed_[index - unused];
    return std::max(free_since, line_[index].time);
  }

  Time first_end() const {
    return !first_ends_.empty() ? first_ends_.back() : serving_.empty() ? forever<Time> : serving_[0].ends;
  }

  /// Finds the jobs in line that get a place before the next departure. Those before `index` are known.
  void place_jobs_from(std::size_t index) {
    first_ends_.resize(index = std::min(index, first_ends_.size()));
    for (; index < free_places() && line_.reach(index) && line_[index].time < first_end(); ++index)
      first_ends_.push_back(
          std::min(first_end(), detail::later_by(beginning_of(index), line_[index].service)));
  }

  std::optional<wakeup<Time>> next_of_several() const {
    const Time end = first_end();
    if (end == forever<Time>) return std::nullopt;
    const std::size_t placed = first_ends_.size();
    const Time arrival = placed == 0 ? last_arrival_ : line_[placed - 1].time;  // of the last with a place
    // While a place is free, any job that arrives in time may overtake.
    return wakeup<Time>{end, placed == free_places() ? arrival : std::max(arrival, detail::just_before(end))};
  }

  /// Gives places to the jobs on which the next departure depends, and takes out the one that leaves.
  waiting_job take_finished() {
    const auto [now, as_of] = next_of_several().value();
    while (free_places() > 0 && !line_.empty() && line_[0].time <= as_of) {
      const Time began = beginning_of(0);
      if (free_places() == freed_.size()) freed_.pop();
      last_arrival_ = line_[0].time;
      serving_.push_back({began, detail::later_by(began, line_[0].service), begun_++, line_.pop()});
      std::push_heap(serving_.begin(), serving_.end(), served_job::leaves_later);
    }
    std::pop_heap(serving_.begin(), serving_.end(), served_job::leaves_later);
    waiting_job finished = std::move(serving_.back().held);
    serving_.pop_back();
    freed_.push() = now;
    place_jobs_from(0);
    return finished;
  }

  Rules rules_;
  std::uint64_t places_;
  detail::sorted_line<waiting_job> line_;  // its first jobs may be in service
  Time last_departure_{};

  // For several places. Only a departure moves jobs from the line to here, since arrivals come in any order.
  std::vector<served_job> serving_;  // a heap
  detail::fifo<Time> freed_;         // since when each place is free, if it has been used
  std::vector<Time> first_ends_;     // for each job in line that has a place, the first departure up to it
  std::uint64_t begun_ = 0;
  Time last_arrival_{};  // of the jobs that have been moved
};

}  // namespace lookback
