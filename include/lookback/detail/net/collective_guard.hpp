#pragma once

#include <chrono>
#include <exception>
#include <functional>
#include <optional>
#include <string_view>
#include <utility>

#include "lookback/detail/net/call_signature.hpp"
#include "lookback/detail/net/collectives.hpp"
#include "lookback/detail/support/first_error.hpp"

namespace lookback::detail {

/// Checks that all ranks of a simulation or a graph make the same collective calls. Every such call begins
/// with a reduction that compares them, and so does destruction. A call that only some ranks make is then an
/// error and not a hang, and nobody waits for a rank that has left.
class collective_guard {
 public:
  /// While it lasts, a model's code may be running on some ranks only, so a collective call is an error.
  class [[nodiscard]] local_section {
   public:
    /// The error says that the call was made within `name`. An empty name allows calls again.
    local_section(collective_guard& of, std::string_view name)
        : of_{&of}, outer_{std::exchange(of.section_, name)} {}
    local_section(const local_section&) = delete;
    local_section& operator=(const local_section&) = delete;
    ~local_section() { of_->section_ = outer_; }

   private:
    collective_guard* of_;
    std::string_view outer_;
  };

  explicit collective_guard(endpoint& network) : network_{&network} {}

  /// The name of the innermost `local_section`, or nothing.
  std::string_view section() const { return section_; }

  /// Collective: returns once all ranks are in this call, and throws if any is in another.
  [[gnu::noinline]] local_section enter(collective_call call) {
    require_agreement(add_up(announce(call)));
    return {*this, call.name};
  }

  /// Collective: runs a model's code that may itself make collective calls. If it throws on any rank, or
  /// makes a call on some only, every rank throws.
  [[gnu::noinline]] void consult(function_ref<void()> work, const char* caller) {
    const local_section calls_allowed{*this, {}};
    first_error fault;
    fault.attempt(work);
    // Ranks that are still in a call of the model's get an error from this, and then come here as well.
    bool left_others_in_a_call = false;
    while (!add_up(summary_of(caller)).agreed()) left_others_in_a_call = true;
    if (!on_any_rank(*network_, static_cast<bool>(fault))) return;
    // A rank that left early has the cause, so its error goes before those of the ranks that it left.
    raise_any(*network_, left_others_in_a_call ? fault.message() : "");
    raise_any(*network_, fault.message());
  }

  /// Collective: the last call. It never throws, since a destructor makes it.
  [[gnu::noinline]] void leave() {
    first_error{}.attempt([&] { add_up(announce_departure()); });
  }

  // The parts of `enter` and `leave`, for a caller that adds up the summaries in a reduction of its own.

  call_summary announce(collective_call call) {
    if (!section_.empty()) fail(call.name, " is collective, and cannot be called within ", section_);
    return summary_of(call);
  }

  /// A rank that an exception is unwinding waits only for a while, since the others may be waiting for it
  /// somewhere else, such as in an MPI call of the host's.
  call_summary announce_departure() {
    broken_ |= !network_->alive();
    call_summary own = summary_of("the destructor");
    const bool unwinding = std::uncaught_exceptions() > exceptions_;
    own.leaving = unwinding ? departure::by_exception : departure::orderly;
    if (unwinding) {
      const duration now = network_->now();
      deadline_ = gave_up_at && now - *gave_up_at < longest_wait ? now : now + longest_wait;
    }
    return own;
  }

  void require_agreement(const call_summary& all) {
    if (!all.agreed()) report_disagreement(all);
  }

  /// As `endpoint::idle`, but throws `rank_left` if the wait may never end.
  void idle() {
    require_all_present();
    if (deadline_ && network_->now() > *deadline_) leave_without_waiting();
    network_->idle();
  }

 private:
  /// How long an unwinding rank waits: enough for ranks that unwind together to meet, and short enough for
  /// the user to see the exception soon if they do not.
  static constexpr duration longest_wait = std::chrono::seconds{2};

  /// When this thread last gave up such a wait. One exception may unwind many simulations and graphs, and
  /// should wait only in the first.
  static inline thread_local std::optional<duration> gave_up_at;

  [[gnu::noinline]] call_summary summary_of(collective_call call) {
    require_all_present();
    call_signature own{{}, network_->rank(), call.variant};
    std::string_view{call.name}.copy(own.name.data(), own.name.size() - 1);
    return {own, own, departure::none};
  }

  [[gnu::noinline]] call_summary add_up(const call_summary& own) {
    return all_reduce(*network_, own, std::plus<>{}, [&] { idle(); }, channel::call_check);
  }

  [[noreturn, gnu::cold, gnu::noinline]] void report_disagreement(const call_summary& all) {
    broken_ = all.leaving != departure::none;
    if (all.leaving == departure::by_exception) throw rank_left{};
    fail("rank ", all.first.rank, " is in ", all.first.name.data(), " but rank ", all.other.rank, " is in ",
         all.first.name == all.other.name ? "another " : "", all.other.name.data(),
         ": every rank must make each collective call, in the same order and with the same arguments");
  }

  [[gnu::noinline]] void require_all_present() {
    bytes notice;
    if (!broken_ && network_->size() > 1 && network_->receive(any_rank, channel::departure, notice))
      abandon();
    if (broken_) throw rank_left{};
  }

  /// The others find the notice when they next wait, whatever they are doing now.
  [[noreturn, gnu::cold, gnu::noinline]] void leave_without_waiting() {
    for (int other = 0; other < network_->size(); ++other) {
      if (other != network_->rank()) network_->send(other, channel::departure, {});
    }
    gave_up_at = network_->now();
    abandon();
    throw rank_left{};
  }

  void abandon() {
    broken_ = true;
    network_->abandon();
  }

  endpoint* network_;
  std::string_view section_;
  std::optional<duration> deadline_;
  int exceptions_ = std::uncaught_exceptions();
  bool broken_ = false;  // a rank has left or the network is down, so no collective call can succeed
};

}  // namespace lookback::detail
