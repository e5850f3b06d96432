#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <stdexcept>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "lookback/detail/containers/indexed_iterator.hpp"
#include "lookback/detail/containers/journaled_array.hpp"
#include "lookback/model/hash.hpp"

namespace lookback {

/// A `std::unordered_map` for a large state. Saving it for speculation costs what an event changes, whatever
/// its size.
///
/// Entries are iterated in the order of adding, except that the last takes the place of one that is erased.
/// So the order does not depend on the hash. An access that is not `const` counts as a change, and must leave
/// the key as it is. A reference or an iterator must not be kept across an insertion or an erasure, or
/// between events.
template <std::copyable Key, std::copyable Value, class Hash = std::hash<Key>>
class state_map {
 public:
  using key_type = Key;
  using mapped_type = Value;
  using value_type = std::pair<Key, Value>;
  using size_type = std::size_t;
  using iterator = detail::indexed_iterator<state_map>;
  using const_iterator = detail::indexed_iterator<const state_map>;

  state_map() = default;
  state_map(std::initializer_list<value_type> entries) {
    for (const value_type& each : entries) insert(each);
  }

  size_type size() const { return entries_.size(); }
  bool empty() const { return size() == 0; }

  iterator begin() { return {*this, 0}; }
  iterator end() { return {*this, size()}; }
  const_iterator begin() const { return {*this, 0}; }
  const_iterator end() const { return {*this, size()}; }

  iterator find(const Key& key) { return {*this, index_of(key)}; }
  const_iterator find(const Key& key) const { return {*this, index_of(key)}; }
  bool contains(const Key& key) const { return index_of(key) < size(); }
  size_type count(const Key& key) const { return contains(key) ? 1 : 0; }

  Value& at(const Key& key) { return element(existing(key)).second; }
  const Value& at(const Key& key) const { return element(existing(key)).second; }
  Value& operator[](const Key& key) { return try_emplace(key).first->second; }

  template <class... Arguments>
  std::pair<iterator, bool> try_emplace(const Key& key, Arguments&&... arguments) {
    if (2 * (size() + 1) > cells_.size()) rehash(size() + 1);
    const std::uint32_t hash = hash_of(key);
    const size_type at = locate(key, hash);
    if (cells_[at].entry != 0) return {{*this, cells_[at].entry - 1}, false};
    entries_.emplace_back(std::piecewise_construct, std::forward_as_tuple(key),
                          std::forward_as_tuple(std::forward<Arguments>(arguments)...));
    cells_.change(at) = {static_cast<std::uint32_t>(size()), hash};
    return {{*this, size() - 1}, true};
  }

  std::pair<iterator, bool> emplace(const Key& key, Value value) {
    return try_emplace(key, std::move(value));
  }
  std::pair<iterator, bool> insert(value_type entry) {
    return try_emplace(entry.first, std::move(entry.second));
  }

  std::pair<iterator, bool> insert_or_assign(const Key& key, Value value) {
    const auto found = try_emplace(key, value);
    if (!found.second) found.first->second = std::move(value);
    return found;
  }

  size_type erase(const Key& key) {
    if (!has_cells()) return 0;
    const size_type at = locate(key, hash_of(key));
    const std::uint32_t entry = cells_[at].entry;
    if (entry == 0) return 0;
    free_cell(at);
    if (const value_type& last = entries_[size() - 1]; entry != size()) {
      cells_.change(locate(last.first, hash_of(last.first))).entry = entry;
      entries_.change(entry - 1) = last;
    }
    entries_.pop_back();
    return 1;
  }

  /// Returns the next entry to visit.
  iterator erase(const_iterator one) {
    erase(entries_[one.index()].first);
    return {*this, one.index()};
  }

  void clear() { *this = {}; }

  void reserve(size_type count) {
    entries_.reserve(count);
    if (2 * count > cells_.size()) rehash(std::max(count, size()));
  }

  /// The order counts, since a handler can see it.
  bool operator==(const state_map& other) const { return entries_ == other.entries_; }

 private:
  friend struct detail::member_access;
  friend iterator;
  friend const_iterator;

  /// Of a table with linear probing, which is at most half full.
  struct cell {
    std::uint32_t entry = 0;  // its index plus one, or 0 if the cell is free
    std::uint32_t hash = 0;
  };

  static constexpr size_type most_entries = size_type{1} << 30;

  /// The cells are not saved, since a hash may differ between programs. They are made again when needed.
  template <class Self>
  static auto members(Self& self) {
    if constexpr (!std::is_const_v<Self>) self.cells_ = {};
    return std::tie(self.entries_);
  }

  value_type& element(size_type index) { return entries_.change(index); }
  const value_type& element(size_type index) const { return entries_[index]; }

  static std::uint32_t hash_of(const Key& key) {
    return static_cast<std::uint32_t>(detail::quick_mix(Hash{}(key) + detail::golden_gamma));
  }
  size_type wrap(size_type at) const { return at & (cells_.size() - 1); }

  bool has_cells() const {
    if (cells_.size() == 0 && !empty()) rehash(size());
    return cells_.size() > 0;
  }

  /// The cell of a key, or else the free one where it would go.
  size_type locate(const Key& key, std::uint32_t hash) const {
    size_type at = wrap(hash);
    while (cells_[at].entry != 0 && !(cells_[at].hash == hash && entries_[cells_[at].entry - 1].first == key))
      at = wrap(at + 1);
    return at;
  }

  /// `size()` if there is no such key.
  size_type index_of(const Key& key) const {
    const std::uint32_t entry = has_cells() ? cells_[locate(key, hash_of(key))].entry : 0;
    return entry == 0 ? size() : entry - 1;
  }

  size_type existing(const Key& key) const {
    const size_type index = index_of(key);
    if (index == size()) throw std::out_of_range{"state_map::at: there is no such key"};
    return index;
  }

  /// A later cell moves into the hole if its probe passes there (Knuth, volume 3, section 6.4).
  void free_cell(size_type hole) {
    for (size_type at = wrap(hole + 1); cells_[at].entry != 0; at = wrap(at + 1)) {
      if (wrap(at - cells_[at].hash) >= wrap(at - hole)) cells_.change(std::exchange(hole, at)) = cells_[at];
    }
    cells_.change(hole) = {};
  }

  [[gnu::noinline]] void rehash(size_type count) const {
    if (count > most_entries) detail::fail("a state_map holds at most ", most_entries, " entries");
    cells_ = detail::journaled_array<cell>{std::vector<cell>(std::bit_ceil(2 * count + 2))};
    for (std::uint32_t index = 0; index < size(); ++index) {
      const std::uint32_t hash = hash_of(entries_[index].first);
      cells_.change(locate(entries_[index].first, hash)) = {index + 1, hash};
    }
  }

  detail::journaled_array<value_type> entries_;
  mutable detail::journaled_array<cell> cells_;
};

}  // namespace lookback
