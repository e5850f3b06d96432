#pragma once

#include <algorithm>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "lookback/detail/net/fiber.hpp"
#include "lookback/detail/net/transport.hpp"
#include "lookback/model/random.hpp"
#include "lookback/transport/network_options.hpp"

namespace lookback::detail {

/// Runs ranks as fibers, always the one whose clock is least, and carries their messages.
class network_scheduler {
 public:
  explicit network_scheduler(const network_options& options)
      : options_{options}, random_{mix(options.seed)}, ranks_(static_cast<std::size_t>(options.ranks)) {}

  const network_options& options() const { return options_; }
  duration now(int rank) const { return ranks_[static_cast<std::size_t>(rank)].clock; }
  void spend(int rank, duration time) { at(rank).clock += time; }
  lean_vector<progress_hook*>& progress_hooks(int rank) { return at(rank).hooks; }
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
    // No rank is ready, so any that has not finished would wait for ever. It is woken to throw.
    hung_ = true;
    for (rank_state& rank : ranks_) {
      if (!rank.body->finished()) rank.body->resume();
    }
    if (failure_) std::rethrow_exception(failure_);
  }

  void send(int from, int to, int stream, byte_view content) {
    spend(from, call_cost + options_.message_cost);
    rank_state& receiver = at(to);
    duration& latest = receiver.latest_from[from];
    latest = std::max(latest, arrival(from, to, content.size()));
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
    if (random_.bernoulli(options_.stall_probability)) spend(rank, random_duration(options_.stall));
    if (!hung_ && !ready_.empty() && ready_.begin()->first < now(rank)) {
      ready_.emplace(now(rank), rank);
      at(rank).body->suspend();
    }
    auto& inbox = at(rank).inbox[stream];
    for (auto next = inbox.begin(); next != inbox.end() && next->first <= now(rank); ++next) {
      if (from != any_rank && next->second.from != from) continue;
      const message found = std::move(inbox.extract(next).mapped());
      buffer.insert(buffer.end(), found.content.begin(), found.content.end());
      spend(rank, options_.message_cost);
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
  /// What a send or a poll costs. It must not be zero, or the clock of a rank that only polls would stand
  /// still, and no other rank would get to run.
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
    std::multiset<duration> unseen;                         // times of arrival since the rank last woke
    lean_vector<progress_hook*> hooks;
    int groups = 0;
    duration link_busy_until{};  // of its node, if it is the first rank there
  };

  rank_state& at(int rank) { return ranks_[static_cast<std::size_t>(rank)]; }

  int first_on_node(int rank) const { return rank - rank % options_.ranks_per_node; }

  /// A message for another node first waits for its node's link, and then passes through it.
  duration arrival(int from, int to, std::size_t size) {
    duration leaves = now(from);
    const bool stays = first_on_node(from) == first_on_node(to) && options_.ranks_per_node > 1;
    if (!stays) {
      const std::chrono::duration<double> passing{static_cast<double>(size) / options_.bandwidth};
      duration& busy_until = at(first_on_node(from)).link_busy_until;
      if (passing.count() > 0)
        leaves = busy_until = std::max(leaves, busy_until) + std::chrono::round<duration>(passing);
    }
    const duration half = (stays ? options_.latency_within_node : options_.latency) / 2;
    return leaves + half + random_duration(half);
  }

  duration random_duration(duration mean) {
    return duration{static_cast<duration::rep>(random_.exponential(static_cast<double>(mean.count())))};
  }

  network_options options_;
  random_stream random_;
  std::vector<rank_state> ranks_;
  std::set<std::pair<duration, int>> ready_;
  std::exception_ptr failure_;
  bool hung_ = false;
};

/// One rank's transport on a simulated network.
class simulated_transport final : public transport {
 public:
  simulated_transport(network_scheduler& scheduler, int rank)
      : scheduler_{&scheduler}, rank_{rank}, group_{scheduler.next_group(rank)} {}

  int rank() const override { return rank_; }
  int size() const override { return scheduler_->options().ranks; }
  std::uint32_t ranks_on_node() const override { return 1; }
  duration now() const override { return scheduler_->now(rank_); }
  lean_vector<progress_hook*>& progress_hooks() override { return scheduler_->progress_hooks(rank_); }
  void finish_sends(channel /*stream*/) override {}

  bool delivers_at_once() const override {
    const network_options& given = scheduler_->options();
    return given.ranks <= given.ranks_per_node && given.latency_within_node == duration{};
  }

  part_limits limits() const override {
    return {scheduler_->options().message_limit, scheduler_->options().message_limit};
  }

  std::unique_ptr<transport> duplicate() override {
    return std::make_unique<simulated_transport>(*scheduler_, rank_);
  }

  void send(int to, channel stream, byte_view message) override {
    scheduler_->send(rank_, to, number(stream), message);
  }

  std::optional<int> receive_first(int from, channel stream, bytes& buffer) override {
    return scheduler_->receive(rank_, from, number(stream), buffer);
  }

  void receive_next(int from, channel stream, bytes& buffer) override {
    for (; !receive_first(from, stream, buffer); slept_ = true) scheduler_->idle(rank_);
  }

  /// After `receive_next` has slept, this returns at once: it may have slept through the arrival of the
  /// message that the caller is waiting for.
  void idle() override {
    if (!std::exchange(slept_, false)) scheduler_->idle(rank_);
  }

  void worked(std::size_t events) override {
    scheduler_->spend(rank_, scheduler_->options().event_cost * static_cast<duration::rep>(events));
  }

 private:
  int number(channel stream) const { return channels * group_ + static_cast<int>(stream); }

  network_scheduler* scheduler_;
  int rank_;
  int group_;
  bool slept_ = false;
};

}  // namespace lookback::detail
