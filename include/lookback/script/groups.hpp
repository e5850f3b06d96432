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
      if (!is_over()) begin_wait(std::get<index>(waits_), parts_[index]);
    });
  }

 protected:
  std::tuple<Waits...>& waits() { return waits_; }
  bool part_ended(std::size_t index) const { return parts_[index].ended; }

 private:
  std::tuple<Waits...> waits_;
  std::array<waiter, sizeof...(Waits)> parts_{};
};

template <class... Waits>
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

template <class... Waits>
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

template <template <class...> class Group>
struct group_maker {
  template <waitable First, waitable... Others>
  [[nodiscard]] auto operator()(First first, Others... others) const {
    return Group<First, Others...>{std::move(first), std::move(others)...};
  }
};

}  // namespace detail

// These are objects, so that a call never finds the algorithms of the same names.

/// `any_of(waits...)` waits until one of them ends, and withdraws the others: exactly one has an effect. It
/// gives a `std::variant` whose index says which, and which holds its result.
inline constexpr detail::group_maker<detail::any_wait> any_of;

/// `all_of(waits...)` waits until all have ended. It gives a `std::tuple` of their results.
inline constexpr detail::group_maker<detail::all_wait> all_of;

}  // namespace lookback
