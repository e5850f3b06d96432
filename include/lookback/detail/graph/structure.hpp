#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lookback/detail/graph/active_messages.hpp"
#include "lookback/detail/graph/link_queue.hpp"
#include "lookback/detail/graph/node_table.hpp"
#include "lookback/model/hash.hpp"

namespace lookback::detail {

/// Keeps the nodes and edges of all ranks in agreement.
///
/// A change to an edge goes from the source's owner to the target's and back, so both ends see all changes in
/// one order. A directory, spread over the ranks by hash, finds the owner of a node that a rank does not
/// hold.
class structure {
 public:
  structure(active_messages& messages, node_table& nodes, sync_mode mode)
      : messages_{&messages}, nodes_{&nodes}, mode_{mode} {}

  /// Adds a local node and returns its slot.
  std::uint32_t add(node_id id) {
    if (nodes_->find(id) != node_table::absent) fail("node ", id, " is added twice");
    const std::uint32_t slot = nodes_->hold(id, rank());
    messages_->send(home_of(id), {.about = topic::register_owner, .subject = id, .rank = rank()});
    return slot;
  }

  /// When a link to another rank takes effect: as the mode says, or in any mode without waiting.
  enum class timing { as_mode, by_synchronize };

  void link(const edge_change& edge, author by, timing when) {
    if (!(edge.kind.weight >= 0)) {
      fail("the weight ", edge.kind.weight, " of an edge from node ", edge.from,
           " is negative or not a number");
    }
    if (!must_queue(edge, by) && change_locally(edge, false)) return;
    if (mode_ == sync_mode::hard_sync && when == timing::as_mode)
      return send_and_wait(link_message(edge, false));
    links_.push(edge, by);
  }

  void unlink(const edge_change& edge, author by) {
    if (!links_.empty()) links_.cancel(edge, by);
    if (mode_ != sync_mode::global_ghost && change_locally(edge, true)) return;
    if (mode_ == sync_mode::hard_sync) return send_and_wait(link_message(edge, true));
    unlinks_.push_back(edge);
  }

  void remove(node_id id) {
    if (mode_ == sync_mode::hard_sync) return send_and_wait({.about = topic::remove, .subject = id});
    removals_.push_back(id);
    if (const std::uint32_t slot = nodes_->find(id);
        nodes_->is_local(slot) && mode_ != sync_mode::global_ghost)
      mark_removed(slot);
  }

  /// Tells the directory that a local node now lives elsewhere.
  void change_owner(node_id id, int owner) {
    messages_->send(home_of(id), {.about = topic::change_owner, .subject = id, .rank = owner});
  }

  bool has_changes() const {
    return nodes_->changed() || !unlinks_.empty() || !links_.empty() || !removals_.empty();
  }

  /// Collective: carries out the waiting unlinks, then the links, then the removals.
  void apply_changes() {
    messages_->send_all(unlinks_, [&](const edge_change& each) {
      // Outside global ghost, an unlink between local nodes is made at once. So if both ends are local now,
      // one was added after the unlink, and the edges that it has gained since must stay.
      if (mode_ != sync_mode::global_ghost && is_local(each.from) && is_local(each.to)) return;
      carry_out(each, true);
    });
    auto links = links_.take();
    messages_->send_all(links, [&](const link_queue::entry& each) {
      if (!each.cancelled) carry_out(each.edge, false);
    });
    messages_->send_all(removals_, [&](node_id id) { route({.about = topic::remove, .subject = id}); });
  }

  /// Collective: takes the removed nodes out of the directory, once nothing can ask for them.
  void forget_removed() {
    messages_->send_all(removed_, [&](node_id id) {
      messages_->send(home_of(id), {.about = topic::unregister_owner, .subject = id});
    });
  }

  /// Sends a message towards the owner of its subject.
  void route(const message& head, byte_view payload = {}) {
    const std::uint32_t slot = nodes_->find(head.subject);
    if (slot != node_table::absent) return messages_->send((*nodes_)[slot].owner, head, payload);
    if (home_of(head.subject) != rank()) return messages_->send(home_of(head.subject), head, payload);
    const std::uint32_t owner = directory_.find(static_cast<std::uint64_t>(head.subject));
    if (owner != index_map::absent) return messages_->send(static_cast<int>(owner), head, payload);
    if (head.origin == any_rank && !head.if_present) {
      const char* remedy = head.about == topic::post ? "; post_if_present allows for that" : "";
      messages_->note_fault(unknown(head.subject) + remedy);
    }
    answer(head, false);
  }

  void serve(const message& head, byte_view payload) {
    if (head.about >= topic::register_owner) return serve_directory(head);
    const std::uint32_t slot = nodes_->find(head.subject);
    if (!nodes_->is_local(slot)) return route(head, payload);
    if (head.about == topic::drop_neighbour) return drop_neighbour(slot, head.other);
    if (head.about == topic::remove) return serve_removal(slot, head);
    serve_link(slot, head);
  }

  static std::string unknown(node_id id) {
    return concat("node ", id,
                  " is unknown: it has been removed, was never added, or was added on another rank since the "
                  "last synchronize");
  }

 private:
  int rank() const { return messages_->rank(); }
  bool is_local(node_id id) const { return nodes_->is_local(nodes_->find(id)); }

  /// The rank that has a node's entry in the directory. The id is inverted so that the hash is unrelated to
  /// that of `index_map`.
  int home_of(node_id id) const {
    return static_cast<int>(
        (mix(~static_cast<std::uint64_t>(id)) >> 32) * static_cast<std::uint64_t>(messages_->ranks()) >> 32);
  }

  /// Names the target's owner if it is known here: a node just added may not be in the directory yet.
  message link_message(const edge_change& of, bool erase) const {
    const std::uint32_t target = nodes_->find(of.to);
    return {.about = topic::link,
            .erases = erase,
            .layer = of.kind.layer,
            .weight = of.kind.weight,
            .subject = of.from,
            .other = of.to,
            .rank = target == node_table::absent ? any_rank : (*nodes_)[target].owner};
  }

  /// Under global ghost even a link between local nodes is queued, since `synchronize` must apply it after
  /// the unlinks of other authors. To save memory while a graph is built, a link is made at once if no unlink
  /// can come before it: the rank itself is its author, has queued no unlink, and has only just added the
  /// source, which other ranks therefore cannot name.
  bool must_queue(const edge_change& edge, author by) const {
    return mode_ == sync_mode::global_ghost &&
           (by != author::rank || !unlinks_.empty() || nodes_->find(edge.from) < nodes_->settled_locals());
  }

  /// Makes a change if both its ends are local, and says whether they are.
  bool change_locally(const edge_change& edge, bool erase) {
    const std::uint32_t source = nodes_->find(edge.from);
    const std::uint32_t target = nodes_->find(edge.to);
    if (!nodes_->is_local(source) || !nodes_->is_local(target)) return false;
    record(edge_side::out, source, target, edge.kind, erase);
    record(edge_side::in, target, source, edge.kind, erase);
    return true;
  }

  void carry_out(const edge_change& edge, bool erase) {
    if (!change_locally(edge, erase)) route(link_message(edge, erase));
  }

  void record(edge_side side, std::uint32_t slot, std::uint32_t other, const edge_options& kind, bool erase) {
    nodes_->change_edge(side, slot, {other, erase ? -1 : kind.weight, kind.layer});
  }

  /// One of the three stops of a change to an edge. Each passes it on with the ends swapped. If the source
  /// has been removed meanwhile, the target is told to drop the edge that it has already recorded.
  void serve_link(std::uint32_t slot, const message& head) {
    message next = head;
    std::swap(next.subject, next.other);
    next.rank = rank();
    if ((*nodes_)[slot].removed) {
      if (head.about == topic::link_at_source)
        messages_->send(head.rank,
                        {.about = topic::drop_neighbour, .subject = head.other, .other = head.subject});
      return answer(head, true);
    }
    if (head.about == topic::link) {
      next.about = topic::link_at_target;
      return head.rank == any_rank ? route(next) : messages_->send(head.rank, next);
    }
    const bool at_target = head.about == topic::link_at_target;
    record(at_target ? edge_side::in : edge_side::out, slot, nodes_->hold(head.other, head.rank),
           {head.layer, head.weight}, head.erases);
    next.about = topic::link_at_source;
    at_target ? messages_->send(head.rank, next) : answer(head, true);
  }

  /// Hides a local node from its local neighbours. Its slot and value stay until the next `synchronize`.
  void mark_removed(std::uint32_t slot) {
    if ((*nodes_)[slot].removed) return;
    std::vector<std::uint32_t> neighbours;
    nodes_->for_each_neighbour(slot, [&](std::uint32_t other) { neighbours.push_back(other); });
    nodes_->mark_removed(slot);
    removed_.push_back((*nodes_)[slot].id);
    for (const std::uint32_t other : neighbours) {
      if (nodes_->is_local(other)) nodes_->touch(other);
    }
  }

  void serve_removal(std::uint32_t slot, const message& head) {
    mark_removed(slot);
    nodes_->for_each_neighbour(slot, [&](std::uint32_t neighbour) {
      const node_entry& other = (*nodes_)[neighbour];
      if (other.owner != rank())
        messages_->send(other.owner,
                        {.about = topic::drop_neighbour, .subject = other.id, .other = head.subject});
    });
    nodes_->clear_edges(slot);
    answer(head, true);
  }

  void drop_neighbour(std::uint32_t slot, node_id gone) {
    const std::uint32_t copy = nodes_->find(gone);
    if (copy == node_table::absent) return;  // both ends were removed while they were being linked
    nodes_->mark_removed(copy);
    nodes_->touch(slot);
  }

  void serve_directory(const message& head) {
    const auto id = static_cast<std::uint64_t>(head.subject);
    if (head.about == topic::done) {
      outcome_ = head;
    } else if (head.about == topic::unregister_owner) {
      directory_.erase(id);
    } else if (head.about == topic::register_owner && directory_.find(id) != index_map::absent) {
      messages_->note_fault(concat("node ", id, " is added twice"));
    } else {
      directory_.assign(id, static_cast<std::uint32_t>(head.rank));
    }
  }

  void answer(const message& to, bool known) {
    if (to.origin != any_rank)
      messages_->send(to.origin, {.about = topic::done, .known = known, .subject = to.subject});
  }

  /// Makes a change at once, as hard sync does, and serves other ranks until it is done.
  void send_and_wait(message head) {
    head.origin = rank();
    outcome_.reset();
    route(head);
    messages_->serve_until([&] { return outcome_.has_value(); });
    if (!outcome_->known) throw error{unknown(outcome_->subject)};
  }

  active_messages* messages_;
  node_table* nodes_;
  sync_mode mode_;
  index_map directory_;  // the owner of each node whose home is this rank
  large_vector<edge_change> unlinks_;
  link_queue links_;
  large_vector<node_id> removals_;  // asked for, and waiting for `synchronize`
  large_vector<node_id> removed_;   // local nodes that are gone, but still in the directory
  std::optional<message> outcome_;
};

}  // namespace lookback::detail
