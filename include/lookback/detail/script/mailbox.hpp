#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>

#include "lookback/detail/script/mailbox_index.hpp"
#include "lookback/detail/support/prefetch.hpp"

namespace lookback::detail {

/// A process's messages, and the receives that wait for them.
///
/// A receive from anyone takes the message with the least key. A named one takes the oldest that its sender
/// has sent; what that has sent from events with windows has no such order, and competes by key.
///
/// Most mailboxes hold a few messages and one receive at most. They are an array in the order of arrival,
/// which is searched. The others get a `mailbox_index` for good, and their array stays empty and full.
template <class Model>
class mailbox {
  using item = mailbox_entry<Model>;

 public:
  mailbox() = default;
  mailbox(const mailbox&) = delete;
  mailbox& operator=(const mailbox&) = delete;
  ~mailbox() { free_array(); }

  /// Adds the message that `fill(message)` writes, and returns whether that changes `next()`. It is written
  /// in place, since a processor stalls if it must copy what it has just written piece by piece.
  [[gnu::always_inline]] bool add(auto&& fill) {
    if (end_ == limit_ && !make_room()) [[unlikely]] {
      fill(index_->draft());
      return index_->add_draft();
    }
    item& arrived = *end_++;
    fill(arrived);
    return wanted_.accepts(arrived.link) && match_newest();
  }

  /// What a named receive would take, if that is quick to find; else null. The sender must have no windows.
  [[gnu::always_inline]] item* find_quickly(link_id wanted) const {
    item* const found = find_oldest(wanted);
    return found == end_ || found - first_ > longest_named_search ? nullptr : found;
  }

  /// For what `find_quickly` has found, while no receive is waiting.
  [[gnu::always_inline]] void remove(item* found) {
    for (; found != first_; --found) *found = found[-1];
    if (++first_ == end_) first_ = end_ = limit_ - capacity_;
  }

  /// `in_order` says that the receive names a sender without windows.
  [[gnu::always_inline]] void add_receiver(waiter& receiver, bool in_order) {
    const link_id wanted = message_wait<Model>::of(receiver).link;
    if (index_ == nullptr && receivers_ == 0) {
      if (in_order) {
        item* const found = find_oldest(wanted);
        if (found - first_ <= longest_named_search) return await(receiver, wanted, found);
      } else if (!wanted.named() && end_ - first_ <= longest_full_search) {
        return await(receiver, wanted, find_earliest(wanted));
      }
    }
    add_to_index(receiver);
  }

  void remove_receiver(waiter& receiver) {
    if (index_ != nullptr) index_->remove_receiver(receiver);
    forget_receiver();
  }

  std::uint32_t receivers() const { return receivers_; }

  /// Of the messages that receives would take, the one with the least key; or null.
  const item* next() const { return found_ != nullptr || index_ == nullptr ? found_ : index_->next(); }

  /// What the receive for `next()` wants.
  link_id next_wanted() const {
    return index_ == nullptr ? wanted_ : message_wait<Model>::of(index_->next_receiver()).link;
  }

  /// Gives `next()` to its receive, which it returns.
  waiter& serve_next() {
    if (index_ == nullptr) {
      message_wait<Model>::of(*receiver_).take(*found_);
      remove(found_);
    }
    waiter& served = index_ == nullptr ? *receiver_ : index_->serve_next();
    forget_receiver();
    return served;
  }

  [[gnu::always_inline]] void prefetch() const { prefetch_lines(first_, 8 * sizeof(item)); }

 private:
  // About where a search costs as much as the index does. One for the earliest message visits all.
  static constexpr std::ptrdiff_t longest_named_search = 64;
  static constexpr std::ptrdiff_t longest_full_search = 16;
  static constexpr std::uint32_t first_capacity = 4;
  static constexpr std::uint32_t most_in_array = 1 << 20;

  [[gnu::always_inline]] item* find_oldest(link_id wanted) const {
    item* each = first_;
    while (each != end_ && each->link != wanted) ++each;
    return each;
  }

  item* find_earliest(link_id wanted) const {
    item* earliest = end_;
    for (item* each = first_; each != end_; ++each) {
      if (wanted.accepts(each->link) && (earliest == end_ || each->key() < earliest->key())) earliest = each;
    }
    return earliest;
  }

  void await(waiter& receiver, link_id wanted, item* found) {
    receiver_ = &receiver;
    receivers_ = 1;
    wanted_ = wanted;
    found_ = found == end_ ? nullptr : found;
  }

  void forget_receiver() {
    --receivers_;
    wanted_ = link_id::none();
    found_ = nullptr;
  }

  bool match_newest() {
    if (found_ != nullptr && (wanted_.named() || found_->key() < end_[-1].key())) return false;
    found_ = end_ - 1;
    return true;
  }

  /// Returns false if messages go to the index.
  [[gnu::noinline]] bool make_room() {
    const auto size = static_cast<std::uint32_t>(end_ - first_);
    if (size >= most_in_array) index();
    if (index_ != nullptr) return false;
    const std::uint32_t capacity =
        size < capacity_ - capacity_ / 4 ? capacity_ : std::max(2 * capacity_, first_capacity);
    item* const array = capacity == capacity_ ? limit_ - capacity : new item[capacity];
    std::copy(first_, end_, array);
    if (found_ != nullptr) found_ = array + (found_ - first_);
    if (capacity != capacity_) free_array();
    first_ = array;
    end_ = array + size;
    limit_ = array + (capacity_ = capacity);
    return true;
  }

  [[gnu::noinline]] void add_to_index(waiter& receiver) {
    index().add_receiver(receiver);
    ++receivers_;
  }

  void free_array() { delete[] (limit_ - capacity_); }

  [[gnu::noinline]] mailbox_index<Model>& index() {
    if (index_ != nullptr) return *index_;
    index_ = std::make_unique<mailbox_index<Model>>();
    std::for_each(first_, end_, [&](const item& each) {
      index_->draft() = each;
      index_->add_draft();
    });
    if (receivers_ > 0) index_->add_receiver(*receiver_);
    free_array();
    first_ = end_ = limit_ = found_ = nullptr;
    capacity_ = 0;
    return *index_;
  }

  item* first_ = nullptr;
  item* end_ = nullptr;
  item* limit_ = nullptr;
  // Without an index, these three are of the only receive.
  link_id wanted_ = link_id::none();
  item* found_ = nullptr;
  waiter* receiver_ = nullptr;
  std::uint32_t receivers_ = 0;
  std::uint32_t capacity_ = 0;
  std::unique_ptr<mailbox_index<Model>> index_;
};

}  // namespace lookback::detail
