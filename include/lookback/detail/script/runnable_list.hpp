#pragma once

#include <algorithm>
#include <cstddef>

#include "lookback/detail/containers/lean_vector.hpp"
#include "lookback/detail/support/prefetch.hpp"
#include "lookback/model/key.hpp"

namespace lookback::detail {

/// The processes whose next activation depends on nothing pending. They need no order, and take turns in
/// passes. Only those that lie beyond the cap are sorted, and wait there until it moves.
template <time_type Time, class Process>
class runnable_list {
 public:
  std::size_t size() const { return current_.size() - taken_ + following_.size() + parked_.size(); }

  void push(Time at, Process& runnable) {
    following_.emplace_back(entry{at, &runnable});
    following_least_ = std::min(following_least_, at);
  }

  void park(Time at, Process& capped) {
    parked_.emplace_back(entry{at, &capped});
    std::push_heap(parked_.begin(), parked_.end(), later);
  }

  void unpark_before(const key<Time>& cap) {
    for (; !parked_.empty() && key<Time>::before(parked_[0].at) < cap; parked_.pop_back()) {
      std::pop_heap(parked_.begin(), parked_.end(), later);
      push(parked_.back().at, *parked_.back().process);
    }
  }

  /// Goes on to the next pass if this one is over.
  void begin_pass() {
    if (taken_ < current_.size()) return;
    current_.swap(following_);
    following_.clear();
    taken_ = 0;
    current_least_ = std::exchange(following_least_, forever<Time>);
  }

  /// Removes the next process of this pass, or returns null.
  Process* take() {
    if (taken_ == current_.size()) return nullptr;
    if (taken_ + prefetch_distance < current_.size())
      prefetch_ends(*current_[taken_ + prefetch_distance].process);
    return current_[taken_++].process;
  }

  /// A lower bound on the times of those that are not parked.
  Time least_runnable() const {
    return taken_ < current_.size() ? std::min(current_least_, following_least_) : following_least_;
  }

  Time least() const { return std::min(least_runnable(), parked_.empty() ? forever<Time> : parked_[0].at); }

 private:
  struct entry {
    Time at;
    Process* process;
  };

  static constexpr std::size_t prefetch_distance = 4;
  static constexpr auto later = [](const entry& left, const entry& right) { return left.at > right.at; };

  lean_vector<entry> current_;
  std::size_t taken_ = 0;
  Time current_least_ = forever<Time>;
  lean_vector<entry> following_;
  Time following_least_ = forever<Time>;
  lean_vector<entry> parked_;  // a heap by time
};

}  // namespace lookback::detail
