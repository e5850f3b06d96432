#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>
#include <utility>

#include "lookback/detail/containers/pool.hpp"
#include "lookback/detail/containers/winner_tree.hpp"
#include "lookback/detail/script/message.hpp"

namespace lookback::detail {

/// What a `mailbox` becomes when it has many messages or several receives, with the same members. Each takes
/// logarithmic time. Receives for one `link_id` share a *channel*, in which only the first can be served.
template <class Model>
class mailbox_index {
 public:
  /// The next message, for the caller to fill.
  mailbox_entry<Model>& draft() { return draft_->held; }

  [[gnu::noinline]] bool add_draft() {
    const mailbox_entry<Model>* const before = next();
    item& made = *std::exchange(draft_, items_.take());
    by_key_[made.held.link.event_type()].push(made.held.key(), made);
    split_ ? join_link(made) : unsplit_.push_back(made);
    rematch_for(made.held.link);
    return next() != before;
  }

  void add_receiver(waiter& receiver) {
    const link_id wanted = message_wait<Model>::of(receiver).link;
    channel_of(wanted).receivers.push_back(receiver);
    rematch(wanted);
  }

  void remove_receiver(waiter& receiver) {
    receiver.unlink();
    rematch(message_wait<Model>::of(receiver).link);
  }

  const mailbox_entry<Model>* next() {
    return matches_.empty() ? nullptr : &matches_.top().node->found->held;
  }
  waiter& next_receiver() { return matches_.top().node->receivers.front(); }

  waiter& serve_next() {
    waiter& receiver = next_receiver();
    item& taken = *matches_.top().node->found;
    message_wait<Model>::of(receiver).take(taken.held);
    receiver.unlink();
    by_key_[taken.held.link.event_type()].erase(taken);
    taken.unlink();
    rematch_for(taken.held.link);
    items_.give_back(&taken);
    return receiver;
  }

 private:
  using key_type = key<typename Model::time>;

  /// Idle links are kept up to this number, since most processes hear from the same few again and again.
  static constexpr std::size_t links_kept = 256;

  struct item : list_node {
    mailbox_entry<Model> held;
    std::uint32_t place;
  };

  struct match_order {
    key_type at;
    bool from_anyone;  // for one message, a named receive goes first

    static match_order none() { return {key_type::none(), true}; }
    auto operator<=>(const match_order&) const = default;
  };

  struct channel {
    intrusive_list<waiter> receivers;
    intrusive_list<item> on_link;  // in the order of sending; this and the next only for one sender
    priority_list<key_type, item> off_link;
    item* found = nullptr;  // what the first receive would take; if set, this is in `matches_`
    std::uint32_t place = 0;

    item* first() {
      item* const oldest = on_link.empty() ? nullptr : &on_link.front();
      item* const earliest = Model::windowed ? off_link.first() : nullptr;
      return earliest == nullptr || (oldest != nullptr && oldest->held.key() < earliest->held.key())
                 ? oldest
                 : earliest;
    }
  };

  channel& channel_of(link_id wanted) {
    if (!wanted.named()) return from_anyone_[wanted.event_type()];
    if (!std::exchange(split_, true)) unsplit_.clear_and_dispose([&](item* each) { join_link(*each); });
    return links_[wanted.word()];
  }

  void join_link(item& arrived) {
    channel& own = links_[arrived.held.link.word()];
    if constexpr (Model::windowed) {
      if (!arrived.held.on_link) return own.off_link.push(arrived.held.key(), arrived);
    }
    own.on_link.push_back(arrived);
  }

  void rematch_for(link_id changed) {
    rematch(changed.from_anyone());
    if (split_) rematch(changed);
  }

  void rematch(link_id wanted) {
    channel& own = channel_of(wanted);
    auto& all = by_key_[wanted.event_type()];
    item* found = nullptr;
    if (!own.receivers.empty() && !all.empty()) found = wanted.named() ? own.first() : all.top().node;
    if (found != own.found) {
      if (own.found != nullptr) matches_.erase(own);
      if (found != nullptr) matches_.push({found->held.key(), !wanted.named()}, own);
      own.found = found;
    }
    if (wanted.named() && links_.size() > links_kept && own.receivers.empty() && own.first() == nullptr)
      links_.erase(wanted.word());
  }

  pool<item> items_;
  item* draft_ = items_.take();
  std::array<winner_tree<key_type, item>, Model::event_types> by_key_;
  std::array<channel, Model::event_types> from_anyone_;
  // Messages are sorted by sender only from the first receive that names one.
  bool split_ = false;
  intrusive_list<item> unsplit_;
  std::unordered_map<std::uint64_t, channel> links_;
  winner_tree<match_order, channel> matches_;
};

}  // namespace lookback::detail
