#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

namespace lookback::detail {

/// Unordered lists of entries in pooled chunks. Appending never moves an entry.
template <class Entry>
class chunk_lists {
  static constexpr std::size_t chunk_size = 32;

  struct chunk {
    std::array<Entry, chunk_size> entries;
    chunk* next;
  };

 public:
  /// Only the first chunk of a list is partly filled.
  struct list {
    chunk* first = nullptr;
    std::size_t size = 0;
  };

  Entry& append(list& to, const Entry& entry) {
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
      for (std::size_t place = 0; place < filled; ++place) visit(std::as_const(at->entries[place]));
      leave(std::exchange(at, at->next));
    }
  }

  [[gnu::noinline]] void grow() {
    for (chunk& fresh : *slabs_.emplace_back(std::make_unique_for_overwrite<slab>())) {
      fresh.next = std::exchange(free_, &fresh);
    }
  }

  using slab = std::array<chunk, 16>;

  std::vector<std::unique_ptr<slab>> slabs_;
  chunk* free_ = nullptr;
};

}  // namespace lookback::detail
