#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <functional>
#include <numeric>
#include <optional>
#include <vector>

#include "lookback/detail/graph/balancing.hpp"
#include "lookback/detail/graph/graph_access.hpp"
#include "lookback/detail/graph/graph_part.hpp"
#include "lookback/detail/graph/locks/node_hold.hpp"
#include "lookback/detail/graph/node_reduction.hpp"
#include "lookback/graph/edge_view.hpp"
#include "lookback/model/random.hpp"

namespace lookback {

/// The update type of a graph to which nothing is posted.
struct no_update {
  void operator()(const auto& /*value*/) const {}
};

/// The order in which a step visits a rank's nodes.
enum class agent_order { shuffled, ascending };

/// A directed multigraph of agents that is spread over ranks. A node is local on its owner, and distant on
/// each other rank that owns a neighbour of it. Values are reached through guards
/// (lookback/graph/guards.hpp).
///
/// `Update` is what `post` takes: a value that can be called with a `T&`. Construction, destruction and the
/// functions marked so are collective. A simulation's handlers may look at nodes and edges, but neither reach
/// values nor change anything.
template <class T, sync_mode Mode, class Update = no_update>
class graph {
  static_assert(std::default_initializable<T> && std::movable<T>,
                "lookback: a node's value needs a default constructor, and must be movable");
  static_assert(detail::transferable<T> || detail::owning_pointer<T> || !std::default_initializable<T>,
                "lookback: a node's value " LOOKBACK_CANNOT_TRAVEL);
  static_assert(!detail::contains<std::pair<T, Update>, detail::constant_part>::value,
                "lookback: a constant belongs to its simulation: let a node's value hold an index instead");
  static_assert(sizeof(T) <= detail::largest_value && sizeof(Update) <= detail::largest_value,
                "lookback: a node's value or an update exceeds 256 KiB: keep its bulk in a std::vector");
  static_assert(detail::transferable<Update>, "lookback: an update " LOOKBACK_CANNOT_TRAVEL);
  static_assert(std::invocable<const Update&, T&>, "lookback: an update needs void operator()(T&) const");

 public:
  using value_type = T;
  static constexpr sync_mode mode = Mode;

  /// The seed fixes every random stream, the order of agents and the ids of spawned nodes.
  explicit graph(const communicator& group, std::uint64_t seed = 1,
                 distant_writes policy = distant_writes::refuse)
      : part_{group, policy}, seed_{seed} {
    detail::require_same(network(), "the graph's mode and seed", detail::concat(Mode, " and ", seed));
  }

  int rank() const { return part_.rank(); }
  int ranks() const { return part_.ranks(); }
  std::uint64_t seed() const { return seed_; }
  std::uint64_t steps_done() const { return steps_; }

  /// Adds a local node. Other ranks can name it after the next `synchronize`.
  node add(node_id id, T value = {}) {
    detail::handler_scope::forbid("add");
    if (static_cast<std::uint64_t>(id) >= detail::spawned_ids)
      detail::fail("the node id ", static_cast<std::uint64_t>(id), " is not below 2^63");
    return create(id, std::move(value));
  }

  /// Within a step: adds a local node whose id depends only on the seed, the step and the acting agent.
  node spawn(T value = {}) {
    detail::handler_scope::forbid("spawn");
    if (!part_.in_step()) detail::fail("spawn is called outside a step: use add(id, value) there");
    return create(node_id{mix(actor_hash(), ++actions_) | detail::spawned_ids}, std::move(value));
  }

  /// Removes a node and its edges. Until the next `synchronize`, handles still reach its value, and removing
  /// it again does nothing. Here and below, a node is a handle or the id of any node of the graph.
  void remove(auto target) {
    detail::handler_scope::forbid("remove");
    part_.remove(id(target));
  }

  /// Adds an edge, even if there is one like it already. One node's changes apply in the order of its calls.
  void link(auto from, auto to, const edge_options& kind = {}) {
    detail::handler_scope::forbid("link");
    part_.link({id(from), id(to), kind}, author(), timing::as_mode);
  }

  /// As `link`, but never waits for another rank: the edge is there after the next `synchronize`.
  void queue_link(auto from, auto to, const edge_options& kind = {}) {
    detail::handler_scope::forbid("queue_link");
    part_.link({id(from), id(to), kind}, author(), timing::by_synchronize);
  }

  /// Removes all edges from one node to another in a layer.
  void unlink(auto from, auto to, layer within = {}) {
    detail::handler_scope::forbid("unlink");
    part_.unlink({id(from), id(to), {within}}, author());
  }

  /// Has the node's owner apply an update at the next `synchronize`, in an order that does not depend on
  /// ranks.
  void post(auto target, Update update) { queue_update(id(target), std::move(update), false); }

  /// As `post`, but does nothing if there is no such node, as when it was removed in an earlier step.
  void post_if_present(auto target, Update update) { queue_update(id(target), std::move(update), true); }

  /// A node that this rank holds, if it does.
  std::optional<node> find(node_id wanted) const {
    part_.require_intact();
    const std::uint32_t slot = nodes().find(wanted);
    return slot == detail::node_table::absent || nodes()[slot].removed
               ? std::nullopt
               : std::optional{node{slot, part_.epoch()}};
  }

  /// As `find`, but throws.
  node at(node_id wanted) const {
    if (const auto found = find(wanted)) return *found;
    detail::fail("node ", wanted, " is unknown on rank ", rank(),
                 ": it has been removed, or is neither local nor a neighbour of a local node");
  }

  node_id id(node of) const { return nodes()[slot_of(of)].id; }
  static node_id id(node_id of) { return of; }
  int owner(node of) const { return nodes()[slot_of(of)].owner; }
  bool is_local(node of) const { return owner(of) == rank(); }

  /// The load of a node, for `balance`. It is 1 at first; a new one counts from the next `synchronize`.
  float weight(node of) const { return nodes()[slot_of(of)].weight; }

  void set_weight(node local, float weight) {
    detail::handler_scope::forbid("set_weight");
    if (!(weight >= 0) || std::isinf(weight))
      detail::fail("the weight ", weight, " of node ", id(local), " is negative or not finite");
    part_.set_weight(local_slot_of(local), weight);
  }

  /// The edges of a local node, by layer and then by the id of their other end.
  edge_view<node> successors(node of) { return row<node>(detail::edge_side::out, of); }
  edge_view<node> predecessors(node of) { return row<node>(detail::edge_side::in, of); }
  edge_view<edge> out_edges(node of) { return row<edge>(detail::edge_side::out, of); }
  edge_view<edge> in_edges(node of) { return row<edge>(detail::edge_side::in, of); }

  /// Calls `use(node)` for the nodes that were local at the last `synchronize` and still are, by id.
  void visit(std::invocable<node> auto&& use) {
    part_.require_intact();
    if (actor_ != no_actor) return for_each_local({}, use);  // nested: the outer node is the author
    const actor_reset afterwards{actor_};
    for_each_local({}, [&](node each) {
      actor_ = each.slot;
      use(each);
    });
  }

  /// Collective: calls `act(node)` or `act(node, random_stream&)` for every node on its owner, and then
  /// `synchronize`. Each agent's stream is its own for that step. If `act` throws on any rank, all ranks
  /// throw.
  template <class Action>
  std::uint64_t step(Action&& act, agent_order order = agent_order::shuffled) {
    prepare_step();
    const auto one = [&](node agent) {
      actor_ = agent.slot;
      actions_ = 0;
      if constexpr (std::invocable<Action, node, random_stream&>) {
        random_stream random{~actor_hash()};
        act(agent, random);
      } else {
        act(agent);
      }
    };
    try {
      const auto acting = part_.begin_step();
      // Both orders share one loop, since compilers inline `act` only if it is called in one place.
      for_each_local(order == agent_order::shuffled ? shuffled_slots() : slot_list{}, one);
    } catch (...) {
      note_failed_agent();
    }
    return finish_step();
  }

  /// Collective: completes all changes and refreshes the distant copies. Returns how many `distant_writes`
  /// that dropped, over all ranks.
  std::uint64_t synchronize() { return part_.synchronize("synchronize"); }

  /// Collective: as `synchronize`, but of this rank's distant copies refreshes only these.
  std::uint64_t synchronize(const std::vector<node>& only) {
    std::optional<std::unordered_set<node_id>> ids{std::in_place};
    for (const node each : only) ids->insert(id(each));
    return part_.synchronize("synchronize(nodes)", ids);
  }

  /// Collective: combines `value_of(value)` or `value_of(id, value)` over all nodes. If `combine` is
  /// associative and commutative but for rounding, the result has the same bits on any rank count and
  /// partition.
  template <class Result, class Value, class Combine = std::plus<>>
  Result reduce(Result initial, Value&& value_of, Combine combine = {}) {
    part_.enter({"reduce", detail::variant_of(initial, value_of, combine)});
    const auto as_result = []<class Term>(Term&& term) {
      detail::require_room_for<Term, Result>();
      return Result(std::forward<Term>(term));
    };
    const auto term_of = [&](std::uint32_t slot) {
      if constexpr (std::invocable<Value, node_id, const T&>) {
        return as_result(value_of(nodes()[slot].id, std::as_const(part_.value(slot))));
      } else {
        return as_result(std::invoke(value_of, std::as_const(part_.value(slot))));
      }
    };
    const auto join = [&](Result&& low, Result&& high) {
      return Result(combine(std::move(low), std::move(high)));
    };
    if constexpr (detail::is_exact<Result>) {
      return detail::reduce_by_rank(part_, std::move(initial), term_of, join);
    } else {
      return detail::reduce_by_id(part_, std::move(initial), term_of, join);
    }
  }

  /// Collective: combines one value from each rank, such as its count of births in a step.
  template <class Value, class Combine = std::plus<>>
  Value reduce_ranks(Value own, Combine combine = {}) {
    part_.enter({"reduce_ranks", detail::variant_of(own, combine)});
    return *detail::all_reduce_or_raise(network(), &own, combine);
  }

  /// Collective: synchronizes, and moves every node to the rank that the partition gives for its id.
  void distribute(const partition& rule) {
    part_.synchronize("distribute");
    const std::uint64_t bound = detail::id_bound(network(), nodes());
    distribute([&](node each) {
      return detail::owner_by(rule, static_cast<std::uint64_t>(id(each)), bound, ranks());
    });
  }

  /// Collective: synchronizes, and moves each local node to `rank_of(node)`.
  void distribute(std::invocable<node> auto&& rank_of) {
    part_.synchronize("distribute");
    std::vector<std::pair<node_id, int>> targets;
    part_.run_model_code("distribute",
                         [&] { visit([&](node each) { targets.emplace_back(id(each), rank_of(each)); }); });
    // `rank_of` may have changed anything; a node that it has added stays here.
    part_.synchronize("distribute");
    std::vector<int> owners;
    auto target = targets.begin();
    visit([&](node each) {
      while (target != targets.end() && target->first < id(each)) ++target;
      owners.push_back(target != targets.end() && target->first == id(each) ? target->second : rank());
    });
    part_.migrate(owners);
  }

  /// Collective: synchronizes, and evens out the ranks' weights. With a partitioner, such as `metis_parts`,
  /// it also keeps neighbours together; rank 0 then needs room for the whole topology.
  void balance(const partitioner& split = {}) {
    part_.synchronize("balance");
    part_.migrate(split ? detail::owners_by_partitioner(network(), nodes(), split)
                        : detail::owners_by_weight(network(), nodes()));
  }

  /// Collective: synchronizes, and says where the nodes 0 to `count` - 1 are now, as a partition for as many
  /// processes. It is an error if one of them is missing.
  partition as_partition(std::size_t count) {
    part_.synchronize("as_partition");
    return partition::table(detail::owners_by_id(network(), nodes(), count));
  }

 private:
  friend struct detail::graph_access;
  friend class detail::node_hold<graph>;
  using slot_list = std::vector<std::uint32_t>;
  using timing = detail::structure::timing;

  static constexpr auto no_actor = static_cast<std::uint32_t>(detail::author::rank);

  /// Ensures that no node counts as acting after a visit, even one that throws.
  struct actor_reset {
    std::uint32_t& actor;

    ~actor_reset() { actor = no_actor; }
  };

  detail::endpoint& network() { return part_.network(); }
  const detail::node_table& nodes() const { return part_.nodes(); }

  /// Under global ghost, what a node changes must not depend on which others share its rank.
  detail::author author() const {
    return Mode == sync_mode::global_ghost ? detail::author{actor_} : detail::author::rank;
  }

  // The parts of `step` that do not depend on the action. Without them it is small enough to be inlined, and
  // the compiler can then drop the test of the order from its loop.

  [[gnu::noinline]] void prepare_step() {
    // Nodes that have been added since the last `synchronize` act too.
    if (part_.enter("step")) part_.synchronize("step");
  }

  [[gnu::cold, gnu::noinline]] void note_failed_agent() {
    part_.note_fault(
        detail::concat("node ", nodes()[actor_].id, " in step ", steps_, ": ", detail::current_message()));
  }

  [[gnu::noinline]] std::uint64_t finish_step() {
    actor_ = no_actor;
    ++steps_;
    return part_.synchronize("step");
  }

  void queue_update(node_id to, Update&& update, bool if_present) {
    static_assert(!std::same_as<Update, no_update>,
                  "lookback: to post, name the update type: graph<T, Mode, Update>");
    detail::handler_scope::forbid("post");
    const bool acting = part_.in_step();
    part_.post({to, acting ? actor_hash() : 0, acting ? ++actions_ : 0, if_present}, std::move(update));
  }

  std::uint32_t slot_of(node handle) const {
    if (handle.epoch != part_.epoch()) {
      detail::fail(
          "a node handle is from another graph, or is used after a synchronize, so the node may have moved "
          "or been removed: keep its id, and use at(id)");
    }
    return handle.slot;
  }

  std::uint32_t local_slot_of(node handle) const {
    const std::uint32_t slot = slot_of(handle);
    if (slot >= nodes().settled_locals()) [[unlikely]] {
      require_local(slot);
    }
    return slot;
  }

  [[gnu::cold]] void require_local(std::uint32_t slot) const {
    if (nodes().is_local(slot)) return;
    detail::fail("node ", nodes()[slot].id, " is distant: only its owner has its edges and sets its weight");
  }

  template <class Item>
  edge_view<Item> row(detail::edge_side side, node of) {
    const std::uint32_t slot = local_slot_of(of);
    if (Mode == sync_mode::global_ghost || !nodes().changed()) [[likely]] {
      return {nodes().settled_edges(side, slot), of.epoch, nullptr};
    }
    detail::row_owner copy = part_.bring_up_to_date(side, slot);
    return {nodes().settled_edges(side, slot), of.epoch, std::move(copy)};
  }

  node create(node_id fresh, T&& value) { return {part_.add(fresh, std::move(value)), part_.epoch()}; }

  std::uint64_t actor_hash() const {
    return mix(mix(mix(seed_), steps_), static_cast<std::uint64_t>(nodes()[actor_].id));
  }

  slot_list shuffled_slots() const {
    slot_list slots(nodes().settled_locals());
    std::iota(slots.begin(), slots.end(), 0);
    random_stream{mix(mix(mix(~seed_), steps_), static_cast<std::uint64_t>(rank()))}.shuffle(slots);
    return slots;
  }

  /// An empty order is the ascending one.
  void for_each_local(const slot_list& order, auto&& use) {
    const std::uint32_t count = nodes().settled_locals();
    const std::uint32_t* slots = order.empty() ? nullptr : order.data();
    for (std::uint32_t index = 0; index < count; ++index) {
      const std::uint32_t slot = slots == nullptr ? index : slots[index];
      if (Mode == sync_mode::global_ghost || !nodes().changed() || !nodes()[slot].removed)
        use(node{slot, part_.epoch()});
    }
  }

  detail::graph_part<T, Mode, Update> part_;
  std::uint64_t seed_;
  std::uint64_t steps_ = 0;
  std::uint32_t actor_ = no_actor;  // the slot of the node that is acting or being visited
  std::uint32_t actions_ = 0;
};

}  // namespace lookback
