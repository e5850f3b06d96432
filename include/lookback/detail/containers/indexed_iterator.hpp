#pragma once

#include <boost/iterator/iterator_facade.hpp>
#include <concepts>
#include <cstddef>
#include <type_traits>

namespace lookback::detail {

/// A random-access iterator that asks its container for `element(index)`, so that this sees each access.
template <class Container>
class indexed_iterator
    : public boost::iterator_facade<
          indexed_iterator<Container>,
          std::conditional_t<std::is_const_v<Container>, const typename Container::value_type,
                             typename Container::value_type>,
          std::random_access_iterator_tag> {
 public:
  indexed_iterator() = default;
  indexed_iterator(Container& of, std::size_t index) : of_{&of}, index_{index} {}

  /// From an iterator to a constant one.
  template <class Other>
    requires std::same_as<const Other, Container>
  indexed_iterator(const indexed_iterator<Other>& other)  // NOLINT(google-explicit-constructor)
      : of_{other.of_}, index_{other.index_} {}

  std::size_t index() const { return index_; }
  auto& operator[](std::ptrdiff_t offset) const { return *(*this + offset); }

 private:
  friend class boost::iterator_core_access;
  template <class>
  friend class indexed_iterator;

  auto& dereference() const { return of_->element(index_); }
  bool equal(const auto& other) const { return index_ == other.index_; }
  void increment() { ++index_; }
  void decrement() { --index_; }
  void advance(std::ptrdiff_t steps) { index_ += static_cast<std::size_t>(steps); }
  std::ptrdiff_t distance_to(const auto& other) const {
    return static_cast<std::ptrdiff_t>(other.index_ - index_);
  }

  Container* of_ = nullptr;
  std::size_t index_ = 0;
};

}  // namespace lookback::detail
