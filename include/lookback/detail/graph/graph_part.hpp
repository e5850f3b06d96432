#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_set>

#include "lookback/detail/graph/deferred_updates.hpp"
#include "lookback/detail/graph/lock_service.hpp"
#include "lookback/detail/graph/replication.hpp"
#include "lookback/detail/support/handler_scope.hpp"

namespace lookback::detail {

/// One rank's part of a graph, and the collective step that brings all parts into agreement. That stays out
/// of line, where it does not take registers from a model's loop over its nodes.
template <class T, sync_mode Mode, class Update>
class graph_part {
 public:
  using chosen_nodes = std::optional<std::unordered_set<node_id>>;

  /// What `meet` reports of any rank.
  static constexpr unsigned restructured = 1, posted = 2, weighed = 4, faulted = 8, lossy = 16;

  graph_part(const communicator& group, distant_writes policy)
      : mail{group, [this](const message& head, byte_view payload) { serve(head, payload); }},
        values{nodes, policy} {
    locks.write_value = [this](std::uint32_t slot, bytes& into) {
      if (!lend([&] { writer{into}.write(values[slot]); })) into.clear();
    };
    locks.update_value = [this](std::uint32_t slot, byte_view from) {
      lend([&] { values.update(slot, reader{from}.read<T>()); });
    };
    if constexpr (is_hard(Mode)) mail.network.serve_from_elsewhere([this] { return mail.serve_one(); });
  }
  graph_part(const graph_part&) = delete;
  graph_part& operator=(const graph_part&) = delete;

  ~graph_part() { mail.leave(); }

  bool stepping = false;
  active_messages mail;
  node_table nodes{mail.network.rank()};
  node_values<T, Mode> values;
  structure shape{mail, nodes, Mode};
  lock_service locks{mail, nodes, stepping};
  replication<T, Mode> copies{mail.network, nodes, values};
  deferred_updates<Update> posts{mail, shape};
  std::vector<std::pair<std::uint32_t, float>> new_weights;  ///< by slot
  std::uint32_t epoch =
      static_cast<std::uint32_t>(mix(reinterpret_cast<std::uintptr_t>(this)));  ///< tells handles apart
  int guards = 0;

  /// Collective: begins every collective call. Returns once all ranks are here and no request is open, and
  /// raises any fault that a rank has noted.
  [[gnu::noinline]] unsigned meet(collective_call call) {
    const unsigned all = assemble(call);
    if ((all & faulted) != 0) raise_faults();
    return all;
  }

  /// Collective: runs a model's code, which may throw or take guards, and serves others until all are done.
  void consult_model(const char* call, auto&& work) {
    mail.note_fault(attempt([&] {
      const collective_guard::interlude consulting{mail.others, call};
      work();
    }));
    meet(call);
  }

  /// Runs a collective step that moves values between ranks. Should it fail halfway, some are lost.
  void transfer(auto&& step) {
    ++epoch;
    loss_ = attempt(step);
    if (!loss_.empty()) throw error{loss_};
  }

  void require_intact() const {
    if (!loss_.empty()) fail("the graph cannot be used since values were lost: ", loss_);
  }

  /// Collective. Refreshes all distant copies, or only some. Returns the writes to copies that all ranks
  /// dropped.
  [[gnu::noinline]] std::uint64_t synchronize(const char* call, const chosen_nodes& only = {}) {
    const unsigned all = assemble(call);
    const auto chosen = [&](std::uint32_t slot) { return !only || only->contains(nodes[slot].id); };
    std::uint64_t dropped = 0;
    const std::string unmerged = attempt([&] {
      dropped = values.drop_writes(chosen);
      values.publish();
    });
    for (const auto& [slot, weight] : std::exchange(new_weights, {})) {
      nodes[slot].reweighed = std::exchange(nodes[slot].weight, weight) != weight || nodes[slot].reweighed;
    }
    if ((all & posted) != 0) apply_posts();
    transfer([&] {
      if ((all & restructured) != 0) {
        shape.apply_changes();
        shape.forget_removed();
        rearrange();
      }
      if ((all & weighed) != 0) push_weights();
      if (only) {
        copies.fetch(chosen);
      } else if constexpr (!is_hard(Mode)) {
        copies.refresh();
      }
    });
    if constexpr (!is_hard(Mode)) {
      const auto [all_dropped, failures] =
          all_reduce(mail.network, outcome{dropped, unmerged.empty() ? 0U : 1U}, [](outcome a, outcome b) {
            return outcome{a.dropped + b.dropped, a.failures + b.failures};
          });
      if (failures > 0) transfer([&] { raise_any(mail.network, unmerged); });
      dropped = all_dropped;
    }
    raise_faults();
    return dropped;
  }

  /// Collective: makes the storage flat again after the structure has changed, and fills the new copies.
  void rearrange() {
    if (nodes.changed) {
      values.grow();
      values.rearrange(nodes.rearrange());
      if constexpr (is_hard(Mode)) locks.resize(nodes.size());
    }
    copies.make_plans();
    copies.fetch([&](std::uint32_t slot) { return !nodes[slot].fetched; });
  }

 private:
  struct outcome {
    std::uint64_t dropped;
    std::uint64_t failures;
  };

  unsigned assemble(collective_call call) {
    handler_scope::forbid(call.name);
    if (guards > 0 && !stepping) fail(call.name, " is called while a guard is held: end the guard first");
    require_intact();
    const unsigned all = mail.meet(call, [&] {
      return (shape.has_changes() ? restructured : 0U) | (posts.empty() ? 0U : posted) |
             (new_weights.empty() ? 0U : weighed) | (mail.fault.empty() ? 0U : faulted) |
             (lost_in_lending_.empty() ? 0U : lossy);
    });
    if ((all & lossy) != 0) transfer([&] { raise_any(mail.network, lost_in_lending_); });
    return all;
  }

  /// Moves a value with its lock. If that fails, the lock still moves, and the next collective call raises
  /// it.
  bool lend(auto&& step) {
    const std::string failure = attempt(step);
    if (lost_in_lending_.empty()) lost_in_lending_ = failure;
    return failure.empty();
  }

  void raise_faults() { raise_any(mail.network, std::exchange(mail.fault, {})); }

  void serve(const message& head, byte_view payload) {
    if (head.about >= topic::request) return locks.serve(head, payload);
    shape.serve(head, payload);
    if constexpr (Mode == sync_mode::hard_sync) values.grow();
  }

  void apply_posts() {
    posts.deliver([&](std::uint32_t slot, const Update& update) {
      values.mark_changed(slot);
      update(values[slot]);
    });
  }

  void push_weights() {
    std::map<int, std::vector<std::uint32_t>> lists;
    for (const auto& [rank, slots] : copies.exports()) {
      std::ranges::copy_if(slots, std::back_inserter(lists[rank]),
                           [&](std::uint32_t slot) { return nodes[slot].reweighed; });
    }
    for (std::uint32_t slot = 0; slot < nodes.settled_locals(); ++slot) nodes[slot].reweighed = false;
    copies.push(lists);
  }

  std::string lost_in_lending_;
  std::string loss_;
};

}  // namespace lookback::detail
