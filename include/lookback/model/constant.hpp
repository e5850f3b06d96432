#pragma once

#include <cstdint>

namespace lookback {

namespace detail {

template <class T>
struct constant_entry {
  T value;
  std::uint32_t index;  ///< among its simulation's constants, and so the same on every rank
};

class constant_table;

}  // namespace detail

/// A handle to data that never changes and that every rank has, as `simulation::share` returns it. It is used
/// like a pointer and is as cheap to copy, but can be saved and sent: it then stands for the other side's own
/// copy.
template <class T>
class constant {
 public:
  /// Refers to nothing.
  constant() = default;

  const T& operator*() const { return entry_->value; }
  const T* operator->() const { return &entry_->value; }
  explicit operator bool() const { return entry_ != nullptr; }
  bool operator==(const constant&) const = default;

 private:
  friend class detail::constant_table;

  const detail::constant_entry<T>* entry_ = nullptr;
};

}  // namespace lookback
