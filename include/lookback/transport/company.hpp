#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <exception>
#include <functional>
#include <optional>
#include <string_view>
#include <utility>

#include "lookback/transport/collectives.hpp"

namespace lookback::detail {

/// The collective calls that some ranks are in: that of the lowest, and the first that differs from it.
struct roll {
  struct answer {
    std::array<char, 20> call;
    int rank;
  };

  /// Whether any of the ranks is in its destructor, and why.
  enum class departure { none, orderly, by_exception };

  answer first;
  answer other;
  departure leaving;

  bool agreed() const { return first.call == other.call; }

  friend roll operator+(roll low, const roll& high) {
    if (low.agreed()) low.other = high.first.call == low.first.call ? high.other : high.first;
    low.leaving = std::max(low.leaving, high.leaving);
    return low;
  }
};

/// The other ranks of a simulation or a graph. Every collective call begins with a roll call, and so does
/// destruction. A call that only some ranks make is then an error, and nobody waits for a rank that has left.
class company {
 public:
  /// While it lasts, a model's code runs on some ranks only, and may make no collective call.
  class [[nodiscard]] interlude {
   public:
    /// With a null `name`, the code runs on all ranks, and calls are allowed again.
    interlude(company& of, const char* name) : of_{&of}, outer_{std::exchange(of.within_, name)} {}
    interlude(const interlude&) = delete;
    interlude& operator=(const interlude&) = delete;
    ~interlude() { of_->within_ = outer_; }

   private:
    company* of_;
    const char* outer_;
  };

  explicit company(endpoint& network) : network_{&network} {}

  /// Collective: returns once all ranks are in this call, and throws if any is in another.
  [[gnu::noinline]] interlude enter(const char* call) {
    require_agreement(add_up(answer(call)));
    return {*this, call};
  }

  /// Collective: runs a model's code that may itself make collective calls. If it throws on any rank, or
  /// makes a call on some only, every rank throws.
  void consult(const std::function<void()>& work, const char* caller) {
    const interlude open{*this, nullptr};
    const std::string fault = attempt(work);
    bool left_others_in_a_call = false;
    while (!add_up(roll_of(caller)).agreed()) left_others_in_a_call = true;
    if (!on_any_rank(*network_, !fault.empty())) return;
    raise_any(*network_, left_others_in_a_call ? fault : "");  // the cause, rather than its consequence
    raise_any(*network_, fault);
  }

  /// Collective: the last call.
  [[gnu::noinline]] void leave() {
    attempt([&] { add_up(farewell()); });
  }

  // The parts of `enter` and `leave`, for one who adds up the rolls in another way.

  roll answer(const char* call) {
    if (within_ != nullptr) fail(call, " is collective, and cannot be called within ", within_);
    return roll_of(call);
  }

  /// A rank that an exception is unwinding does not wait long: the others may be waiting for it somewhere
  /// else.
  roll farewell() {
    deserted_ |= !network_->alive();
    roll own = roll_of("the destructor");
    const bool unwinding = std::uncaught_exceptions() > exceptions_;
    own.leaving = unwinding ? roll::departure::by_exception : roll::departure::orderly;
    if (unwinding) deadline_ = network_->now() + longest_farewell;
    return own;
  }

  void require_agreement(const roll& all) {
    if (all.agreed()) return;
    deserted_ = all.leaving != roll::departure::none;
    if (all.leaving == roll::departure::by_exception) throw rank_left{};
    fail("rank ", all.first.rank, " is in ", all.first.call.data(), " but rank ", all.other.rank, " is in ",
         all.other.call.data(), ": every rank must make each collective call, in the same order");
  }

  /// As `endpoint::idle`, but throws `rank_left` if the wait may never end.
  void idle() {
    require_present();
    if (deadline_ && network_->now() > *deadline_) walk_out();
    network_->idle();
  }

 private:
  static constexpr duration longest_farewell = std::chrono::seconds{2};

  roll roll_of(std::string_view call) {
    require_present();
    roll::answer own{{}, network_->rank()};
    call.copy(own.call.data(), own.call.size() - 1);
    return {own, own, roll::departure::none};
  }

  [[gnu::noinline]] roll add_up(const roll& own) {
    return all_reduce(
        *network_, own, std::plus<>{}, [&] { idle(); }, channel::roll_call);
  }

  void require_present() {
    bytes notice;
    if (!deserted_ && network_->size() > 1 && network_->receive(any_rank, channel::departure, notice))
      abandon();
    if (deserted_) throw rank_left{};
  }

  /// Leaves in the midst of anything. The others hear of it when they next wait.
  [[noreturn]] void walk_out() {
    for (int other = 0; other < network_->size(); ++other) {
      if (other != network_->rank()) network_->send(other, channel::departure, {});
    }
    abandon();
    throw rank_left{};
  }

  void abandon() {
    deserted_ = true;
    network_->abandon();
  }

  endpoint* network_;
  const char* within_ = nullptr;
  std::optional<duration> deadline_;
  int exceptions_ = std::uncaught_exceptions();
  bool deserted_ = false;
};

}  // namespace lookback::detail
