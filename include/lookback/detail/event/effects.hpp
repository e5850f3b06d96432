#pragma once

#include <cstdint>

#include "lookback/detail/event/address_book.hpp"
#include "lookback/detail/event/payloads.hpp"
#include "lookback/detail/event/record_log.hpp"
#include "lookback/detail/event/send_log.hpp"
#include "lookback/detail/ownership/division.hpp"

namespace lookback::detail {

/// What a send is checked against, and ordered by. It is the same on every rank, and fixed during a run.
template <class Model>
struct send_rules {
  address_book<Model::process_types> addresses;
  typename Model::time lookahead{};
  std::uint64_t link_salt = 0;  ///< from the seed, for `link_order`
  process_line groups{};        ///< it has no units if there are none

  bool in_one_group(process_id one, process_id other) const {
    const auto group_of = [&](address at) {
      return groups.unit_of(at.index, addresses.of_type(at.type).size());
    };
    return groups.units > 0 && group_of(addresses.find(one)) == group_of(addresses.find(other));
  }
};

/// Everything that a handler can do outside its own process. A handler only appends here. The engine then
/// routes what it appended, or discards that if the handler threw or was only being replayed.
template <class Model>
struct effects {
  /// The ends of both logs at some moment.
  struct position {
    std::uint64_t send;
    std::size_t record;
  };

  send_log<Model> sends;
  record_log<Model> records;
  payloads<Model> values;
  send_rules<Model> rules;

  position here() const { return {sends.end(), records.size()}; }

  void discard_from(const position& from) {
    if constexpr (Model::boxes) {
      for (auto index = from.send; index != sends.end(); ++index) values.release(sends[index]);
    }
    sends.discard_from(from.send);
    records.discard_from(from.record);
  }
};

}  // namespace lookback::detail
