#pragma once

#include <algorithm>
#include <chrono>
#include <deque>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "lookback/detail/net/fiber.hpp"
#include "lookback/model/random.hpp"
#include "lookback/transport/communicator.hpp"

namespace lookback {

/// The shape and the weather of a simulated network. One setting always gives one schedule.
struct network_options {
  int ranks = 2;
  std::uint64_t seed = 1;
  std::chrono::nanoseconds latency{2'000};   ///< mean time of a message: half fixed, half exponential
  std::chrono::nanoseconds event_cost{100};  ///< time that a rank takes for one event
  double stall_probability = 0.01;           ///< chance that a rank stalls when it polls
  std::chrono::nanoseconds stall{20'000};    ///< mean length of a stall
  std::size_t message_limit = 1 << 20;       ///< longer messages are split
};

namespace detail {

/// Runs ranks as fibers, always the one whose clock is least, and carries their messages.
class network_scheduler {
 public:
  explicit network_scheduler(const network_options& options)
      : options_{options}, random_{mix(options.seed)}, ranks_(static_cast<std::size_t>(options.ranks)) {}

  const network_options& options() const { return options_; }
  duration now(int rank) const { return ranks_[static_cast<std::size_t>(rank)].clock; }
  void spend(int rank, duration time) { at(rank).clock += time; }
  std::vector<duty>& duties(int rank) { return at(rank).duties; }
  int next_group(int rank) { return ++at(rank).groups; }

  void run(const std::function<void(int)>& program) {
    for (int rank = 0; rank < options_.ranks; ++rank) {
      at(rank).body = std::make_unique<fiber>([this, &program, rank] {
        try {
          program(rank);
        } catch (...) {
          if (!failure_) failure_ = std::current_exception();
        }
      });
      ready_.emplace(duration{}, rank);
    }
    while (!ready_.empty()) {
      const auto [time, rank] = ready_.extract(ready_.begin()).value();
      at(rank).clock = time;
      at(rank).body->resume();
    }
    hung_ = true;
    for (rank_state& rank : ranks_) {
      if (!rank.body->finished()) rank.body->resume();
    }
    if (failure_) std::rethrow_exception(failure_);
  }

  void send(int from, int to, int stream, byte_view content) {
    spend(from, call_cost);
    rank_state& receiver = at(to);
    duration& latest = receiver.latest_from[from];
    latest = std::max(latest, now(from) + options_.latency / 2 + around(options_.latency / 2));
    receiver.inbox[stream].emplace(latest, message{from, {content.begin(), content.end()}});
    receiver.unseen.insert(latest);
    if (receiver.sleeps_until && latest < *receiver.sleeps_until) {
      ready_.erase({*receiver.sleeps_until, to});
      receiver.sleeps_until = std::max(latest, receiver.clock);
      ready_.emplace(*receiver.sleeps_until, to);
    }
  }

  std::optional<int> receive(int rank, int from, int stream, bytes& buffer) {
    spend(rank, call_cost);
    if (random_.bernoulli(options_.stall_probability)) spend(rank, around(options_.stall));
    if (!hung_ && !ready_.empty() && ready_.begin()->first < now(rank)) {
      ready_.emplace(now(rank), rank);
      at(rank).body->suspend();
    }
    auto& inbox = at(rank).inbox[stream];
    for (auto next = inbox.begin(); next != inbox.end() && next->first <= now(rank); ++next) {
      if (from != any_rank && next->second.from != from) continue;
      const message found = std::move(inbox.extract(next).mapped());
      buffer.insert(buffer.end(), found.content.begin(), found.content.end());
      return found.from;
    }
    return std::nullopt;
  }

  /// Sleeps until a message is there that was not when this rank last woke.
  void idle(int rank) {
    rank_state& self = at(rank);
    if (!hung_) {
      self.sleeps_until = self.unseen.empty() ? duration::max() : std::max(self.clock, *self.unseen.begin());
      if (!self.unseen.empty()) ready_.emplace(*self.sleeps_until, rank);
      self.body->suspend();
      self.sleeps_until.reset();
    }
    if (hung_) fail("the simulated network hangs: rank ", rank, " waits for a message that nobody will send");
    self.unseen.erase(self.unseen.begin(), self.unseen.upper_bound(self.clock));
  }

 private:
  static constexpr duration call_cost{50};

  struct message {
    int from;
    bytes content;
  };

  struct rank_state {
    std::unique_ptr<fiber> body;
    duration clock{};
    std::optional<duration> sleeps_until;
    std::map<int, std::multimap<duration, message>> inbox;  // by stream, then by time of arrival
    std::map<int, duration> latest_from;                    // keeps each pair's messages in order
    std::multiset<duration> unseen;
    std::vector<duty> duties;
    int groups = 0;
  };

  rank_state& at(int rank) { return ranks_[static_cast<std::size_t>(rank)]; }

  duration around(duration mean) {
    return duration{static_cast<duration::rep>(random_.exponential(static_cast<double>(mean.count())))};
  }

  network_options options_;
  random_stream random_;
  std::vector<rank_state> ranks_;
  std::set<std::pair<duration, int>> ready_;
  std::exception_ptr failure_;
  bool hung_ = false;
};

class simulated_transport final : public transport {
 public:
  simulated_transport(network_scheduler& scheduler, int rank)
      : scheduler_{&scheduler}, rank_{rank}, group_{scheduler.next_group(rank)} {}

  int rank() const override { return rank_; }
  int size() const override { return scheduler_->options().ranks; }
  std::uint32_t ranks_on_node() const override { return 1; }
  std::size_t message_limit() const override { return scheduler_->options().message_limit; }
  duration now() const override { return scheduler_->now(rank_); }
  std::vector<duty>& duties() override { return scheduler_->duties(rank_); }
  void idle() override { scheduler_->idle(rank_); }
  void finish_sends(channel /*stream*/) override {}

  std::unique_ptr<transport> duplicate() override {
    return std::make_unique<simulated_transport>(*scheduler_, rank_);
  }

  void send(int to, channel stream, byte_view message) override {
    scheduler_->send(rank_, to, number(stream), message);
  }

  std::optional<int> receive(int from, channel stream, bytes& buffer) override {
    return scheduler_->receive(rank_, from, number(stream), buffer);
  }

  void worked(std::size_t events) override {
    scheduler_->spend(rank_, scheduler_->options().event_cost * static_cast<duration::rep>(events));
  }

 private:
  int number(channel stream) const { return channels * group_ + static_cast<int>(stream); }

  network_scheduler* scheduler_;
  int rank_;
  int group_;
};

}  // namespace detail

/// Runs `program(communicator)` once for each rank, all in this thread and without MPI, under a seeded
/// schedule that delays messages and stalls ranks. Rethrows the first exception that leaves a rank, and
/// throws if the ranks hang. Link `lookback::simulated`.
template <std::invocable<const communicator&> Program>
void simulate_network(const network_options& options, Program&& program) {
  if (options.ranks < 1 || options.message_limit < 1) {
    detail::fail("a simulated network needs at least one rank and a positive message limit");
  }
  detail::network_scheduler scheduler{options};
  scheduler.run([&](int rank) {
    program(communicator{std::make_shared<detail::simulated_transport>(scheduler, rank)});
  });
}

}  // namespace lookback
