#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "lookback/detail/event/event.hpp"
#include "lookback/detail/event/model_traits.hpp"

namespace lookback::detail {

/// Decides whether the windows of a process type that also has wake-ups may be used.
///
/// A wake-up that is set for the present time follows the event that set it. If that event was handled early,
/// and the wake-up has no `as_of` to say when it was set, nobody can tell later which of the two comes first.
/// The event need not even show that it has set one, since an earlier timer may hide it. So an event runs
/// early for good only if all wake-ups that its type has been seen to ask for had an `as_of`. Narrowing a
/// window never changes a result, so ranks need not agree on this.
template <class Model>
class window_trust {
  using time = typename Model::time;

 public:
  window_trust() {
    for_each_type<typename Model::processes>([&]<class Process>(std::type_identity<Process>) {
      if (!has_wakeups<Process> || has_timers<Process>)
        types_[Model::template process_index<Process>] = trust::granted;
    });
  }

  /// Takes note of a wake-up that a process has asked for.
  void observe(std::size_t type, const wakeup<time>& due) {
    types_[type] = std::max(types_[type], due.as_of == forever<time> ? trust::if_undoable : trust::granted);
  }

  /// An event with a window has been seen to set a wake-up whose place is unknown.
  void give_up(std::size_t type) { types_[type] = trust::given_up; }
  bool given_up(std::size_t type) const {
    return Model::wakes_and_windows && types_[type] == trust::given_up;
  }

  /// Whether a wake-up's `as_of` says that an event at `cause` may have set it, so that its place is known.
  static bool as_of_covers(const wakeup<time>& due, time cause) {
    return cause <= due.as_of && due.as_of <= due.time;
  }

  /// Whether an event that has been taken from the queue must wait for its own time.
  bool refuses(const event<Model>& taken, bool can_be_undone) const {
    if (!Model::wakes_and_windows || types_[taken.process_type] == trust::granted) return false;
    if (!taken.has_window() || taken.event_type == Model::wakeup_type) return false;
    return given_up(taken.process_type) || !(can_be_undone || taken.is_anti());
  }

 private:
  /// A type only ever moves down this list.
  enum class trust : std::uint8_t { untried, granted, if_undoable, given_up };

  std::array<trust, Model::process_types> types_{};
};

}  // namespace lookback::detail
