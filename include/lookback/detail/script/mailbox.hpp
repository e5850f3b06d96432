#pragma once

#include <memory>

#include "lookback/detail/script/mailbox_index.hpp"

namespace lookback::detail {

/// A process's messages, and the receives that wait for them.
///
/// A receive from anyone takes the message with the least key. A named one takes the oldest that its sender
/// has sent; what that has sent from events with windows has no such order, and competes by key.
///
/// Most mailboxes hold a few messages and one receive at most. They are a list, which is searched. The others
/// get a `mailbox_index`, for good.
template <class Model>
class mailbox {
  using item = message<Model>;

 public:
  /// Returns whether that changes `next()`.
  [[gnu::always_inline]] bool add(item& arrived) {
    if (index_ != nullptr) [[unlikely]] {
      return add_to_index(arrived);
    }
    messages_.push_back(arrived);
    if (only_.receiver == nullptr) return false;
    const message_filter& filter = message_wait<Model>::of(*only_.receiver).filter;
    if (!filter.accepts(arrived)) return false;
    if (only_.found != nullptr && (filter.named() || only_.found->key() < arrived.key())) return false;
    only_.found = &arrived;
    return true;
  }

  /// Takes out a message that no waiting receive has been matched with, unless there is an index.
  [[gnu::always_inline]] void remove(item& taken) {
    index_ == nullptr ? taken.unlink() : remove_from_index(taken);
  }

  void add_receiver(waiter& receiver) {
    const message_filter& filter = message_wait<Model>::of(receiver).filter;
    if (index_ == nullptr && only_.receiver == nullptr &&
        filter.source != message_filter::from::unordered_sender) {
      item* const found = filter.named() ? find_named(filter) : find_earliest(filter);
      if (index_ == nullptr) return void(only_ = {&receiver, found});
    }
    index().add_receiver(receiver);
  }

  void remove_receiver(waiter& receiver) {
    index_ == nullptr ? void(only_ = {}) : index_->remove_receiver(receiver);
  }

  bool awaited() const { return index_ == nullptr ? only_.receiver != nullptr : index_->receivers() > 0; }

  /// Of the receives that have a message, the one whose message has the least key.
  match<Model> next() const { return index_ == nullptr ? only_ : index_->next(); }

  /// Whether no message that is still to arrive could change `next()`.
  bool is_certain() const {
    if (!awaited()) return true;
    const match<Model> first = next();
    return first.found != nullptr && (index_ == nullptr || index_->receivers() == 1) &&
           message_wait<Model>::of(*first.receiver).filter.source == message_filter::from::ordered_sender;
  }

  /// What a receive from an ordered sender would take, or null.
  [[gnu::always_inline]] item* find_named(const message_filter& filter) {
    if (index_ == nullptr) [[likely]] {
      auto each = messages_.begin();
      for (int left = longest_named_search; left > 0; --left, ++each) {
        if (each == messages_.end()) return nullptr;
        if (each->sender == filter.sender && each->event_type == filter.event_type) return &*each;
      }
    }
    return find_in_index(filter);
  }

 private:
  // About where a search costs as much as the index does. One for the earliest message visits all.
  static constexpr int longest_named_search = 64;
  static constexpr int longest_full_search = 16;

  item* find_earliest(const message_filter& filter) {
    item* earliest = nullptr;
    int left = longest_full_search;
    for (item& each : messages_) {
      if (left-- == 0) return find_in_index(filter);
      if (filter.accepts(each) && (earliest == nullptr || each.key() < earliest->key())) earliest = &each;
    }
    return earliest;
  }

  [[gnu::noinline]] mailbox_index<Model>& index() {
    if (index_ != nullptr) return *index_;
    index_ = std::make_unique<mailbox_index<Model>>();
    messages_.clear_and_dispose([&](item* each) { index_->add(*each); });
    if (only_.receiver != nullptr) index_->add_receiver(*only_.receiver);
    return *index_;
  }

  [[gnu::noinline]] item* find_in_index(message_filter filter) { return index().find(filter); }
  [[gnu::noinline]] void remove_from_index(item& taken) { index_->remove(taken); }

  [[gnu::noinline]] bool add_to_index(item& arrived) {
    const item* const before = index_->next().found;
    index_->add(arrived);
    return index_->next().found != before;
  }

  intrusive_list<item> messages_;  // in the order of arrival
  match<Model> only_;
  std::unique_ptr<mailbox_index<Model>> index_;
};

}  // namespace lookback::detail
