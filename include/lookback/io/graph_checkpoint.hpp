#pragma once

#include <cstdint>
#include <optional>

#include "lookback/detail/checkpoint/graph_image.hpp"
#include "lookback/graph/graph.hpp"
#include "lookback/io/checkpoint_folder.hpp"

namespace lookback {

/// Collective: synchronizes, and saves every node with its weight and edges, and the number of steps done.
template <class T, sync_mode Mode, class Update>
void save_checkpoint(graph<T, Mode, Update>& saved, const checkpoint_folder& folder) {
  using access = detail::graph_access;
  detail::endpoint& network = access::synchronize(saved, "save_checkpoint");
  const detail::graph_summary summary{saved.steps_done(), detail::id_bound(network, access::nodes(saved))};
  const auto list_nodes = [&](const auto& add) {
    detail::bytes item;
    detail::value_writer<T> values;
    saved.visit([&](node each) {
      item.clear();
      detail::writer out{item};
      detail::node_record::write(access::nodes(saved), each.slot, out);
      values.store(out, access::value(saved, each));
      add({static_cast<std::uint64_t>(saved.id(each)), item});
    });
  };
  store_of(folder).save(network, detail::describe_graph<T>(saved.seed()), detail::to_bytes(summary), {},
                        list_nodes);
}

/// Collective: fills an empty graph from a checkpoint, on any rank count and in any mode. Without a
/// partition, nodes go to the ranks that they were on, or on another rank count are spread evenly in that
/// order.
template <class T, sync_mode Mode, class Update>
void resume(graph<T, Mode, Update>& empty, const checkpoint_folder& folder,
            const std::optional<partition>& rule = {}) {
  using access = detail::graph_access;
  detail::endpoint& network = access::enter(empty, "resume");
  if (detail::on_any_rank(network, access::nodes(empty).size() > 0))
    detail::fail("only an empty graph can resume from a checkpoint");
  detail::checkpoint_store& store = store_of(folder);
  const detail::manifest& stored = store.open(network, detail::describe_graph<T>(empty.seed()));
  const auto summary = detail::reader{stored.summary}.read<detail::graph_summary>();
  access::restore_steps_done(empty, summary.steps_done);

  std::optional<detail::saved_placement> saved;
  if (!rule) saved.emplace(network, store);
  const auto owner_of = [&](std::uint32_t share, const detail::checkpoint_item& item) {
    return rule ? detail::owner_by(*rule, item.key, summary.id_bound, network.size())
                : saved->next_owner(share, item);
  };
  store.load(network, owner_of, [&](const detail::checkpoint_item& item) {
    detail::reader in{item.content, stored.archive_version};
    const auto record = detail::node_record::read(in);
    const node made = access::restore_node(empty, node_id{item.key});
    empty.set_weight(made, record.weight);
    record.out_edges.for_each(
        [&](node_id to, const edge_options& kind) { empty.queue_link(made, to, kind); });
    detail::load_rest(in, access::value(empty, made), stored.format);
  });
  empty.synchronize();
}

}  // namespace lookback
