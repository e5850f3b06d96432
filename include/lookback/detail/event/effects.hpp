#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "lookback/detail/event/address_book.hpp"
#include "lookback/detail/event/payloads.hpp"
#include "lookback/detail/support/ring.hpp"

namespace lookback::detail {

/// A record that a handler has emitted.
template <class Model>
struct emitted {
  detail::key<typename Model::time> key;
  process_id process;
  std::uint64_t origin;  ///< the place of the emitting event in its rank's history
  typename Model::record record;
  bool cancelled = false;
};

/// Everything that a handler can do outside its own process. A handler only appends here. The protocol then
/// delivers what it appended, or discards it to mute a replay or to take back a handler that threw.
template <class Model>
struct effects {
  struct mark {
    std::uint64_t send;
    std::size_t record;
  };

  mark here() const { return {sends.end(), Model::emits ? records.size() : 0}; }

  void discard_from(const mark& from) {
    if constexpr (Model::boxes) {
      for (auto index = from.send; index != sends.end(); ++index) values.release(sends[index]);
    }
    sends.drop_from(from.send);
    if constexpr (Model::emits) {
      records.erase(records.begin() + static_cast<std::ptrdiff_t>(from.record), records.end());
    }
  }

  /// Cancels the records of the event at this place in the history.
  void cancel_records(std::uint64_t of) {
    if constexpr (Model::emits) {
      auto held =
          std::partition_point(records.begin(), records.end(), [&](auto& each) { return each.origin < of; });
      for (; held != records.end() && held->origin == of; ++held) held->cancelled = true;
    }
  }

  std::size_t record_bytes() const { return records.size() * (sizeof(emitted<Model>) + record_size.heap()); }

  ring<event<Model>> sends;
  std::vector<emitted<Model>> records;
  payloads<Model> values;
  footprint<typename Model::record> record_size;
  typename Model::time earliest_send = forever<typename Model::time>;  ///< a lower bound on the unrouted
  std::uint64_t origin = 0;
  std::uint64_t link_salt = 0;  ///< from the seed, for `link_order`

  // What a send is checked against.
  address_book<Model::process_types> processes;
  typename Model::time lookahead{};
};

}  // namespace lookback::detail
