#pragma once

#include <algorithm>
#include <cstdint>
#include <tuple>
#include <utility>
#include <vector>

#include "lookback/detail/graph/structure.hpp"
#include "lookback/detail/values/trip_audit.hpp"

namespace lookback::detail {

/// How an update is posted.
struct posting {
  node_id to;
  std::uint64_t sender;  ///< a hash of the posting agent and the step
  std::uint32_t sequence;
  bool if_present;
};

/// Holds posted updates until `synchronize`, and hands them to their owners in an order that does not depend
/// on ranks: by a hash of the posting agent and the step, then as that agent posted them, and then by their
/// bytes.
template <class Update>
class deferred_updates {
 public:
  deferred_updates(active_messages& messages, const node_table& nodes, structure& shape)
      : messages_{&messages}, nodes_{&nodes}, shape_{&shape} {}

  bool empty() const { return waiting_.empty(); }

  void post(const posting& how, Update update) { waiting_.push_back({how, std::move(update)}); }

  void visit_waiting(auto&& use) const {
    for (const outgoing& each : waiting_) use(each.how.to, each.update);
  }

  /// Keeps a posted update if its node is local, and otherwise passes it on.
  void serve(const message& head, byte_view payload) {
    const std::uint32_t slot = nodes_->find(head.subject);
    if (!nodes_->is_local(slot)) return shape_->route(head, payload);
    messages_->note_fault_of(
        [&] { arrived_.push_back({slot, head.ticket, head.other, reader{payload}.read<Update>()}); });
  }

  /// Collective: calls `apply(slot, update)` for every update to a local node, even if some throw.
  void deliver(auto&& apply) {
    bytes payload;
    messages_->send_all(waiting_, [&](const outgoing& next) {
      payload.clear();
      messages_->note_fault_of([&] {
        writer out{payload};
        trips_.write(out, next.update);
      });
      shape_->route({.about = topic::post,
                     .if_present = next.how.if_present,
                     .subject = next.how.to,
                     .other = node_id{next.how.sender},
                     .ticket = next.how.sequence},
                    payload);
    });
    messages_->note_fault_of([&] {
      std::ranges::sort(arrived_, [](const auto& left, const auto& right) {
        const auto order = std::tie(left.to, left.sender, left.sequence) <=>
                           std::tie(right.to, right.sender, right.sequence);
        return order != 0 ? order < 0 : bytes_to_order(left.update) < bytes_to_order(right.update);
      });
    });
    for (const auto& each : arrived_) messages_->note_fault_of([&] { apply(each.to, each.update); });
    arrived_.clear();
  }

 private:
  static bytes bytes_to_order(const Update& update) {
    bytes image;
    writer out{image};
    write_without_padding(out, update);
    return image;
  }

  struct outgoing {
    posting how;
    Update update;
  };

  struct incoming {
    std::uint32_t to;  // a slot
    std::uint32_t sequence;
    node_id sender;
    Update update;
  };

  active_messages* messages_;
  const node_table* nodes_;
  structure* shape_;
  std::vector<outgoing> waiting_;
  trip_audit<Update> trips_;
  std::vector<incoming> arrived_;
};

}  // namespace lookback::detail
