#pragma once

#include <algorithm>
#include <cstddef>

#include "lookback/detail/containers/lean_vector.hpp"

namespace lookback::detail {

/// Owns objects at stable addresses and hands them out again as they were left, so that whatever memory
/// they hold is reused too.
template <class T>
class pool {
 public:
  T* take() { return free_.empty() ? make() : reuse(); }
  void give_back(T* object) { free_.emplace_back(object); }

  /// The object that will probably be taken after `distance` others, or null: a hint for prefetching.
  const T* upcoming(std::size_t distance) const {
    return distance < free_.size() ? free_[free_.size() - 1 - distance] : nullptr;
  }

  std::size_t in_use() const { return made_ - free_.size(); }

 private:
  /// Blocks stop doubling here, so that a large pool does not reserve as much again as it uses.
  static constexpr std::size_t largest_block = 32 * huge_page_bytes;

  T* reuse() {
    T* object = free_.back();
    free_.pop_back();
    return object;
  }

  /// Each block is as large as all before it. Its memory is touched only as its objects are needed.
  [[gnu::cold, gnu::noinline]] void add_block() {
    blocks_.emplace_back().reserve(std::min(made_, largest_block / sizeof(T)) + 1);
  }

  [[gnu::noinline]] T* make() {
    if (blocks_.empty() || blocks_.back().size() == blocks_.back().capacity()) add_block();
    T* object = &blocks_.back().emplace_back();
    ++made_;
    return object;
  }

  lean_vector<lean_vector<T>> blocks_;
  lean_vector<T*> free_;
  std::size_t made_ = 0;
};

}  // namespace lookback::detail
