#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>

#include "lookback/detail/driver/record_stream.hpp"
#include "lookback/detail/event/effects.hpp"

namespace lookback::detail {

/// A simulation's output as the driver sees it, without the record's type.
template <time_type Time>
class output_stage {
 public:
  virtual std::size_t sinks() const = 0;
  virtual bool any_per_rank() const = 0;

  /// Collective: passes on the records of all events before the given time.
  virtual void release(Time before) = 0;

 protected:
  ~output_stage() = default;
};

/// Passes the records that have become final to the sinks, in key order.
template <class Model>
class committed_output final : public output_stage<typename Model::time> {
  using time = typename Model::time;
  using record = typename Model::record;

 public:
  committed_output(endpoint& network, effects<Model>& out)
      : network_{&network}, held_{&out.records}, stream_{out.values.constants()} {}

  void add(std::unique_ptr<sink<record>> added) {
    (added->scope() == output_scope::merged ? merged_ : per_rank_).emplace_back(added.get());
    owned_.emplace_back(std::move(added));
  }

  std::size_t sinks() const override { return owned_.size(); }
  bool any_per_rank() const override { return !per_rank_.empty(); }

  void release(time before) override {
    if constexpr (Model::emits) {
      ready_.clear();
      held_->release(before, ready_);
      if (owned_.empty()) return;
      const auto earlier = [](const emitted<Model>& one, const emitted<Model>& other) {
        return place::of(one) < place::of(other);
      };
      if (!std::is_sorted(ready_.begin(), ready_.end(), earlier))
        std::stable_sort(ready_.begin(), ready_.end(), earlier);
      if (!per_rank_.empty()) write_own(per_rank_);
      if (merged_.empty()) return;
      on_any_rank(*network_, network_->rank() > 0 && !ready_.empty()) ? merge() : write_own(merged_);
    }
  }

 private:
  using place = record_place<time>;
  using sink_list = lean_vector<sink<record>*>;

  /// Rank 0 merges at most about so many records at a time, however many ranks there are.
  static constexpr std::size_t merged_at_once = 1 << 16;

  /// Collective. If a sink throws, all sinks keep exactly the records before that one, however they were
  /// batched.
  void write_and_flush(const sink_list& all, function_ref<void()> write) {
    run_and_share_errors(*network_, [&] {
      first_error fault;
      fault.attempt(write);
      for (sink<record>* each : all) each->flush();
      fault.throw_if_any();
    });
  }

  void write_own(const sink_list& all) {
    write_and_flush(all, [&] {
      for (const emitted<Model>& final : ready_) {
        for (sink<record>* each : all) each->write(final.record);
      }
    });
  }

  /// Takes all ranks' records to rank 0 in portions, each of which ends where the first rank's share does.
  void merge() {
    const std::size_t share =
        std::max<std::size_t>(16, merged_at_once / static_cast<std::size_t>(network_->size()));
    for (std::span<const emitted<Model>> rest = ready_;;) {
      const place end = least_of_all(
          *network_, rest.size() > share ? place::of(rest[share]) : place{key<time>::none(), {}});
      const auto after = std::ranges::partition_point(
          rest, [&](const emitted<Model>& each) { return !(end < place::of(each)); });
      lean_vector<parcel> parcels;
      run_and_share_errors(*network_, [&] {
        if (after != rest.begin())
          stream_.pack({rest.begin(), after}, merged_, parcels.emplace_back(parcel{0, {}}).content);
      });
      parcels = exchange_parcels(*network_, std::move(parcels));
      write_and_flush(merged_, [&] { stream_.write(parcels, merged_); });
      if (end.at == key<time>::none()) return;
      rest = {after, rest.end()};
    }
  }

  endpoint* network_;
  record_log<Model>* held_;
  record_stream<Model> stream_;
  lean_vector<std::unique_ptr<sink<record>>> owned_;
  sink_list merged_;
  sink_list per_rank_;
  typename record_log<Model>::list ready_;
};

}  // namespace lookback::detail
