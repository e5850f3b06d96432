#pragma once

#include <array>
#include <cstddef>
#include <utility>

#include "lookback/detail/containers/pool.hpp"
#include "lookback/detail/support/bit_mask.hpp"

namespace lookback::detail {

/// The storage of a ladder's buckets: unordered lists of entries, in chunks that all lists draw from one
/// pool. Appending never moves an entry.
template <class Entry>
class chunk_lists {
  /// Enough to make following a link rare, and few enough that a thousand nearly empty lists waste little.
  static constexpr std::size_t chunk_size = 32;

  struct chunk {
    chunk* next;
    alignas(16) std::array<Entry, chunk_size> entries;  // aligned for copying 16 bytes at a time
  };

 public:
  /// Only the first chunk of a list is partly filled.
  struct list {
    chunk* first = nullptr;
    std::size_t size = 0;
  };

  [[gnu::always_inline]] Entry& append(list& to, const Entry& entry) {
    const std::size_t place = to.size++ % chunk_size;
    if (place == 0) {
      if (free_ == nullptr) [[unlikely]] {
        grow();
      }
      chunk* fresh = std::exchange(free_, free_->next);
      fresh->next = std::exchange(to.first, fresh);
    }
    return to.first->entries[place] = entry;
  }

  static void for_each(const list& of, auto&& visit) {
    walk(of, [&](const chunk& at, std::size_t filled) { visit_all(at, filled, visit); });
  }

  /// Visits and frees a list chunk by chunk, so that moving its entries to other lists needs little memory.
  void drain(list from, auto&& visit) {
    walk(from, [&](chunk& at, std::size_t filled) {
      visit_all(at, filled, visit);
      release(at);
    });
  }

  /// As `drain`, but each entry goes to `first` or to `second`, as `is_first` says.
  void partition(list from, auto&& is_first, auto&& first, auto&& second) {
    walk(from, [&](chunk& at, std::size_t filled) {
      const bit_mask firsts{filled, [&](std::size_t place) { return is_first(at.entries[place]); }};
      firsts.for_each_passed([&](std::size_t place) { first(at.entries[place]); });
      firsts.for_each_failed([&](std::size_t place) { second(at.entries[place]); });
      release(at);
    });
  }

  void clear(list& all) {
    drain(std::exchange(all, {}), [](const Entry&) {});
  }

 private:
  /// Calls `use(chunk, filled)` for each chunk, which it may free.
  static void walk(const list& of, auto&& use) {
    constexpr std::size_t cache_line = 64;
    constexpr std::size_t long_list =
        8 * chunk_size;  // filled over so long a time that it has left the cache
    std::size_t filled = (of.size - 1) % chunk_size + 1;
    for (chunk* at = of.first; at != nullptr; filled = chunk_size) {
      for (std::size_t line = 0; of.size > long_list && line < sizeof(chunk); line += cache_line) {
        __builtin_prefetch(reinterpret_cast<const char*>(at->next != nullptr ? at->next : at) + line);
      }
      use(*std::exchange(at, at->next), filled);
    }
  }

  static void visit_all(const chunk& of, std::size_t filled, auto& visit) {
    for (std::size_t place = 0; place < filled; ++place) visit(of.entries[place]);
  }

  void release(chunk& done) { done.next = std::exchange(free_, &done); }

  [[gnu::noinline]] void grow() {
    free_ = chunks_.take();
    free_->next = nullptr;
  }

  pool<chunk> chunks_;
  chunk* free_ = nullptr;
};

}  // namespace lookback::detail
