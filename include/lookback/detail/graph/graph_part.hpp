#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "lookback/detail/graph/deferred_updates.hpp"
#include "lookback/detail/graph/locks/lock_service.hpp"
#include "lookback/detail/graph/migration.hpp"
#include "lookback/detail/graph/replication.hpp"
#include "lookback/detail/support/first_error.hpp"
#include "lookback/detail/support/handler_scope.hpp"

// The shared-state graph. Each rank holds its own nodes, and a copy of each neighbour that lives elsewhere,
// in a `node_table` and `node_values`. Between two calls of `synchronize`, changes are logged or queued, and
// nothing that has been handed out moves. `synchronize` then makes all ranks agree: `deferred_updates`
// delivers the posts, `structure` applies the links and removals, the arrays are made flat again, and
// `replication` refreshes the copies. In the hard modes, `lock_service` instead moves a value with its lock
// whenever a guard asks for it. Requests between ranks travel as `active_messages`.
namespace lookback::detail {

/// One rank's part of a graph, and the collective steps that bring all parts into agreement. These stay out
/// of line, where they do not take registers from a model's loop over its nodes.
template <class T, sync_mode Mode, class Update>
class graph_part {
 public:
  using chosen_nodes = std::optional<std::unordered_set<node_id>>;

  /// Collective.
  graph_part(const communicator& group, distant_writes policy)
      : messages_{group, [this](const message& head, byte_view payload) { serve(head, payload); }},
        values_{nodes_, policy} {
    if constexpr (is_hard(Mode)) messages_.serve_during_all_waits();
  }
  graph_part(const graph_part&) = delete;
  graph_part& operator=(const graph_part&) = delete;

  ~graph_part() { messages_.leave(); }

  endpoint& network() { return messages_.network(); }
  int rank() const { return messages_.rank(); }
  int ranks() const { return messages_.ranks(); }
  const node_table& nodes() const { return nodes_; }
  bool in_step() const { return messages_.in_step(); }

  /// Changes whenever slots may have changed. A handle carries it, so that a stale one is noticed.
  std::uint32_t epoch() const { return epoch_; }

  void require_intact() const {
    if (loss_) fail("the graph cannot be used since values were lost: ", loss_.message());
  }

  // Values. A guard brackets its use of one with `begin_guard` and `end_guard`.

  T& value(std::uint32_t slot) { return values_[slot]; }
  T& value_for_writing(std::uint32_t slot) { return values_.for_writing(slot); }

  void begin_guard(std::uint32_t slot, bool exclusive, bool moves_data) {
    if constexpr (is_hard(Mode)) locks_.lock(slot, exclusive, moves_data);
    ++guards_;
  }

  void end_guard(std::uint32_t slot, bool exclusive) {
    --guards_;
    if constexpr (is_hard(Mode)) locks_.unlock(slot, exclusive);
  }

  // Changes, which take effect at once or at the next `synchronize`, as the mode says.

  /// Returns the new node's slot.
  std::uint32_t add(node_id id, T&& value) {
    const std::uint32_t slot = shape_.add(id);
    values_.grow();
    values_[slot] = std::move(value);
    return slot;
  }

  void remove(node_id id) { shape_.remove(id); }
  void link(const edge_change& edge, author by, structure::timing when) { shape_.link(edge, by, when); }
  void unlink(const edge_change& edge, author by) { shape_.unlink(edge, by); }
  void post(const posting& how, Update&& update) { posts_.post(how, std::move(update)); }
  void set_weight(std::uint32_t slot, float weight) { new_weights_.emplace_back(slot, weight); }

  /// Lets `nodes().settled_edges` show the changes to a row. The result keeps that row alive.
  row_owner bring_up_to_date(edge_side side, std::uint32_t slot) {
    return nodes_.bring_up_to_date(side, slot);
  }

  /// While the result lasts, agents act. They may make no collective call.
  collective_guard::local_section begin_step() { return messages_.begin_step(); }

  /// Keeps an error for the next collective call to raise on all ranks.
  void note_fault(std::string text) { messages_.note_fault(std::move(text)); }

  // For the check mode.

  /// Has `synchronize` call this before it applies posted updates, and after. All ranks raise what it throws.
  void set_inspector(void (*inspector)(graph_part&)) { inspect_ = inspector; }
  const deferred_updates<Update>& posts() const { return posts_; }

  // Everything below is collective.

  /// Begins every collective call. Returns once all ranks are here and no request is open, and raises any
  /// fault that a rank has noted. Says whether the structure has changed on any rank.
  [[gnu::noinline]] bool enter(collective_call call) {
    const unsigned all = await_all_ranks(call);
    if ((all & has_fault) != 0) messages_.raise_faults();
    return (all & has_new_structure) != 0;
  }

  /// Runs a model's code, which may throw or take guards, and serves others until all are done.
  void run_model_code(const char* call, function_ref<void()> work) {
    messages_.note_fault_of([&] {
      const auto section = messages_.run_model_within(call);
      work();
    });
    enter(call);
  }

  /// Refreshes all distant copies, or only some. Returns how many writes to copies all ranks dropped.
  [[gnu::noinline]] std::uint64_t synchronize(const char* call, const chosen_nodes& only = {}) {
    const unsigned all = await_all_ranks(call);
    const auto chosen = [&](std::uint32_t slot) { return !only || only->contains(nodes_[slot].id); };
    std::uint64_t dropped = 0;
    first_error lost;
    lost.attempt([&] {
      dropped = values_.drop_writes(chosen);
      values_.publish();
    });
    for (const auto& [slot, weight] : std::exchange(new_weights_, {})) nodes_.reweigh(slot, weight);
    inspect();
    if ((all & has_posts) != 0) {
      apply_posts();
      inspect();
    }
    transfer([&] {
      if ((all & has_new_structure) != 0) {
        shape_.apply_changes();
        shape_.forget_removed();
        rearrange();
      }
      if ((all & has_new_weights) != 0) copies_.push_weights();
      if (only) {
        copies_.fetch(chosen);
      } else if constexpr (!is_hard(Mode)) {
        copies_.refresh(lost);
      }
    });
    return conclude(dropped, lost);
  }

  /// Moves each local node to its rank in `owners`. The graph must just have been synchronized.
  void migrate(const std::vector<int>& owners) {
    const slots_by_rank leaving = list_departures(network(), nodes_, owners);
    transfer([&] {
      announce_owners(messages_, nodes_, shape_, copies_.exports(), owners);
      ship_nodes(network(), nodes_, copies_, leaving);
      rearrange();
    });
  }

 private:
  /// What a rank tells the others at the start of a collective call, so that all skip the same steps.
  static constexpr unsigned has_new_structure = 1, has_posts = 2, has_new_weights = 4, has_fault = 8,
                            has_lost_value = 16;

  /// Returns the flags that any rank has set.
  unsigned await_all_ranks(collective_call call) {
    handler_scope::forbid(call.name);
    // Within a step the call is wrong with or without a guard, and `enter` says so.
    if (guards_ > 0 && !in_step()) fail(call.name, " is called while a guard is held: end the guard first");
    require_intact();
    const unsigned all = messages_.enter(call, [&] {
      return (shape_.has_changes() ? has_new_structure : 0U) | (posts_.empty() ? 0U : has_posts) |
             (new_weights_.empty() ? 0U : has_new_weights) | (messages_.has_fault() ? has_fault : 0U) |
             (lost_with_lock_ ? has_lost_value : 0U);
    });
    if ((all & has_lost_value) != 0) transfer([&] { raise_any(network(), lost_with_lock_.message()); });
    return all;
  }

  /// Runs a step that moves values between ranks. Should it fail halfway, some are lost, so the graph refuses
  /// all further use.
  void transfer(function_ref<void()> step) {
    ++epoch_;
    if (!loss_.attempt(step)) loss_.throw_if_any();
  }

  /// Adds up the dropped writes. The same reduction finds whether any rank has lost a value or noted a fault.
  std::uint64_t conclude(std::uint64_t dropped, const first_error& lost) {
    struct totals {
      std::uint64_t dropped;
      unsigned flags;
    };
    const totals own{dropped, (lost ? has_lost_value : 0U) | (messages_.has_fault() ? has_fault : 0U)};
    const totals all = all_reduce(
        network(), own, [](totals a, totals b) { return totals{a.dropped + b.dropped, a.flags | b.flags}; });
    if ((all.flags & has_lost_value) != 0) transfer([&] { raise_any(network(), lost.message()); });
    if ((all.flags & has_fault) != 0) messages_.raise_faults();
    return all.dropped;
  }

  /// Makes the storage flat again after the structure has changed, and fills the new copies.
  void rearrange() {
    if (nodes_.changed()) {
      values_.grow();
      values_.rearrange(nodes_.rearrange());
      if constexpr (is_hard(Mode)) locks_.resize(nodes_.size());
    }
    copies_.make_plans();
    copies_.fetch([&](std::uint32_t slot) { return !nodes_[slot].fetched; });
  }

  void apply_posts() {
    posts_.deliver([&](std::uint32_t slot, const Update& update) {
      values_.mark_changed(slot);
      update(values_[slot]);
    });
  }

  // These three are not collective.

  void inspect() {
    if (inspect_ != nullptr) messages_.note_fault_of([&] { inspect_(*this); });
  }

  void serve(const message& head, byte_view payload) {
    if (head.about >= topic::request) return locks_.serve(head, payload);
    if (head.about == topic::post) return posts_.serve(head, payload);
    shape_.serve(head, payload);
    // A link may have brought a new neighbour, which can be guarded at once.
    if constexpr (Mode == sync_mode::hard_sync) values_.grow();
  }

  /// If a value cannot be written or read, its lock still moves, and the next collective call raises the
  /// error.
  lock_service::value_transfer transfer_with_locks() {
    return {[this](std::uint32_t slot, bytes& into) {
              if (!lost_with_lock_.attempt([&] {
                    writer out{into};
                    values_.write(slot, out);
                  }))
                into.clear();
            },
            [this](std::uint32_t slot, byte_view from) {
              lost_with_lock_.attempt([&] { values_.update(slot, reader{from}.read<T>()); });
            }};
  }

  active_messages messages_;
  node_table nodes_{messages_.rank()};
  node_values<T, Mode> values_;
  structure shape_{messages_, nodes_, Mode};
  lock_service locks_{messages_, nodes_, transfer_with_locks()};
  replication<T, Mode> copies_{messages_.network(), nodes_, values_};
  deferred_updates<Update> posts_{messages_, nodes_, shape_};
  std::vector<std::pair<std::uint32_t, float>> new_weights_;  // slots and their weights

  // It starts at a hash of this object's address, so that a handle from another graph is noticed too.
  std::uint32_t epoch_ = static_cast<std::uint32_t>(mix(reinterpret_cast<std::uintptr_t>(this)));
  int guards_ = 0;
  void (*inspect_)(graph_part&) = nullptr;
  first_error lost_with_lock_;  // known on this rank only, until the next collective call
  first_error loss_;            // known on all ranks
};

}  // namespace lookback::detail
