#pragma once

#include <array>
#include <memory>

#include "lookback/detail/audit/outcome.hpp"

namespace lookback::detail {

/// Something through which a copy of a state could reach into the original, or that might hide such a thing.
struct entangling_part {
  template <class T>
  static constexpr finding at() {
    if constexpr (form_of<T> == form::address)
      return std::is_pointer_v<T> || forms::is<std::remove_cv_t<T>, std::basic_string_view> ? finding::clear
                                                                                            : finding::found;
    else if constexpr (form_of<T> == form::opaque)
      return plain_data<T> ? finding::clear : finding::found;
    else
      return finding::look_inside;
  }
};

/// A handler can be tried on a copy of the process without harm, though the model has not said so.
template <class Process>
concept self_contained =
    restorable_process<Process> && !shares_state<Process> && !contains<Process, entangling_part>::value;

/// Tests the windows of one process type where they are really used: when an event has been handled early,
/// and the next one of its process turns out to belong before it.
template <class Model, class Process>
class window_audit {
 public:
  explicit window_audit(effects<Model>& scratch) : scratch_{&scratch} {}
  window_audit(const window_audit&) = delete;
  window_audit& operator=(const window_audit&) = delete;
  ~window_audit() { forget_all(); }

  /// Keeps an event with a window that is about to be handled. `test` must then see its process's next event.
  void remember(const Process& state, process_id self, const event<Model>& next) {
    early_event& kept = place_of(self);
    clear(kept);
    kept = {self, next, std::make_unique<Process>(state)};
    scratch_->values.retain(next);
  }

  void forget(process_id self) {
    if (place_of(self).process == self) clear(place_of(self));
  }

  void forget_all() {
    for (early_event& each : kept_) clear(each);
  }

  /// Whether the process's last event has been kept, and has overtaken this one.
  bool was_overtaken(process_id self, const event<Model>& next) {
    const early_event& kept = place_of(self);
    return kept.before && kept.process == self && next.key() < kept.handled.key() &&
           !kept.handled.depends_on(next.key()) && can_meet<Model>(next, *kept.before);
  }

  /// After `was_overtaken`: handles the two events in both orders, and returns the fault, if any.
  [[gnu::cold]] std::string test(process_id self, const event<Model>& late) {
    const event<Model>& early = place_of(self).handled;
    const Process& before = *place_of(self).before;
    const outcome<Model, Process> early_first{before, self, early, *scratch_};
    const outcome<Model, Process> late_first{before, self, late, *scratch_};
    if (early_first.threw() || late_first.threw() || !can_meet<Model>(late, *early_first.after)) return {};
    difference found = "whether the wake-up is due";
    if (can_meet<Model>(early, *late_first.after)) {
      const trial_effects<Model> late_second{*early_first.after, self, late, *scratch_};
      const trial_effects<Model> early_second{*late_first.after, self, early, *scratch_};
      if (!late_second.thrown().empty()) return {};  // the run itself will raise it
      found = early_first.effects.differs_from(early_second, doubtful_bytes::ignore);
      if (found.empty()) found = late_first.effects.differs_from(late_second, doubtful_bytes::ignore);
      if (found.empty()) found = difference_of(*early_first.after, *late_first.after, doubtful_bytes::ignore);
    }
    if (found.empty()) return {};
    return concat(describe_event<Model>(early, early.vlt()), " ",
                  window_too_wide(describe_event<Model>(late, late.vlt()), found));
  }

 private:
  struct early_event {
    process_id process{};
    event<Model> handled{};
    std::unique_ptr<Process> before;  // null if the place is free
  };

  /// Events that overtake one another are handled close together, so few processes need be followed at once.
  static constexpr std::size_t places = 61;

  early_event& place_of(process_id self) { return kept_[static_cast<std::size_t>(self) % places]; }

  void clear(early_event& kept) {
    if (kept.before) scratch_->values.release(kept.handled);
    kept.before.reset();
  }

  effects<Model>* scratch_;
  std::array<early_event, places> kept_;
};

}  // namespace lookback::detail
