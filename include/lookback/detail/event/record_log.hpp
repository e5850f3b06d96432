#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "lookback/detail/containers/copy_mode.hpp"
#include "lookback/detail/event/model_traits.hpp"
#include "lookback/detail/values/footprint.hpp"
#include "lookback/model/key.hpp"
#include "lookback/model/process_id.hpp"

namespace lookback::detail {

/// A record that a handler has emitted.
template <class Model>
struct emitted {
  detail::key<typename Model::time> key;
  process_id process;
  typename Model::record record;
  std::uint64_t history_index = 0;  ///< of the emitting event, if that was speculative
  bool cancelled = false;
};

/// The records that a rank holds until they are final, in the order of emitting.
template <class Model>
class record_log {
 public:
  using list = std::vector<emitted<Model>>;

  std::size_t size() const { return Model::emits ? records_.size() : 0; }
  std::size_t bytes() const { return size() * (sizeof(emitted<Model>) + record_size_.heap()); }

  /// Those that have been cancelled are still among them.
  const list& all() const { return records_; }

  /// Says which entry of the history the following records belong to.
  void set_history_index(std::uint64_t index) { history_index_ = index; }

  void add(const key<typename Model::time>& at, process_id process, auto&& record) {
    records_.push_back({at, process, forward_detached<decltype(record)>(record), history_index_});
    record_size_.sample(records_.back().record);
  }

  /// Moves a record out, before it is discarded.
  typename Model::record take(std::size_t index) { return std::move(records_[index].record); }

  void discard_from(std::size_t first) {
    if constexpr (Model::emits)
      records_.erase(records_.begin() + static_cast<std::ptrdiff_t>(first), records_.end());
  }

  /// Cancels the records of an event that is undone.
  void cancel(std::uint64_t history_index) {
    if constexpr (Model::emits) {
      auto held = std::partition_point(records_.begin(), records_.end(),
                                       [&](auto& each) { return each.history_index < history_index; });
      for (; held != records_.end() && held->history_index == history_index; ++held) held->cancelled = true;
    }
  }

  /// Moves the records of all events before the given time to the end of a list.
  void release(typename Model::time before, list& into) {
    std::size_t kept = 0;
    for (emitted<Model>& each : records_) {
      if (each.cancelled) continue;
      if (each.key.time < before) {
        into.push_back(std::move(each));
      } else if (&records_[kept++] != &each) {
        records_[kept - 1] = std::move(each);
      }
    }
    discard_from(kept);
  }

 private:
  list records_;
  footprint<typename Model::record> record_size_;
  std::uint64_t history_index_ = 0;
};

}  // namespace lookback::detail
