#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <string_view>
#include <type_traits>
#include <typeinfo>
#include <utility>

#include "lookback/detail/net/collectives.hpp"
#include "lookback/model/hash.hpp"

namespace lookback::detail {

/// A collective call. The variant tells apart calls of one name whose results could not be combined.
struct collective_call {
  // NOLINTNEXTLINE(google-explicit-constructor): a name is enough
  collective_call(const char* called, std::uint64_t how = 0) : name{called}, variant{how} {}

  const char* name;
  std::uint64_t variant;
};

/// A hash of a type that is the same in every process. `hash_code` is not: under libc++ it is an address.
[[gnu::noinline]] inline std::uint64_t hash_of_name(const std::type_info& type) {
  std::uint64_t hash = 0;
  for (const char letter : std::string_view{type.name()})
    hash = mix(hash, static_cast<unsigned char>(letter));
  return hash;
}

/// The variant of a reduction: the types of its arguments, and which data member any of them points to.
template <class... Arguments>
std::uint64_t variant_of(const Arguments&... arguments) {
  static const std::uint64_t of_types = hash_of_name(typeid(void(const Arguments*...)));
  std::uint64_t hash = of_types;
  const auto add = [&]<class Argument>(const Argument& argument) {
    if constexpr (std::is_member_object_pointer_v<Argument>)
      hash = mix(hash, from_bytes<std::uint64_t>(&argument));
  };
  (add(arguments), ...);
  return hash;
}

/// The collective calls that some ranks are in: that of the lowest, and the first that differs from it.
struct roll {
  struct answer {
    std::array<char, 20> name;
    int rank;
    std::uint64_t variant;

    bool same_call(const answer& as) const { return name == as.name && variant == as.variant; }
  };

  /// Whether any of the ranks is in its destructor, and why.
  enum class departure { none, orderly, by_exception };

  answer first;
  answer other;
  departure leaving;

  bool agreed() const { return first.same_call(other); }

  friend roll operator+(roll low, const roll& high) {
    if (low.agreed()) low.other = high.first.same_call(low.first) ? high.other : high.first;
    low.leaving = std::max(low.leaving, high.leaving);
    return low;
  }
};

/// The other ranks of a simulation or a graph. Every collective call begins with a roll call, and so does
/// destruction. A call that only some ranks make is then an error, and nobody waits for a rank that has left.
class collective_guard {
 public:
  /// While it lasts, a model's code runs on some ranks only, and may make no collective call.
  class [[nodiscard]] interlude {
   public:
    /// With a null `name`, the code runs on all ranks, and calls are allowed again.
    interlude(collective_guard& of, const char* name) : of_{&of}, outer_{std::exchange(of.within_, name)} {}
    interlude(const interlude&) = delete;
    interlude& operator=(const interlude&) = delete;
    ~interlude() { of_->within_ = outer_; }

   private:
    collective_guard* of_;
    const char* outer_;
  };

  explicit collective_guard(endpoint& network) : network_{&network} {}

  /// Collective: returns once all ranks are in this call, and throws if any is in another.
  [[gnu::noinline]] interlude enter(collective_call call) {
    require_agreement(add_up(answer(call)));
    return {*this, call.name};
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

  roll answer(collective_call call) {
    if (within_ != nullptr) fail(call.name, " is collective, and cannot be called within ", within_);
    return roll_of(call);
  }

  /// A rank that an exception is unwinding does not wait long: the others may be waiting for it somewhere
  /// else.
  roll farewell() {
    deserted_ |= !network_->alive();
    roll own = roll_of("the destructor");
    const bool unwinding = std::uncaught_exceptions() > exceptions_;
    own.leaving = unwinding ? roll::departure::by_exception : roll::departure::orderly;
    const bool given_up = walked_out_at && network_->now() - *walked_out_at < longest_farewell;
    if (unwinding) deadline_ = network_->now() + (given_up ? duration{} : longest_farewell);
    return own;
  }

  void require_agreement(const roll& all) {
    if (all.agreed()) return;
    deserted_ = all.leaving != roll::departure::none;
    if (all.leaving == roll::departure::by_exception) throw rank_left{};
    fail("rank ", all.first.rank, " is in ", all.first.name.data(), " but rank ", all.other.rank, " is in ",
         all.first.name == all.other.name ? "another " : "", all.other.name.data(),
         ": every rank must make each collective call, in the same order and with the same arguments");
  }

  /// As `endpoint::idle`, but throws `rank_left` if the wait may never end.
  void idle() {
    require_present();
    if (deadline_ && network_->now() > *deadline_) walk_out();
    network_->idle();
  }

 private:
  static constexpr duration longest_farewell = std::chrono::seconds{2};

  /// An exception may unwind many simulations and graphs, and should wait only for the first.
  static inline thread_local std::optional<duration> walked_out_at;

  roll roll_of(collective_call call) {
    require_present();
    roll::answer own{{}, network_->rank(), call.variant};
    std::string_view{call.name}.copy(own.name.data(), own.name.size() - 1);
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
    walked_out_at = network_->now();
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
