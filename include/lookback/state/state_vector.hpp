#pragma once

#include <algorithm>
#include <concepts>
#include <initializer_list>
#include <iterator>
#include <tuple>
#include <utility>
#include <vector>

#include "lookback/detail/containers/indexed_iterator.hpp"
#include "lookback/detail/containers/journaled_array.hpp"

namespace lookback {

/// A `std::vector` for a large state. Saving it for speculation costs what an event changes, whatever its
/// size.
///
/// An access that is not `const` counts as a change. A reference or an iterator must not be kept from one
/// event to the next. There is no `data()` to write through.
template <std::copyable T>
class state_vector {
  static_assert(!std::same_as<T, bool>, "lookback: a state_vector cannot hold bool: use char");

 public:
  using value_type = T;
  using size_type = std::size_t;
  using iterator = detail::indexed_iterator<state_vector>;
  using const_iterator = detail::indexed_iterator<const state_vector>;

  state_vector() = default;
  explicit state_vector(size_type count, const T& value = {}) : array_{std::vector<T>(count, value)} {}
  state_vector(std::initializer_list<T> values) : array_{std::vector<T>(values)} {}
  template <std::input_iterator Iterator>
  state_vector(Iterator first, Iterator last) : array_{std::vector<T>(first, last)} {}

  size_type size() const { return array_.size(); }
  bool empty() const { return size() == 0; }

  T& operator[](size_type index) { return array_.change(index); }
  const T& operator[](size_type index) const { return array_[index]; }
  T& at(size_type index) { return std::as_const(*this).at(index), (*this)[index]; }
  const T& at(size_type index) const { return array_.items().at(index); }
  T& front() { return (*this)[0]; }
  const T& front() const { return (*this)[0]; }
  T& back() { return (*this)[size() - 1]; }
  const T& back() const { return (*this)[size() - 1]; }

  iterator begin() { return {*this, 0}; }
  iterator end() { return {*this, size()}; }
  const_iterator begin() const { return {*this, 0}; }
  const_iterator end() const { return {*this, size()}; }
  const_iterator cbegin() const { return begin(); }
  const_iterator cend() const { return end(); }

  void push_back(T value) { array_.emplace_back(std::move(value)); }
  void pop_back() { array_.pop_back(); }
  void clear() { array_ = {}; }
  void reserve(size_type count) { array_.reserve(count); }

  template <class... Arguments>
  T& emplace_back(Arguments&&... arguments) {
    return array_.emplace_back(std::forward<Arguments>(arguments)...);
  }

  void resize(size_type count, const T& value = {}) {
    while (size() > count) pop_back();
    for (const T copy = value; size() < count;) push_back(copy);
  }

  iterator insert(const_iterator before, T value) {
    push_back(std::move(value));
    const iterator place{*this, before.index()};
    std::rotate(place, end() - 1, end());
    return place;
  }

  iterator erase(const_iterator first, const_iterator last) {
    const iterator place{*this, first.index()};
    if (first == last) return place;
    const iterator kept = std::move(iterator{*this, last.index()}, end(), place);
    while (size() > kept.index()) pop_back();
    return place;
  }

  iterator erase(const_iterator one) { return erase(one, one + 1); }

  bool operator==(const state_vector&) const = default;

 private:
  friend struct detail::member_access;
  friend iterator;
  friend const_iterator;

  static auto members(auto& self) { return std::tie(self.array_); }
  T& element(size_type index) { return (*this)[index]; }
  const T& element(size_type index) const { return (*this)[index]; }

  detail::journaled_array<T> array_;
};

}  // namespace lookback
