#pragma once

#include <algorithm>
#include <array>
#include <boost/mp11/algorithm.hpp>
#include <optional>
#include <tuple>
#include <utility>
#include <variant>

#include "lookback/detail/script/wait.hpp"

namespace lookback {
namespace detail {

/// A wait's result, or `std::monostate` if it has none.
template <waitable Wait>
auto result_of(Wait& ended) {
  if constexpr (std::is_void_v<decltype(ended.result())>) {
    return std::monostate{};
  } else {
    return ended.result();
  }
}

template <waitable Wait>
using result_type = decltype(result_of(std::declval<Wait&>()));

template <std::size_t Needed, waitable... Waits>
class group_of : public wait_group {
 public:
  static constexpr bool takes = (Waits::takes || ...);
  static constexpr bool takes_early = Needed > 1 && takes;
  static_assert(Needed > 1 || !(Waits::takes_early || ...),
                "lookback: this all_of could be given up after it has taken something: spawn a script that "
                "awaits it, and wait for that");

  explicit group_of(Waits... given) : waits_{std::move(given)...} {}

  void begin(waiter& own) {
    begin_group(own, parts_, Needed);
    boost::mp11::mp_for_each<boost::mp11::mp_iota_c<sizeof...(Waits)>>([&](auto index) {
      // A part may end as it begins, and so end the group.
      if (!own.ended) begin_wait(std::get<index>(waits_), parts_[index]);
    });
  }

 protected:
  std::tuple<Waits...>& waits() { return waits_; }
  bool part_ended(std::size_t index) const { return parts_[index].ended; }

 private:
  std::tuple<Waits...> waits_;
  std::array<waiter, sizeof...(Waits)> parts_{};
};

template <waitable... Waits>
class any_wait final : public group_of<1, Waits...> {
 public:
  using group_of<1, Waits...>::group_of;

  auto result() {
    std::size_t winner = 0;
    while (!this->part_ended(winner)) ++winner;
    return boost::mp11::mp_with_index<sizeof...(Waits)>(winner, [&](auto index) {
      return std::variant<result_type<Waits>...>{std::in_place_index<index>,
                                                 result_of(std::get<index>(this->waits()))};
    });
  }
};

template <waitable... Waits>
class all_wait final : public group_of<sizeof...(Waits), Waits...> {
 public:
  using group_of<sizeof...(Waits), Waits...>::group_of;

  auto result() {
    return std::apply([](auto&... each) { return std::tuple<result_type<Waits>...>{result_of(each)...}; },
                      this->waits());
  }
};

/// A wait and its timeout.
template <waitable Wait, waitable Timeout>
class timed_wait final : public group_of<1, Wait, Timeout> {
 public:
  using group_of<1, Wait, Timeout>::group_of;

  auto result() {
    Wait& first = std::get<0>(this->waits());
    if constexpr (std::is_void_v<decltype(first.result())>) {
      return this->part_ended(0);
    } else {
      return this->part_ended(0) ? std::optional<result_type<Wait>>{first.result()} : std::nullopt;
    }
  }
};

}  // namespace detail

/// Waits until one of the waits ends, and withdraws the others: exactly one has an effect. Gives a
/// `std::variant` whose index says which, and which holds its result.
template <detail::waitable First, detail::waitable... Others>
[[nodiscard]] auto any_of(First first, Others... others) {
  return detail::any_wait<First, Others...>{std::move(first), std::move(others)...};
}

/// Waits until all of the waits have ended. Gives a `std::tuple` of their results.
template <detail::waitable First, detail::waitable... Others>
[[nodiscard]] auto all_of(First first, Others... others) {
  return detail::all_wait<First, Others...>{std::move(first), std::move(others)...};
}

}  // namespace lookback
