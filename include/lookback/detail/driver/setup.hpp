#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <string>

#include "lookback/detail/control/pacer.hpp"
#include "lookback/detail/net/buffers_by_rank.hpp"
#include "lookback/detail/ownership/placement.hpp"
#include "lookback/detail/runtime/executor.hpp"
#include "lookback/options.hpp"

// From what a user gives to what the parts of the engine need, with the checks that all ranks agree.

namespace lookback::detail {

/// Whether all processes are on rank 0, and their events are handled in plain key order.
template <class Model>
bool is_sequential(const options<typename Model::time>& given, int ranks) {
  const bool looks_back = (Model::windowed || Model::scripted) && !given.ignore_windows;
  return given.protocol == protocol::sequential ||
         (given.protocol == protocol::automatic && ranks == 1 && !looks_back);
}

/// Collective: throws unless the options are valid, and the same on all ranks.
template <time_type Time>
[[gnu::cold]] void require_valid(endpoint& network, const options<Time>& given) {
  require_same(
      network, "the options",
      concat("protocol ", given.protocol, ", seed ", given.seed, ", lookahead ", given.lookahead,
             ", partition ", given.partition.shape(), given.partition.is_automatic() ? " at first" : "",
             ", balancing ", given.balancing ? concat(*given.balancing) : "default", ", groups ",
             given.groups.value_or(0), ", ignore_windows ", given.ignore_windows, ", horizon ",
             given.horizon ? concat(*given.horizon) : "adaptive", ", memory_limit ",
             given.memory_limit ? concat(*given.memory_limit) : "default"));
  checked_time<Time>(given.lookahead, "lookahead");
  if (given.groups == 0U) fail("the number of groups must be positive");
  if (given.horizon) checked_time<Time>(*given.horizon, "horizon");
}

template <time_type Time>
executor_options<Time> executor_options_for(const options<Time>& given, int ranks, bool sequential) {
  return {given.seed,  given.lookahead,         ranks > 1, !given.ignore_windows && !sequential,
          !sequential, given.groups.value_or(0)};
}

template <class Model>
protocol protocol_for(protocol asked, int ranks, bool sequential) {
  if (sequential) return protocol::sequential;
  const bool may_speculate =
      asked == protocol::automatic ? Model::speculative || ranks == 1 : Model::restorable;
  return may_speculate ? asked : protocol::conservative;
}

/// Collective.
template <time_type Time>
[[gnu::cold]] pacing_options<Time> pacing_options_for(endpoint& network, const options<Time>& given,
                                                      protocol asked) {
  // The other half of a rank's share is for the states, which are not counted. Headroom is a signed number.
  const std::size_t greatest = std::numeric_limits<std::int64_t>::max() / 2;
  const std::size_t own =
      std::min<std::size_t>(given.memory_limit.value_or(network.memory_share() / 2), greatest);
  return {asked,
          network.size(),
          given.lookahead,
          given.horizon,
          least_of_all(network, own),
          given.protocol == protocol::automatic};
}

/// Collective: catches a partition function that is not the same on all ranks. Of very many items it asks
/// only some; an event that then reaches the wrong rank is an error too.
[[gnu::cold]] inline void require_same_partition(endpoint& network, const placement& where,
                                                 std::uint32_t count) {
  constexpr std::uint32_t most_asked = 1 << 16;
  std::uint64_t view = 0;
  run_and_share_errors(network, [&] {
    for (std::uint32_t asked = 0; asked < std::min(count, most_asked); ++asked) {
      const auto item = count <= most_asked ? asked : static_cast<std::uint32_t>(mix(asked) % count);
      view = mix(view, static_cast<std::uint64_t>(where.owner(item)));
    }
  });
  require_same(network, "the partition", concat("hash ", view));
}

/// Collective: gives a custom placement its items. Each rank asks for the owners of one block, and tells
/// them.
[[gnu::cold]] inline void deal_items(endpoint& network, placement& where, std::uint32_t count) {
  buffers_by_rank outgoing;
  run_and_share_errors(network, [&] {
    partition::block().for_each_item(network.rank(), count, network.size(), [&](std::uint64_t index) {
      const auto item = static_cast<std::uint32_t>(index);
      writer{outgoing[where.owner(item)]}.write(item);
    });
  });
  const buffers_by_rank arrived = exchange(network, std::move(outgoing));
  run_and_share_errors(network, [&] {
    for (const auto& [from, items] : arrived) {
      for (reader in{items}; !in.done();) {
        const auto item = in.read<std::uint32_t>();
        if (where.owner(item) != network.rank())
          fail("the partition gives item ", item,
               " another rank when it is asked again: make it a pure function, and the same on all ranks");
        where.add(item);
      }
    }
  });
}

/// With groups, a partition places those and not the processes.
[[gnu::cold]] inline placement place(const partition& rule, process_line groups, std::uint32_t count,
                                     int rank, int ranks) {
  if (groups.units == 0 || ranks == 1) return {rule, count, rank, ranks};
  if (rule.shape() == partition::kind::block) return {division::even(groups, ranks, ranks), count, rank};
  const auto by_group = [=](std::uint64_t item) {
    return rule.owner(groups.unit_of(item, count), groups.units, ranks);
  };
  return {partition::from(by_group), count, rank, ranks};
}

/// Collective: finds this rank's share of `count` processes that take `slot_bytes` each, and calls `make` for
/// it.
[[gnu::cold]] inline placement place_processes(endpoint& network, const partition& rule, process_line groups,
                                               bool sequential, std::uint32_t count, std::size_t slot_bytes,
                                               function_ref<void(const placement&)> make) {
  placement where = place(sequential ? partition::block() : rule, groups, count, network.rank(),
                          sequential ? 1 : network.size());
  if (where.is_custom()) {
    require_same_partition(network, where, count);
    deal_items(network, where, count);
  }
  run_and_share_errors(network, [&] {
    if (std::uint64_t{where.size()} * slot_bytes > network.memory_share()) {
      fail("the ", where.size(), " processes of rank ", network.rank(),
           " do not fit in its memory: use more nodes");
    }
    make(where);
  });
  return where;
}

}  // namespace lookback::detail
