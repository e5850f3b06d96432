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
/// So once an event with a window has been seen to set such a wake-up, the events of that type run in key
/// order. Narrowing a window never changes a result, so ranks need not agree on this. An event that leaves
/// the wake-up as it was shows nothing; the check mode reports the models in which that matters.
template <class Model>
class window_trust {
  using time = typename Model::time;

 public:
  enum class verdict { handle, narrow, wait };

  bool given_up(std::size_t type) const {
    return Model::wakes_and_windows && types_[type] == trust::given_up;
  }
  void give_up(std::size_t type) { types_[type] = trust::given_up; }

  /// Whether a wake-up's `as_of` says that an event at `cause` may have set it, so that its place is known.
  static bool as_of_covers(const wakeup<time>& due, time cause) {
    return cause <= due.as_of && due.as_of <= due.time;
  }

  /// Whether an event that has been taken from the queue needs a verdict.
  bool needs_verdict(const event<Model>& taken) const {
    return Model::wakes_and_windows && types_[taken.process_type] != trust::granted && taken.has_window() &&
           taken.event_type != Model::wakeup_type;
  }

  /// The first event of a type shows whether such events set timers. So unless it can be undone, it must wait
  /// for its turn, and with it all later events.
  verdict judge(const event<Model>& taken, bool can_be_undone) {
    if (given_up(taken.process_type)) return verdict::narrow;
    if (taken.is_anti()) return verdict::handle;
    const bool wakes = with_type<typename Model::processes>(
        taken.process_type, []<class Process>(std::type_identity<Process>) { return has_wakeups<Process>; });
    if (wakes && !can_be_undone && taken.key() > gvt_) {
      waiting_ = std::min(waiting_, taken.key());
      return verdict::wait;
    }
    types_[taken.process_type] = trust::granted;
    return verdict::handle;
  }

  /// The least key that is waiting for its turn.
  const key<time>& waiting() const { return waiting_; }

  void set_gvt(const key<time>& gvt) {
    gvt_ = gvt;
    if (waiting_ <= gvt) waiting_ = key<time>::none();
  }

 private:
  enum class trust : std::uint8_t { untried, granted, given_up };

  std::array<trust, Model::process_types> types_{};
  key<time> gvt_{};
  key<time> waiting_ = key<time>::none();
};

}  // namespace lookback::detail
