#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <utility>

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
  structure(active_messages& mail, node_table& nodes, sync_mode mode)
      : mail_{&mail}, nodes_{&nodes}, mode_{mode} {}

  /// Gets each `post` on the owner of its subject.
  std::function<void(std::uint32_t slot, const message&, byte_view)> deliver;

  std::uint32_t add(node_id id) {
    if (nodes_->find(id) != node_table::absent) fail("node ", id, " is added twice");
    const std::uint32_t slot = nodes_->hold(id, rank());
    mail_->send(home_of(id), {.about = topic::enrol, .subject = id, .rank = rank()});
    return slot;
  }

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
      bury(slot);
  }

  /// Tells the directory that a local node now lives elsewhere.
  void relocate(node_id id, int owner) {
    mail_->send(home_of(id), {.about = topic::relocate, .subject = id, .rank = owner});
  }

  std::size_t directory_size() const { return directory_.size(); }
  bool has_changes() const {
    return nodes_->changed || !unlinks_.empty() || !links_.empty() || !removals_.empty();
  }

  /// Collective: carries out the waiting unlinks, then the links, then the removals.
  void apply_changes() {
    mail_->run_all(unlinks_, [&](const edge_change& each) {
      // Where local changes show at once, this one waited for an end that was added later. It must spare the
      // edges that the new node has gained since.
      if (mode_ != sync_mode::global_ghost && is_local(each.from) && is_local(each.to)) return;
      carry_out(each, true);
    });
    auto links = links_.take();
    mail_->run_all(links, [&](const link_queue::entry& each) {
      if (!each.cancelled) carry_out(each.edge, false);
    });
    mail_->run_all(removals_, [&](node_id id) { route({.about = topic::remove, .subject = id}); });
  }

  /// Collective: takes the removed nodes out of the directory, once nothing can ask for them.
  void forget_removed() {
    mail_->run_all(buried_,
                   [&](node_id id) { mail_->send(home_of(id), {.about = topic::withdraw, .subject = id}); });
  }

  /// Sends a message towards the owner of its subject.
  void route(const message& head, byte_view payload = {}) {
    const std::uint32_t slot = nodes_->find(head.subject);
    if (slot != node_table::absent) return mail_->send((*nodes_)[slot].owner, head, payload);
    if (home_of(head.subject) != rank()) return mail_->send(home_of(head.subject), head, payload);
    const std::uint32_t owner = directory_.find(static_cast<std::uint64_t>(head.subject));
    if (owner != index_map::absent) return mail_->send(static_cast<int>(owner), head, payload);
    if (head.origin == any_rank && !head.if_present) {
      const char* remedy = head.about == topic::post ? "; post_if_present allows for that" : "";
      mail_->note_fault(unknown(head.subject) + remedy);
    }
    answer(head, false);
  }

  void serve(const message& head, byte_view payload) {
    if (head.about >= topic::enrol) return serve_directory(head);
    const std::uint32_t slot = nodes_->find(head.subject);
    if (!nodes_->is_local(slot)) return route(head, payload);
    if (head.about == topic::post) return deliver(slot, head, payload);
    if (head.about == topic::drop) return drop(slot, head.other);
    if (head.about == topic::remove) return serve_removal(slot, head);
    serve_link(slot, head);
  }

  static std::string unknown(node_id id) {
    return concat("node ", id,
                  " is unknown: it has been removed, was never added, or was added on another rank since the "
                  "last synchronize");
  }

 private:
  int rank() const { return mail_->network.rank(); }
  bool is_local(node_id id) const { return nodes_->is_local(nodes_->find(id)); }
  int home_of(node_id id) const {
    return static_cast<int>((mix(~static_cast<std::uint64_t>(id)) >> 32) *
                                static_cast<std::uint64_t>(mail_->network.size()) >>
                            32);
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

  /// Under global ghost even a local link waits, so that it outlasts the unlinks of other authors. A graph
  /// that is being built is spared that memory: no other rank can name a new node, and any later unlink on
  /// this one is meant to undo the rank's own link.
  bool must_queue(const edge_change& edge, author by) const {
    return mode_ == sync_mode::global_ghost &&
           (by != author::rank || !unlinks_.empty() || nodes_->find(edge.from) < nodes_->settled_locals());
  }

  /// Makes a change if both its ends are local, and says whether they are.
  bool change_locally(const edge_change& edge, bool erase) {
    const std::uint32_t source = nodes_->find(edge.from);
    const std::uint32_t target = nodes_->find(edge.to);
    if (!nodes_->is_local(source) || !nodes_->is_local(target)) return false;
    record(nodes_->out, source, target, edge.kind, erase);
    record(nodes_->in, target, source, edge.kind, erase);
    return true;
  }

  void carry_out(const edge_change& edge, bool erase) {
    if (!change_locally(edge, erase)) route(link_message(edge, erase));
  }

  void record(adjacency& edges, std::uint32_t slot, std::uint32_t other, const edge_options& kind,
              bool erase) {
    edges.change(slot, {other, erase ? -1 : kind.weight, kind.layer});
    nodes_->changed = true;
  }

  void serve_link(std::uint32_t slot, const message& head) {
    message next = head;
    std::swap(next.subject, next.other);
    next.rank = rank();
    if ((*nodes_)[slot].removed) {
      if (head.about == topic::confirm)
        mail_->send(head.rank, {.about = topic::drop, .subject = head.other, .other = head.subject});
      return answer(head, true);
    }
    if (head.about == topic::link) {
      next.about = topic::attach;
      return head.rank == any_rank ? route(next) : mail_->send(head.rank, next);
    }
    const bool at_target = head.about == topic::attach;
    record(at_target ? nodes_->in : nodes_->out, slot, nodes_->hold(head.other, head.rank),
           {head.layer, head.weight}, head.erases);
    next.about = topic::confirm;
    at_target ? mail_->send(head.rank, next) : answer(head, true);
  }

  /// Hides a local node from its local neighbours. Its slot and value stay until the next `synchronize`.
  void bury(std::uint32_t slot) {
    if ((*nodes_)[slot].removed) return;
    std::vector<std::uint32_t> neighbours;
    for (adjacency* edges : {&nodes_->out, &nodes_->in})
      edges->for_each(slot, [&](const half_edge& each) { neighbours.push_back(+each.other); });
    (*nodes_)[slot].removed = nodes_->changed = true;
    buried_.push_back((*nodes_)[slot].id);
    for (const std::uint32_t other : neighbours) {
      if (nodes_->is_local(other)) touch(other);
    }
  }

  void serve_removal(std::uint32_t slot, const message& head) {
    bury(slot);
    for (adjacency* edges : {&nodes_->out, &nodes_->in}) {
      edges->for_each(slot, [&](const half_edge& each) {
        const node_entry& other = (*nodes_)[each.other];
        if (other.owner != rank())
          mail_->send(other.owner, {.about = topic::drop, .subject = other.id, .other = head.subject});
      });
      edges->clear_row(slot);
    }
    answer(head, true);
  }

  void drop(std::uint32_t slot, node_id gone) {
    const std::uint32_t copy = nodes_->find(gone);
    if (copy == node_table::absent) return;  // both ends went while they were being linked
    (*nodes_)[copy].removed = nodes_->changed = true;
    touch(slot);
  }

  void touch(std::uint32_t slot) {
    nodes_->out.touch(slot);
    nodes_->in.touch(slot);
  }

  void serve_directory(const message& head) {
    const auto id = static_cast<std::uint64_t>(head.subject);
    if (head.about == topic::done) {
      outcome_ = head;
    } else if (head.about == topic::withdraw) {
      directory_.erase(id);
    } else if (head.about == topic::enrol && directory_.find(id) != index_map::absent) {
      mail_->note_fault(concat("node ", id, " is added twice"));
    } else {
      directory_.assign(id, static_cast<std::uint32_t>(head.rank));
    }
  }

  void answer(const message& to, bool known) {
    if (to.origin != any_rank)
      mail_->send(to.origin, {.about = topic::done, .known = known, .subject = to.subject});
  }

  void send_and_wait(message head) {
    head.origin = rank();
    outcome_.reset();
    route(head);
    mail_->serve_until([&] { return outcome_.has_value(); });
    if (!outcome_->known) throw error{unknown(outcome_->subject)};
  }

  active_messages* mail_;
  node_table* nodes_;
  sync_mode mode_;
  index_map directory_;
  large_vector<edge_change> unlinks_;
  link_queue links_;
  large_vector<node_id> removals_;
  large_vector<node_id> buried_;
  std::optional<message> outcome_;
};

}  // namespace lookback::detail
