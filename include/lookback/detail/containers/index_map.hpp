#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <utility>

#include "lookback/detail/containers/lean_vector.hpp"
#include "lookback/model/hash.hpp"

namespace lookback::detail {

/// A flat hash map from sparse ids to dense indices, with linear probing and no tombstones. It is at most
/// three quarters full, beyond which the probes get long.
class index_map {
 public:
  static constexpr std::uint32_t absent = std::numeric_limits<std::uint32_t>::max();

  [[gnu::noinline]] index_map() { cells_.resize(mask_ + 1); }

  std::uint32_t find(std::uint64_t id) const { return cells_[locate(id)].index; }
  std::size_t size() const { return size_; }

  void assign(std::uint64_t id, std::uint32_t index) {
    if (4 * (size_ + 1) > 3 * cells_.size()) rehash(2 * cells_.size());
    cell& found = cells_[locate(id)];
    if (found.index == absent) ++size_;
    found = {id, index};
  }

  void reserve(std::size_t size) {
    if (4 * size > 3 * cells_.size()) rehash(std::bit_ceil(size + size / 3 + 1));
  }

  void erase(std::uint64_t id) {
    std::size_t hole = locate(id);
    if (cells_[hole].index == absent) return;
    // A later cell moves into the hole if its probe passes there, and leaves a new hole (Knuth, volume 3,
    // section 6.4).
    for (std::size_t at = wrap(hole + 1); cells_[at].index != absent; at = wrap(at + 1)) {
      if (wrap(at - home(cells_[at].id)) >= wrap(at - hole)) cells_[std::exchange(hole, at)] = cells_[at];
    }
    cells_[hole] = {};
    --size_;
  }

 private:
  struct [[gnu::packed]] cell {
    std::uint64_t id = 0;
    std::uint32_t index = absent;
  };

  std::size_t wrap(std::size_t at) const { return at & mask_; }
  std::size_t home(std::uint64_t id) const { return wrap(mix(id)); }

  /// The cell that holds an id, or else the free one where it would go.
  std::size_t locate(std::uint64_t id) const {
    std::size_t at = home(id);
    while (cells_[at].index != absent && cells_[at].id != id) at = wrap(at + 1);
    return at;
  }

  [[gnu::noinline]] void rehash(std::size_t capacity) {
    lean_vector<cell> other;
    other.resize(capacity);
    cells_.swap(other);
    mask_ = capacity - 1;
    for (const cell& old : other) {
      if (old.index != absent) cells_[locate(old.id)] = old;
    }
  }

  std::size_t mask_ = 7;  // the capacity, a power of two, less one
  lean_vector<cell> cells_;
  std::size_t size_ = 0;
};

}  // namespace lookback::detail
