#pragma once

#include <cstdint>
#include <utility>

namespace lookback::detail {

/// How the engine saves and restores a `journaled_array` without copying it. It still copies and assigns the
/// whole process, wherever in that the array may be, but does so while one of these lives.
class [[nodiscard]] copy_mode {
 public:
  enum kind {
    plain,
    mark,  ///< the target only remembers how far the source has come
    undo,  ///< the source is such a mark, and the target goes back to it
  };

  explicit copy_mode(kind inner) : outer_{std::exchange(current, inner)} {}
  copy_mode(const copy_mode&) = delete;
  copy_mode& operator=(const copy_mode&) = delete;
  ~copy_mode() { current = outer_; }

  static inline thread_local kind current = plain;
  static inline thread_local std::uint64_t marks_made = 0;

 private:
  kind outer_;
};

}  // namespace lookback::detail
