#pragma once

#include <concepts>
#include <cstdint>
#include <span>
#include <string>
#include <type_traits>

#include "lookback/detail/containers/intrusive_list.hpp"

// Scripts are coroutines. What one awaits is a `wait`: a small description, which lies in its frame. While it
// waits, a `waiter` stands for it wherever the wait is served: among the holds, in a mailbox or in a
// resource's line. When the wait ends, the waiter joins the scheduler's list of what is due (scheduler.hpp).
//
// A process runs in *activations*. One begins when a hold ends, a message is taken or a handler is called,
// has that event's key, and lasts until nothing is due. Only between activations does the rest of the
// simulation matter, and runner.hpp decides there whether the next one must wait for its turn.

namespace lookback::detail {

class wait;

struct waiter : list_node {
  enum class role : std::uint8_t {
    task,  ///< a script, which is resumed when it is due
    part,  ///< one of the waits in `any_of` or `all_of`
    line,  ///< a `waiting_line`, which is served when it is due
  };

  wait* what = nullptr;
  waiter* group = nullptr;  ///< of a part
  std::uint32_t place = 0;  ///< among the holds
  role is = role::part;
  bool ended = false;
  bool committed = false;  ///< it has been given something, which cancelling it would lose
};

/// Besides these members, a wait has `begin(waiter&)`, which must not throw, and `result()`. It may have
/// `end_at_once()`, which spares the suspension if it returns true, and `interrupted()`, which gives a result
/// in place of an exception.
class wait {
 public:
  /// Whether it takes something when it ends, such as a message or a unit of a resource.
  static constexpr bool takes = true;
  /// Whether it may take something before it ends.
  static constexpr bool takes_early = false;

  /// Withdraws a wait that has not ended.
  virtual void cancel(waiter& own) { own.unlink(); }

  /// Words that follow "waits for".
  virtual std::string describe() const = 0;

 protected:
  wait() = default;
  wait(const wait&) = default;
  wait& operator=(const wait&) = default;
  ~wait() = default;
};

template <class T>
concept waitable = std::derived_from<std::remove_cvref_t<T>, wait>;

template <waitable Wait>
[[gnu::always_inline]] inline void begin_wait(Wait& what, waiter& own) {
  own.what = &what;
  own.ended = own.committed = false;
  what.begin(own);
}

/// A wait for some number of its parts.
class wait_group : public wait {
 public:
  /// Counts a part that has ended, and returns whether that ends the group. The others are then withdrawn at
  /// once, so that none of them takes anything.
  bool count_ended() {
    if (++ended_ < needed_) return false;
    for (waiter& part : parts_) {
      if (!part.ended && part.what != nullptr) part.what->cancel(part);
    }
    return true;
  }

  /// Counts a part whose turn has come in the list of what is due, and returns whether the group is due.
  bool count_due() { return ++due_ == needed_; }

  void cancel(waiter& /*own*/) override {
    cancelled_ = true;
    for (waiter& part : parts_) {
      if (part.what != nullptr) part.ended ? part.unlink() : part.what->cancel(part);
    }
  }

  std::string describe() const override {
    std::string text;
    for (const waiter& part : parts_) {
      if (!part.ended) text += (text.empty() ? "" : needed_ == 1 ? " or " : " and ") + part.what->describe();
    }
    return text;
  }

 protected:
  wait_group() = default;
  wait_group(const wait_group&) = default;
  ~wait_group() = default;

  /// Beginning one part may end the group, or have its script pre-empted. The others are then not begun.
  bool is_over() const { return cancelled_ || ended_ >= needed_; }

  void begin_group(waiter& own, std::span<waiter> parts, std::size_t needed) {
    parts_ = parts;
    needed_ = static_cast<std::uint16_t>(needed);
    for (waiter& part : parts) part.group = &own;
  }

 private:
  std::span<waiter> parts_;
  std::uint16_t needed_ = 0;
  std::uint16_t ended_ = 0;
  std::uint16_t due_ = 0;
  bool cancelled_ = false;
};

}  // namespace lookback::detail
