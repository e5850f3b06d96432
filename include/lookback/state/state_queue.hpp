#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <tuple>
#include <utility>
#include <vector>

#include "lookback/detail/containers/journaled_array.hpp"

namespace lookback {

/// A `std::queue` for a large state, which can also be read from front to back. Saving it for speculation
/// costs what an event changes, whatever its size. A reference must not be kept across a change.
template <std::copyable T>
class state_queue {
 public:
  using value_type = T;
  using size_type = std::size_t;

  state_queue() = default;
  state_queue(const state_queue&) = default;
  state_queue(state_queue&& other) noexcept
      : array_{std::move(other.array_)}, popped_{std::exchange(other.popped_, 0)} {}
  state_queue& operator=(state_queue other) noexcept {
    array_ = std::move(other.array_);
    popped_ = other.popped_;
    return *this;
  }

  size_type size() const { return array_.size() - popped_; }
  bool empty() const { return size() == 0; }

  T& front() { return array_.change(popped_); }
  const T& front() const { return array_[popped_]; }
  T& back() { return array_.change(array_.size() - 1); }
  const T& back() const { return array_[array_.size() - 1]; }

  auto begin() const { return array_.items().begin() + static_cast<std::ptrdiff_t>(popped_); }
  auto end() const { return array_.items().end(); }

  void push(T value) { array_.emplace_back(std::move(value)); }

  template <class... Arguments>
  T& emplace(Arguments&&... arguments) {
    return array_.emplace_back(std::forward<Arguments>(arguments)...);
  }

  /// Popped elements stay until copying the others is paid for.
  void pop() {
    if (++popped_ < std::max(least_dropped, size())) return;
    array_ = detail::journaled_array<T>{std::vector<T>(begin(), end())};
    popped_ = 0;
  }

  bool operator==(const state_queue& other) const {
    return std::ranges::equal(*this, other, detail::equivalent<T>);
  }

 private:
  friend struct detail::member_access;

  static constexpr size_type least_dropped = 32;

  static auto members(auto& self) { return std::tie(self.array_, self.popped_); }

  detail::journaled_array<T> array_;
  std::uint64_t popped_ = 0;
};

}  // namespace lookback
