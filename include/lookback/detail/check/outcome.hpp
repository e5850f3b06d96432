#pragma once

#include <concepts>
#include <memory>
#include <string>
#include <vector>

#include "lookback/detail/event/invoke.hpp"
#include "lookback/detail/values/stored_value.hpp"

namespace lookback::detail {

/// False only if the values certainly differ.
template <class T>
bool same_value(const T& left, const T& right) {
  if constexpr (std::equality_comparable<T>) {
    return left == right || !(left == left);  // it may hold a NaN
  } else {
    return image_of(left) == image_of(right) &&
           (!plain_data<T> || memory_image_of(left) == memory_image_of(right));
  }
}

/// Everything that comes of handling an event on a copy of a state. Nothing is sent or emitted.
template <class Model, class Process>
struct outcome {
  outcome(const Process& before, process_id self, const event<Model>& next, effects<Model>& out)
      : after{std::make_unique<Process>(before)} {
    const auto start = out.here();
    tie_state<Model> ties;
    thrown = attempt([&] { invoke_handler<Model>(*after, ties, self, next, out); });
    writer log{effects_image};
    for (auto index = start.send; index != out.sends.end(); ++index) {
      const event<Model>& sent = out.sends[index];
      if (out.rules.addresses.of_type(sent.process_type).unchecked(sent.receiver_index()) == self)
        sent_to_self.push_back(sent.id);
      for (const std::uint64_t field :
           {ordered_bits(sent.time), std::uint64_t{sent.tie.word()}, std::uint64_t{sent.receiver_index()},
            std::uint64_t{sent.process_type}, std::uint64_t{sent.event_type}}) {
        log.write(field);
      }
      payloads<Model>::visit(sent, [&](const auto& value) { log.write_sized(image_of(value)); });
    }
    for (auto index = start.record; index < out.records.size(); ++index)
      log.write_sized(image_of(out.records.all()[index].record));
    out.discard_from(start);
  }

  bool same_effects(const outcome& other) const {
    return thrown == other.thrown && effects_image == other.effects_image;
  }
  bool operator==(const outcome& other) const {
    return same_effects(other) && same_value(*after, *other.after);
  }

  std::unique_ptr<Process> after;  // a state may be too large for the stack
  std::string thrown;
  bytes effects_image;
  std::vector<std::uint64_t> sent_to_self;  // ids
};

}  // namespace lookback::detail
