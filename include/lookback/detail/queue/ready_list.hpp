#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

#include "lookback/detail/containers/lean_vector.hpp"

namespace lookback::detail {

/// Entries that may be taken in any order, and so need no queue. One array is filled while the other is
/// emptied, so pushing never moves the entry that was taken last, which a handler is still reading.
template <class Entry>
class ready_list {
 public:
  ready_list() = default;
  ready_list(const ready_list&) = delete;
  ready_list& operator=(const ready_list&) = delete;

  std::size_t size() const { return untaken() + pushed(); }

  [[gnu::always_inline]] Entry& push(const Entry& entry) {
    if (back_ == limit_) [[unlikely]] {
      grow();
    }
    return *back_++ = entry;
  }

  /// Removes an entry, if there is one. It stays valid until the next `take`.
  const Entry* take() {
    if (next_ == end_) [[unlikely]] {
      if (pushed() == 0) return nullptr;
      filling_.swap(emptying_);
      next_ = emptying_.data();
      end_ = std::exchange(back_, filling_.data());
      limit_ = filling_.end();
    }
    return next_++;
  }

  /// The entry that will be taken after `distance` others, or null.
  const Entry* upcoming(std::size_t distance) const {
    return distance < untaken() ? next_ + distance : nullptr;
  }

  void drain(auto&& visit) {
    std::for_each(std::exchange(next_, end_), end_, visit);
    std::for_each(filling_.data(), std::exchange(back_, filling_.data()), visit);
  }

 private:
  std::size_t untaken() const { return static_cast<std::size_t>(end_ - next_); }
  std::size_t pushed() const { return static_cast<std::size_t>(back_ - filling_.data()); }

  [[gnu::noinline]] void grow() {
    const std::size_t full = pushed();
    filling_.resize(2 * full + 64);  // the constant only skips the smallest sizes
    back_ = filling_.data() + full;
    limit_ = filling_.end();
  }

  lean_vector<Entry> filling_;
  Entry* back_ = nullptr;
  const Entry* limit_ = nullptr;  // the end of `filling_`
  lean_vector<Entry> emptying_;
  const Entry* next_ = nullptr;
  const Entry* end_ = nullptr;
};

}  // namespace lookback::detail
