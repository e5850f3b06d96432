#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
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

  /// A sink of text also takes a record in two steps, of which the first can be made on any rank.
  virtual bool takes_text() const { return false; }
  virtual void format(const Record& /*record*/, std::string& /*text*/) {}
  virtual void write_text(std::string_view /*text*/) {}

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
      : network_{&network}, held_{&out.records}, constants_{&out.values.constants()} {}

  void add(std::unique_ptr<sink<record>> added) { sinks_.emplace_back(std::move(added)); }
  std::size_t sinks() const override { return sinks_.size(); }
  bool any_per_rank() const override { return any_sink(output_scope::per_rank); }

  void release(time before) override {
    if constexpr (Model::emits) {
      ready_.clear();
      held_->release(before, ready_);
      if (sinks_.empty()) return;
      if (!std::is_sorted(ready_.begin(), ready_.end(), earlier))
        std::stable_sort(ready_.begin(), ready_.end(), earlier);
      if (any_per_rank()) write_own(output_scope::per_rank, ready_);
      if (any_sink(output_scope::merged)) merge();
    }
  }

 private:
  // All calls of `start` share one key, so the process breaks that tie.
  static constexpr auto earlier = [](const emitted<Model>& left, const emitted<Model>& right) {
    if (left.key.time != right.key.time) return left.key.time < right.key.time;
    return std::tie(left.key, left.process) < std::tie(right.key, right.process);
  };

  using records = std::span<const emitted<Model>>;

  /// Rank 0 merges at most about so many records at a time, however many ranks there are.
  static constexpr std::size_t merged_at_once = 1 << 16;

  /// What each rank sends to rank 0 for a record: this, the record itself if any sink needs it, and its text
  /// for each sink of text. If formatting has thrown, the message follows in place of that text and all else.
  struct heading {
    key<time> at;
    process_id process;
  };
  static constexpr std::uint64_t thrown = ~std::uint64_t{};  // in place of a length

  /// One rank's records, as rank 0 reads them.
  struct source {
    explicit source(byte_view content) : in{content} {}

    reader in;
    heading next = in.template read<heading>();
  };

  void for_each_sink(output_scope scope, auto&& use) {
    for (auto& each : sinks_) {
      if (each->scope() == scope) use(*each);
    }
  }

  /// Collective. If a sink throws, all sinks keep exactly the records before that one, however they were
  /// batched.
  void write_and_flush(output_scope scope, function_ref<void()> write) {
    run_and_share_errors(*network_, [&] {
      first_error fault;
      fault.attempt(write);
      for_each_sink(scope, [](auto& each) { each.flush(); });
      fault.throw_if_any();
    });
  }

  void write_own(output_scope scope, records own) {
    write_and_flush(scope, [&] {
      for (const emitted<Model>& final : own)
        for_each_sink(scope, [&](auto& each) { each.write(final.record); });
    });
  }

  bool any_sink(output_scope scope) const {
    return std::any_of(sinks_.begin(), sinks_.end(), [&](auto& each) { return each->scope() == scope; });
  }

  /// Takes all ranks' sorted records to rank 0 in portions, each of which ends where the first rank's share
  /// does.
  void merge() {
    if (!on_any_rank(*network_, network_->rank() > 0 && !ready_.empty()))
      return write_own(output_scope::merged, ready_);
    const std::size_t share =
        std::max<std::size_t>(16, merged_at_once / static_cast<std::size_t>(network_->size()));
    const auto before = [](const heading& one, const heading& other) {
      return one.at.time != other.at.time ? one.at.time < other.at.time
                                          : std::tie(one.at, one.process) < std::tie(other.at, other.process);
    };
    for (records rest = ready_;;) {
      const heading own_end = rest.size() > share ? heading{rest[share].key, rest[share].process}
                                                  : heading{key<time>::none(), {}};
      const heading end = all_reduce(*network_, own_end, [&](const heading& one, const heading& other) {
        return std::min(one, other, before);
      });
      const auto after = std::ranges::partition_point(
          rest, [&](const emitted<Model>& each) { return !before(end, {each.key, each.process}); });
      lean_vector<parcel> parcels;
      run_and_share_errors(*network_, [&] {
        if (after != rest.begin()) pack({rest.begin(), after}, parcels.emplace_back(parcel{0, {}}).content);
      });
      parcels = exchange_parcels(*network_, std::move(parcels));
      write_and_flush(output_scope::merged, [&] { write_merged(parcels, before); });
      if (end.at == key<time>::none()) return;
      rest = {after, rest.end()};
    }
  }

  bool needs_records() const {
    return std::ranges::any_of(
        sinks_, [](auto& each) { return each->scope() == output_scope::merged && !each->takes_text(); });
  }

  void pack(records own, bytes& content) {
    writer out{content};
    const bool whole = needs_records();
    for (const emitted<Model>& each : own) {
      out.write(heading{each.key, each.process});
      if (whole) trips_.write(out, each.record, constants_);
      for (auto& to : sinks_) {
        if (to->scope() != output_scope::merged || !to->takes_text()) continue;
        text_.clear();
        try {
          to->format(each.record, text_);
        } catch (...) {
          out.write(thrown);
          return out.write(current_message());
        }
        out.write_fields(std::uint64_t{text_.size()});
        out.write_bytes(text_);
      }
    }
  }

  void write_merged(const lean_vector<parcel>& parcels, auto before) {
    std::deque<source> sources;
    lean_vector<source*> heap;
    for (const parcel& each : parcels)
      heap.emplace_back(&sources.emplace_back(each.content))->in.use_constants(*constants_);
    const auto later = [&](const source* one, const source* other) { return before(other->next, one->next); };
    const bool whole = needs_records();
    for (std::ranges::make_heap(heap, later); !heap.empty();) {
      std::ranges::pop_heap(heap, later);
      source& first = *heap.back();
      write_next(first.in, whole);
      if (first.in.done()) {
        heap.pop_back();
      } else {
        first.next = first.in.template read<heading>();
        std::ranges::push_heap(heap, later);
      }
    }
  }

  void write_next(reader& in, bool whole) {
    std::optional<record> value;
    if (whole) value.emplace(in.read<record>());
    for_each_sink(output_scope::merged, [&](sink<record>& to) {
      if (!to.takes_text()) return to.write(*value);
      const auto length = in.read<std::uint64_t>();
      if (length == thrown) fail(in.read<std::string>());
      const byte_view text = in.read_bytes(length);
      to.write_text({text.data(), text.size()});
    });
  }

  endpoint* network_;
  record_log<Model>* held_;
  const constant_table* constants_;
  trip_audit<record> trips_;
  std::string text_;
  lean_vector<std::unique_ptr<sink<record>>> sinks_;
  typename record_log<Model>::list ready_;
};

}  // namespace lookback::detail
