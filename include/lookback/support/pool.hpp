#pragma once

#include <deque>
#include <vector>

namespace lookback::detail {

/// Owns objects at stable addresses and hands them out again as they were left, so that whatever memory
/// they hold is reused too.
template <class T>
class pool {
 public:
  T* take() {
    if (free_.empty()) [[unlikely]] {
      return &all_.emplace_back();
    }
    T* object = free_.back();
    free_.pop_back();
    return object;
  }

  void give_back(T* object) { free_.push_back(object); }

  std::size_t in_use() const { return all_.size() - free_.size(); }

 private:
  std::deque<T> all_;
  std::vector<T*> free_;
};

}  // namespace lookback::detail
