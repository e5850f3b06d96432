#pragma once

#include <algorithm>
#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <utility>
#include <vector>

#include "lookback/detail/containers/copy_mode.hpp"
#include "lookback/detail/containers/fifo.hpp"

namespace lookback::detail {

/// An array that is saved incrementally: the core of `state_vector`, `state_map` and `state_queue`.
///
/// A snapshot of it is a *mark*, which shares its storage. While there are marks, each change first notes the
/// old element in a journal, and going back to a mark undoes the journal. Otherwise it is an ordinary value.
template <std::copyable T>
class journaled_array {
 public:
  journaled_array() = default;
  explicit journaled_array(std::vector<T> items) : shared_{new storage{std::move(items)}} {}

  journaled_array(const journaled_array& other) : shared_{other.shared_} {
    if (shared_ == nullptr) return;
    if (copy_mode::current == copy_mode::mark) {
      mark_ = shared_->add_mark();
    } else if (copy_mode::current == copy_mode::undo && other.mark_ != no_mark) {
      shared_->go_back_to(other.mark_);
    } else {
      shared_.reset(new storage{other.items()});
    }
  }

  journaled_array(journaled_array&& other) noexcept { swap(other); }

  /// The old storage is left to its marks as it is.
  journaled_array& operator=(journaled_array other) noexcept {
    swap(other);
    return *this;
  }

  ~journaled_array() {
    if (mark_ != no_mark) shared_->release_mark(mark_);
  }

  const std::vector<T>& items() const { return shared_ == nullptr ? nothing : shared_->items; }
  std::size_t size() const { return items().size(); }
  const T& operator[](std::size_t index) const { return shared_->items[index]; }

  /// An element that the caller may change until the handler returns.
  T& change(std::size_t index) {
    T& element = shared_->items[index];
    if (!shared_->marks.empty()) shared_->journal.push_back({element, index, false});
    return element;
  }

  /// This needs no note, since a mark knows the size.
  template <class... Arguments>
  T& emplace_back(Arguments&&... arguments) {
    return own().items.emplace_back(std::forward<Arguments>(arguments)...);
  }

  void pop_back() {
    if (!shared_->marks.empty())
      shared_->journal.push_back({std::move(shared_->items.back()), size() - 1, true});
    shared_->items.pop_back();
  }

  void reserve(std::size_t count) { own().items.reserve(count); }

  bool operator==(const journaled_array& other) const { return equivalent(items(), other.items()); }

 private:
  friend struct member_access;

  static constexpr std::uint64_t no_mark = ~std::uint64_t{};
  static inline const std::vector<T> nothing;

  struct note {
    T before;
    std::size_t index;
    bool removed;
  };

  struct mark {
    std::uint64_t notes;  // ever made before it
    std::size_t size;
    bool held;
  };

  struct storage : boost::intrusive_ref_counter<storage, boost::thread_unsafe_counter> {
    explicit storage(std::vector<T> given) : items{std::move(given)} {}

    std::uint64_t notes() const { return notes_dropped + journal.size(); }

    std::uint64_t add_mark() {
      ++copy_mode::marks_made;
      marks.push() = {notes(), items.size(), true};
      return marks_dropped + marks.size() - 1;
    }

    /// Later marks are void afterwards, and may only be released.
    void go_back_to(std::uint64_t number) {
      const mark& target = marks[number - marks_dropped];
      for (; notes() > target.notes; journal.pop_back()) {
        note& last = journal.back();
        if (last.removed) truncate(last.index);
        last.removed ? items.push_back(std::move(last.before))
                     : void(items[last.index] = std::move(last.before));
      }
      truncate(target.size);
      for (std::size_t later = number - marks_dropped; later < marks.size(); ++later)
        marks[later].notes = notes();
    }

    void truncate(std::size_t size) {
      items.erase(items.begin() + static_cast<std::ptrdiff_t>(size), items.end());
    }

    void release_mark(std::uint64_t number) {
      marks[number - marks_dropped].held = false;
      for (; !marks.empty() && !marks[0].held; marks.pop()) ++marks_dropped;
      // Erasing moves the rest, so it waits until that is paid for by what is erased.
      const std::size_t needless = (marks.empty() ? notes() : marks[0].notes) - notes_dropped;
      if (2 * needless < journal.size()) return;
      journal.erase(journal.begin(), journal.begin() + static_cast<std::ptrdiff_t>(needless));
      notes_dropped += needless;
    }

    std::vector<T> items;
    fifo<mark> marks;
    std::vector<note> journal;
    std::uint64_t marks_dropped = 0;
    std::uint64_t notes_dropped = 0;
  };

  storage& own() {
    if (shared_ == nullptr) shared_.reset(new storage{{}});
    return *shared_;
  }

  void swap(journaled_array& other) noexcept {
    shared_.swap(other.shared_);
    std::swap(mark_, other.mark_);
  }

  /// For measuring, a mark holds nothing.
  static auto members(const journaled_array& self) {
    return std::tie(self.mark_ == no_mark ? self.items() : nothing);
  }

  /// For loading, which must not reach any mark.
  static auto members(journaled_array& self) {
    if (!self.own().marks.empty()) self = journaled_array{self.items()};
    return std::tie(self.shared_->items);
  }

  boost::intrusive_ptr<storage> shared_;  // or null, if nothing was ever held
  std::uint64_t mark_ = no_mark;
};

}  // namespace lookback::detail
