#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>
#include <vector>

#include "lookback/support/large_vector.hpp"

namespace lookback::detail {

/// Unordered lists of entries in pooled chunks. Appending never moves an entry.
template <class Entry>
class chunk_lists {
  static constexpr std::size_t chunk_size = 32;

  struct chunk {
    chunk* next;
    alignas(16) std::array<Entry, chunk_size> entries;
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
    walk(of, visit, [](chunk*) {});
  }

  /// Visits and frees a list chunk by chunk, so that refiling its entries needs no second copy of them.
  void drain(list from, auto&& visit) {
    walk(from, visit, [&](chunk* done) { done->next = std::exchange(free_, done); });
  }

  void clear(list& all) {
    drain(std::exchange(all, {}), [](const Entry&) {});
  }

 private:
  static void walk(const list& of, auto&& visit, auto&& leave) {
    std::size_t filled = (of.size - 1) % chunk_size + 1;
    for (chunk* at = of.first; at != nullptr; filled = chunk_size) {
      // A long list has left the cache.
      for (std::size_t line = 0; of.size > 8 * chunk_size && line < sizeof(chunk); line += 64) {
        __builtin_prefetch(reinterpret_cast<const char*>(at->next != nullptr ? at->next : at) + line);
      }
      for (std::size_t place = 0; place < filled; ++place) visit(std::as_const(at->entries[place]));
      leave(std::exchange(at, at->next));
    }
  }

  /// Slabs double, and are touched only as their chunks are needed.
  [[gnu::noinline]] void grow() {
    if (slabs_.empty() || slabs_.back().size() == slabs_.back().capacity()) {
      const std::size_t chunks =
          slabs_.empty() ? 8 : std::min(2 * slabs_.back().size(), 32 * huge_page_bytes / sizeof(chunk));
      slabs_.emplace_back().reserve(chunks);
    }
    free_ = &slabs_.back().emplace_back();
    free_->next = nullptr;
  }

  std::vector<large_vector<chunk>> slabs_;
  chunk* free_ = nullptr;
};

}  // namespace lookback::detail
