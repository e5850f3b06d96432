#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <tuple>
#include <variant>
#include <vector>

#include "lookback/detail/containers/lean_vector.hpp"
#include "lookback/detail/event/effects.hpp"
#include "lookback/detail/net/collectives.hpp"
#include "lookback/detail/support/first_error.hpp"
#include "lookback/options.hpp"

namespace lookback::detail {

/// Takes a model's records once they are final.
template <class Record>
class sink {
 public:
  explicit sink(output_scope scope) : scope_{scope} {}
  virtual ~sink() = default;

  output_scope scope() const { return scope_; }

  virtual void write(const Record& record) = 0;
  virtual void flush() {}

 private:
  output_scope scope_;
};

/// Makes a function of one record type into one of all the model's records, which passes over the other
/// types.
template <class Chosen, class Record, class... More>
std::function<void(const Record&, More...)> for_records_of(std::function<void(const Chosen&, More...)> use) {
  if constexpr (std::same_as<Chosen, Record>) {
    return use;
  } else {
    constexpr bool listed = mp::mp_eval_or<std::false_type, mp::mp_contains, Record, Chosen>::value;
    static_assert(
        listed,
        "lookback: not one of the simulation's record types: list it in simulation<..., one_of<Records...>>");
    return [use = std::move(use)](const Record& record, More... more) {
      if constexpr (listed) {
        if (const Chosen* chosen = std::get_if<Chosen>(&record)) use(*chosen, more...);
      }
    };
  }
}

/// A simulation's output as the driver sees it, without the record's type.
template <time_type Time>
class output_stage {
 public:
  virtual std::size_t sinks() const = 0;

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
      : network_{&network}, held_{&out.records}, constants_{&out.values.constants()} {}

  void add(std::unique_ptr<sink<record>> added) { sinks_.emplace_back(std::move(added)); }
  std::size_t sinks() const override { return sinks_.size(); }

  void release(time before) override {
    if constexpr (Model::emits) {
      ready_.clear();
      held_->release(before, ready_);
      if (sinks_.empty()) return;
      if (!std::is_sorted(ready_.begin(), ready_.end(), earlier))
        std::stable_sort(ready_.begin(), ready_.end(), earlier);
      run_and_share_errors(*network_, [&] { write(output_scope::per_rank); });
      if (!any_sink(output_scope::merged)) return;
      gather();
      run_and_share_errors(*network_, [&] { write(output_scope::merged); });
    }
  }

 private:
  // All calls of `start` share one key, so the process breaks that tie.
  static constexpr auto earlier = [](const emitted<Model>& left, const emitted<Model>& right) {
    if (left.key.time != right.key.time) return left.key.time < right.key.time;
    return std::tie(left.key, left.process) < std::tie(right.key, right.process);
  };

  /// If a sink throws, all sinks keep exactly the records before that one, however they were batched.
  void write(output_scope scope) {
    const auto for_each_sink = [&](auto&& use) {
      for (auto& each : sinks_) {
        if (each->scope() == scope) use(*each);
      }
    };
    if (!any_sink(scope)) return;
    first_error fault;
    fault.attempt([&] {
      for (const emitted<Model>& final : ready_) for_each_sink([&](auto& each) { each.write(final.record); });
    });
    for_each_sink([](auto& each) { each.flush(); });
    fault.throw_if_any();
  }

  bool any_sink(output_scope scope) const {
    return std::any_of(sinks_.begin(), sinks_.end(), [&](auto& each) { return each->scope() == scope; });
  }

  /// Merges every rank's sorted records on rank 0.
  void gather() {
    lean_vector<parcel> to_root;
    run_and_share_errors(*network_, [&] {
      if (network_->rank() == 0 || ready_.empty()) return;
      writer out{to_root.emplace_back(parcel{0, {}}).content};
      for (const emitted<Model>& each : ready_) {
        out.write(each.key);
        out.write(each.process);
        trips_.write(out, each.record, constants_);
      }
      ready_.clear();
    });
    const lean_vector<parcel> arrived = exchange_parcels(*network_, std::move(to_root));
    run_and_share_errors(*network_, [&] {
      std::vector<std::ptrdiff_t> runs{0, std::ssize(ready_)};
      for (const auto& [from, content] : arrived) {
        reader in{content};
        in.use_constants(*constants_);
        while (!in.done()) ready_.push_back({in.read<key<time>>(), in.read<process_id>(), in.read<record>()});
        runs.push_back(std::ssize(ready_));
      }
      const auto start = [&](std::size_t run) {
        return ready_.begin() + runs[std::min(run, runs.size() - 1)];
      };
      for (std::size_t width = 1; width + 1 < runs.size(); width *= 2) {
        for (std::size_t run = 0; run + width < runs.size(); run += 2 * width) {
          std::inplace_merge(start(run), start(run + width), start(run + 2 * width), earlier);
        }
      }
    });
  }

  endpoint* network_;
  record_log<Model>* held_;
  const constant_table* constants_;
  trip_audit<record> trips_;
  lean_vector<std::unique_ptr<sink<record>>> sinks_;
  typename record_log<Model>::list ready_;
};

}  // namespace lookback::detail
