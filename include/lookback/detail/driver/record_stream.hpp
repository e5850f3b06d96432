#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <tuple>

#include "lookback/detail/driver/sink.hpp"
#include "lookback/detail/event/record_log.hpp"
#include "lookback/detail/net/collectives.hpp"
#include "lookback/detail/values/trip_audit.hpp"

namespace lookback::detail {

/// A record's place in the output. All calls of `start` share one key, so the process breaks that tie.
template <time_type Time>
struct record_place {
  key<Time> at;
  process_id process;

  static record_place of(const auto& emitted) { return {emitted.key, emitted.process}; }

  bool operator<(const record_place& other) const {
    return at.time != other.at.time ? at.time < other.at.time
                                    : std::tie(at, process) < std::tie(other.at, other.process);
  }
};

/// Takes sorted records to the merged sinks on rank 0, with their text already formatted.
///
/// A rank sends for each record its place, the record itself if any sink needs that, and its text for each
/// sink of text. If formatting has thrown, the message follows in place of that text and all else.
template <class Model>
class record_stream {
  using record = typename Model::record;
  using place = record_place<typename Model::time>;

 public:
  using sinks = std::span<sink<record>* const>;

  explicit record_stream(const constant_table& constants) : constants_{&constants} {}

  void pack(std::span<const emitted<Model>> own, sinks all, bytes& content) {
    writer out{content};
    const bool whole = needs_records(all);
    for (const emitted<Model>& each : own) {
      out.write(place::of(each));
      if (whole) trips_.write(out, each.record, constants_);
      for (sink<record>* to : all) {
        if (!to->takes_text()) continue;
        text_.clear();
        try {
          to->format(each.record, text_);
        } catch (...) {
          out.write(thrown);
          return out.write(current_message());
        }
        out.write(std::uint64_t{text_.size()});
        out.write_bytes(text_);
      }
    }
  }

  /// Merges what the ranks have packed, none of which is empty.
  void write(const lean_vector<parcel>& parcels, sinks all) const {
    std::deque<source> sources;
    lean_vector<source*> heap;
    for (const parcel& each : parcels)
      heap.emplace_back(&sources.emplace_back(each.content))->in.use_constants(*constants_);
    const auto later = [](const source* one, const source* other) { return other->next < one->next; };
    const bool whole = needs_records(all);
    for (std::ranges::make_heap(heap, later); !heap.empty();) {
      std::ranges::pop_heap(heap, later);
      source& first = *heap.back();
      write_next(first.in, whole, all);
      if (first.in.done()) {
        heap.pop_back();
      } else {
        first.next = first.in.template read<place>();
        std::ranges::push_heap(heap, later);
      }
    }
  }

 private:
  static constexpr std::uint64_t thrown = ~std::uint64_t{};  // in place of a length

  struct source {
    explicit source(byte_view content) : in{content} {}

    reader in;
    place next = in.template read<place>();
  };

  static bool needs_records(sinks all) { return !std::ranges::all_of(all, &sink<record>::takes_text); }

  static void write_next(reader& in, bool whole, sinks all) {
    std::optional<record> value;
    if (whole) value.emplace(in.read<record>());
    for (sink<record>* to : all) {
      if (!to->takes_text()) {
        to->write(value.value());
        continue;
      }
      const auto length = in.read<std::uint64_t>();
      if (length == thrown) fail(in.read<std::string>());
      const byte_view text = in.read_bytes(length);
      to->write_text({text.data(), text.size()});
    }
  }

  const constant_table* constants_;
  trip_audit<record> trips_;
  std::string text_;
};

}  // namespace lookback::detail
