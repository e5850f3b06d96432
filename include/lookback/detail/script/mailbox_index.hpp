#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>
#include <utility>

#include "lookback/detail/containers/indexed_heap.hpp"
#include "lookback/detail/script/message.hpp"

namespace lookback::detail {

/// What a `mailbox` becomes when it has many messages or several receives. Each operation takes logarithmic
/// time. Receives with the same filter share a *channel*, in which only the first can be served.
template <class Model>
class mailbox_index {
  using item = message<Model>;
  using key_type = key<typename Model::time>;

 public:
  void add(item& arrived) {
    by_key_[arrived.event_type].push(arrived.key(), arrived);
    split_ ? join_link(arrived) : unsplit_.push_back(arrived);
    rematch_for(arrived);
  }

  void remove(item& taken) {
    by_key_[taken.event_type].erase(taken);
    taken.unlink();
    rematch_for(taken);
  }

  void add_receiver(waiter& receiver) {
    const message_filter& filter = message_wait<Model>::of(receiver).filter;
    channel_of(filter).receivers.push_back(receiver);
    ++receivers_;
    rematch(filter);
  }

  void remove_receiver(waiter& receiver) {
    receiver.unlink();
    --receivers_;
    rematch(message_wait<Model>::of(receiver).filter);
  }

  std::size_t receivers() const { return receivers_; }

  match<Model> next() const {
    if (matches_.empty()) return {};
    channel& first = *matches_.top().node;
    return {&first.receivers.front(), first.found};
  }

  item* find(const message_filter& filter) {
    if (!filter.named())
      return by_key_[filter.event_type].empty() ? nullptr : by_key_[filter.event_type].top().node;
    channel& link = channel_of(filter);
    item* oldest = link.on_link.empty() ? nullptr : &link.on_link.front();
    item* earliest = link.off_link.empty() ? nullptr : &link.off_link.front();
    return oldest == nullptr || (earliest != nullptr && earliest->key() < oldest->key()) ? earliest : oldest;
  }

 private:
  /// Idle links are kept up to this number, since most processes hear from the same few again and again.
  static constexpr std::size_t links_kept = 256;

  struct channel {
    intrusive_list<waiter> receivers;
    intrusive_list<item> on_link;   // in the order of sending; this and the next only for one sender
    intrusive_list<item> off_link;  // by key
    item* found = nullptr;          // what the first receive would take; if set, this is in `matches_`
    std::uint32_t place = 0;
  };

  static std::uint64_t link_id(std::uint8_t event_type, process_id sender) {
    return std::uint64_t{static_cast<std::uint32_t>(sender)} << 8 | event_type;
  }

  channel& channel_of(const message_filter& filter) {
    if (!filter.named()) return from_anyone_[filter.event_type];
    if (!std::exchange(split_, true)) unsplit_.clear_and_dispose([&](item* each) { join_link(*each); });
    return links_[link_id(filter.event_type, filter.sender)];
  }

  void join_link(item& arrived) {
    channel& link = links_[link_id(arrived.event_type, arrived.sender)];
    if (arrived.on_link) return link.on_link.push_back(arrived);
    auto after = link.off_link.rbegin();
    while (after != link.off_link.rend() && arrived.key() < after->key()) ++after;
    link.off_link.insert(after.base(), arrived);
  }

  void rematch_for(const item& changed) {
    rematch({{}, changed.event_type, message_filter::from::anyone});
    if (split_) rematch({changed.sender, changed.event_type, message_filter::from::unordered_sender});
  }

  void rematch(const message_filter& filter) {
    channel& own = channel_of(filter);
    item* const found = own.receivers.empty() ? nullptr : find(filter);
    if (found != own.found) {
      if (own.found != nullptr) matches_.erase(own);
      if (found != nullptr) matches_.push({found->key(), !filter.named()}, own);
      own.found = found;
    }
    if (filter.named() && links_.size() > links_kept && own.receivers.empty() && own.on_link.empty() &&
        own.off_link.empty())
      links_.erase(link_id(filter.event_type, filter.sender));
  }

  std::array<indexed_heap<key_type, item>, Model::event_types> by_key_;
  std::array<channel, Model::event_types> from_anyone_;
  // Messages are sorted by sender only from the first receive that names one.
  bool split_ = false;
  intrusive_list<item> unsplit_;
  std::unordered_map<std::uint64_t, channel> links_;
  indexed_heap<std::pair<key_type, bool>, channel> matches_;  // for one message, a named receive goes first
  std::size_t receivers_ = 0;
};

}  // namespace lookback::detail
