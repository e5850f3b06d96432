#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "lookback/detail/values/structure.hpp"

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

template <std::copyable T>
class journaled_array;

struct journaled_part {
  template <class T>
  static constexpr finding at() {
    return forms::is<std::remove_cv_t<T>, journaled_array> ? finding::found : finding::look_inside;
  }
};

/// Forwards a value that the engine is to keep. One that was moved out of a state would still share its
/// storage with that state's marks, and change with a rollback, so it is copied.
template <class Value>
decltype(auto) forward_detached(std::remove_reference_t<Value>& value) {
  using type = std::remove_cvref_t<Value>;
  if constexpr (contains<type, journaled_part>::value && deeply_copyable<type>)
    return std::as_const(value);
  else
    return std::forward<Value>(value);
}

}  // namespace lookback::detail
