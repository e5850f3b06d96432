#pragma once

#include <algorithm>
#include <cstdint>

#include "lookback/detail/containers/ring.hpp"
#include "lookback/detail/event/event.hpp"

namespace lookback::detail {

/// The events that a rank's handlers have sent, in order. The newest have not been routed yet. Older ones
/// stay only if their sender may be undone, and anti-messages are then made from them.
template <class Model>
class send_log {
  using time = typename Model::time;

 public:
  std::uint64_t begin() const { return sends_.begin(); }
  std::uint64_t end() const { return sends_.end(); }
  std::size_t size() const { return sends_.size(); }
  event<Model>& operator[](std::uint64_t index) { return sends_[index]; }
  std::size_t contiguous_from(std::uint64_t index) const { return sends_.contiguous_from(index); }

  /// A new entry for an event of the given time, for the caller to fill.
  event<Model>& append(time at) {
    earliest_unrouted_ = std::min(earliest_unrouted_, at);
    return sends_.append();
  }

  std::uint64_t first_unrouted() const { return routed_; }
  std::uint64_t unrouted() const { return end() - routed_; }

  /// A lower bound on the times of the unrouted sends. It may still count some that were discarded.
  time earliest_unrouted() const { return earliest_unrouted_; }

  /// Says that all have been routed. The newest are kept only if they may have to be cancelled.
  void mark_routed(bool keep) {
    keep ? void(routed_ = end()) : sends_.drop_from(routed_);
    earliest_unrouted_ = forever<time>;
  }

  /// Drops unrouted sends.
  void discard_from(std::uint64_t index) { sends_.drop_from(index); }

  /// Drops sends that have become final.
  void free_before(std::uint64_t index) { sends_.drop_before(index); }

 private:
  ring<event<Model>> sends_;
  std::uint64_t routed_ = sends_.end();
  time earliest_unrouted_ = forever<time>;
};

}  // namespace lookback::detail
