#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lookback/graph/graph.hpp"
#include "lookback/io/checkpoint_folder.hpp"
#include "lookback/support/stored_value.hpp"

namespace lookback {
namespace detail {

template <class T>
std::string describe_graph(std::uint64_t seed) {
  static_assert(storable<T>,
                "lookback: to checkpoint, give a node's value that holds a container, pointer or optional a "
                "serialize(archive, version)");
  return concat("seed ", seed, "; graph of ", stored_form<T>());
}

}  // namespace detail

/// Collective: synchronizes, and saves every node with its weight and edges, and the number of steps done.
template <class T, sync_mode Mode, class Update>
void save_checkpoint(graph<T, Mode, Update>& saved, const checkpoint_folder& folder) {
  auto& part = detail::graph_access::part(saved);
  part.synchronize("save_checkpoint");
  const std::array summary{saved.steps_done(), detail::id_bound(part.mail.network, part.nodes)};
  store_of(folder).save(part.mail.network, detail::describe_graph<T>(saved.seed()), detail::to_bytes(summary),
                        [&](const auto& add) {
                          detail::bytes item;
                          saved.visit([&](node each) {
                            item.clear();
                            detail::writer out{item};
                            out.write(saved.weight(each));
                            out.write(std::uint64_t{saved.out_edges(each).size()});
                            for (const edge leaving : saved.out_edges(each)) {
                              out.write(saved.id(leaving.other));
                              out.write(leaving.layer);
                              out.write(leaving.weight);
                            }
                            detail::store(part.values[each.slot], item);
                            add({static_cast<std::uint64_t>(saved.id(each)), item});
                          });
                        });
}

/// Collective: fills an empty graph from a checkpoint, on any rank count and in any mode.
template <class T, sync_mode Mode, class Update>
void resume(graph<T, Mode, Update>& empty, const checkpoint_folder& folder,
            const partition& rule = partition::block()) {
  auto& part = detail::graph_access::part(empty);
  detail::endpoint& network = part.mail.network;
  part.meet("resume");
  if (detail::on_any_rank(network, part.nodes.size() > 0))
    detail::fail("only an empty graph can resume from a checkpoint");
  detail::checkpoint_store& store = store_of(folder);
  const detail::bytes stored = store.open(network, detail::describe_graph<T>(empty.seed()));
  const auto summary = detail::reader{stored}.read<std::array<std::uint64_t, 2>>();
  detail::graph_access::steps(empty) = summary[0];

  const auto owner_of = [&](std::uint64_t id) {
    return detail::owner_by(rule, id, summary[1], network.size());
  };
  store.load(network, owner_of, [&](const detail::checkpoint_item& item) {
    detail::reader in{item.content};
    const node made = detail::graph_access::create(empty, node_id{item.key}, T{});
    empty.set_weight(made, in.read<float>());
    for (auto left = in.read<std::uint64_t>(); left > 0; --left) {
      const auto to = in.read<node_id>();
      empty.queue_link(made, to, {in.read<layer>(), in.read<float>()});
    }
    detail::load(part.values[made.slot], in.rest(), store.archive_version());
  });
  empty.synchronize();
}

}  // namespace lookback
