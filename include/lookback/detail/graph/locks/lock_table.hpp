#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <unordered_map>
#include <vector>

#include "lookback/graph/node.hpp"

namespace lookback::detail {

/// One rank's claim on a lock. A rank numbers its claims by ticket.
struct claim {
  std::uint32_t slot;
  int rank;
  std::uint32_t ticket;
  bool exclusive;
  bool moves_data;
};

/// The reader-writer locks of a rank's local nodes. Waiters are admitted first come, first served.
class lock_table {
 public:
  void resize(std::size_t slots) { words_.resize(slots); }

  bool try_lock(std::uint32_t slot, bool exclusive) {
    std::uint32_t& word = words_[slot];
    if (exclusive ? word != 0 : word >= writer) return false;
    word += exclusive ? writer : 1;
    return true;
  }

  /// Returns whether anyone waits, and `admit` must be called.
  bool unlock(std::uint32_t slot, bool exclusive) {
    return (words_[slot] -= exclusive ? writer : 1) >= contended;
  }

  void enqueue(const claim& waiting) {
    words_[waiting.slot] |= contended;
    queues_[waiting.slot].push_back(waiting);
  }

  bool is_queued(std::uint32_t slot, int rank, std::uint32_t ticket) const {
    const auto queue = queues_.find(slot);
    return queue != queues_.end() && std::ranges::any_of(queue->second, [&](const claim& each) {
             return each.rank == rank && each.ticket == ticket;
           });
  }

  /// Locks for the waiters at the head of the queue that now fit, and returns them.
  std::vector<claim> admit(std::uint32_t slot) {
    std::vector<claim> admitted;
    std::deque<claim>& queue = queues_[slot];
    words_[slot] &= ~contended;
    for (; !queue.empty() && try_lock(slot, queue.front().exclusive); queue.pop_front())
      admitted.push_back(queue.front());
    if (queue.empty()) {
      queues_.erase(slot);
    } else {
      words_[slot] |= contended;
    }
    return admitted;
  }

 private:
  // A lock is one word. Its low bits count the readers, and these two say that a writer holds it and that
  // claims are queued. Either makes the word so great that a new reader must wait.
  static constexpr std::uint32_t writer = 1U << 30;
  static constexpr std::uint32_t contended = 1U << 31;

  std::vector<std::uint32_t> words_;
  std::unordered_map<std::uint32_t, std::deque<claim>> queues_;
};

}  // namespace lookback::detail
