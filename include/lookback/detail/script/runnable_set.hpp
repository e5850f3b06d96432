#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "lookback/detail/containers/lean_vector.hpp"
#include "lookback/model/key.hpp"

namespace lookback::detail {

/// The processes whose next activation depends on nothing pending. They need no order in time, so they are
/// taken in passes, in the order in which they lie in memory. Only those beyond the cap are sorted: they are
/// parked until it moves.
template <time_type Time>
class runnable_set {
 public:
  using index = std::uint32_t;
  static constexpr index none = ~index{};

  void resize(std::size_t processes) { next_pass_.assign(processes / bits + 1, 0); }

  /// `at` is a lower bound on the time of the activation. The process waits for the next pass, and so gathers
  /// more messages for one visit.
  void insert(std::size_t process, Time at) {
    std::uint64_t& word = next_pass_[process / bits];
    if (word == 0) used_words_.emplace_back(static_cast<index>(process / bits));
    word |= std::uint64_t{1} << process % bits;
    next_least_ = std::min(next_least_, at);
  }

  void park(std::size_t process, Time at) {
    parked_.emplace_back(entry{at, process});
    std::push_heap(parked_.begin(), parked_.end(), later);
  }

  void unpark_before(const key<Time>& cap) {
    for (; !parked_.empty() && key<Time>::before(parked_[0].at) < cap; parked_.pop_back()) {
      std::pop_heap(parked_.begin(), parked_.end(), later);
      insert(parked_.back().process, parked_.back().at);
    }
  }

  /// The process that this pass takes after `distance` others, or `none`.
  index upcoming(std::size_t distance) const {
    return taken_ + distance < pass_.size() ? pass_[taken_ + distance] : none;
  }

  /// Removes the next process of this pass. At its end this returns `none`, and the next pass begins.
  index take() {
    if (taken_ < pass_.size()) return pass_[taken_++];
    begin_pass();
    return none;
  }

  // Lower bounds on the times of those that are not parked, and of all.
  Time least_runnable() const { return std::min(least_, next_least_); }
  Time least() const { return std::min(least_runnable(), parked_.empty() ? forever<Time> : parked_[0].at); }

 private:
  struct entry {
    Time at;
    std::size_t process;
  };

  static constexpr index bits = 64;
  static constexpr auto later = [](const entry& left, const entry& right) { return left.at > right.at; };

  void begin_pass() {
    pass_.clear();
    taken_ = 0;
    std::sort(used_words_.begin(), used_words_.end());
    for (const index used : used_words_) {
      for (std::uint64_t word = std::exchange(next_pass_[used], 0); word != 0; word &= word - 1)
        pass_.emplace_back(used * bits + static_cast<index>(std::countr_zero(word)));
    }
    used_words_.clear();
    least_ = std::exchange(next_least_, forever<Time>);
  }

  lean_vector<index> pass_;
  std::size_t taken_ = 0;
  Time least_ = forever<Time>;
  lean_vector<std::uint64_t> next_pass_;  // a bit for each process
  lean_vector<index> used_words_;         // those of its words that are not zero
  Time next_least_ = forever<Time>;
  lean_vector<entry> parked_;  // a heap by time
};

}  // namespace lookback::detail
