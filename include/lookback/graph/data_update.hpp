#pragma once

#include <boost/serialization/shared_ptr.hpp>
#include <boost/serialization/unique_ptr.hpp>
#include <concepts>
#include <memory>
#include <typeinfo>
#include <utility>

#include "lookback/detail/values/trip_audit.hpp"

namespace lookback {
namespace detail {

template <class T>
concept owning_pointer = std::same_as<T, std::unique_ptr<typename T::element_type>> ||
                         std::same_as<T, std::shared_ptr<typename T::element_type>>;

/// A copy that shares nothing with the original.
template <class T>
T clone(const T& value) {
  if constexpr (std::copy_constructible<T> && !contains<T, uncopyable_part>::value && !owning_pointer<T>) {
    return value;
  } else {
    const bytes image = to_bytes(value);
    return reader{image}.read<T>();
  }
}

}  // namespace detail

/// Merges a value that has come from another rank, or from the last step, into the one that is held.
/// Specialize it to keep members that do not travel.
template <class T>
struct data_update {
  using replaces_all = void;

  static void apply(T& held, T&& incoming) { held = std::move(incoming); }
};

/// An agent that is held by pointer is updated in place, so that its address stays valid.
template <detail::owning_pointer Pointer>
struct data_update<Pointer> {
  static void apply(Pointer& held, Pointer&& incoming) {
    using agent = typename Pointer::element_type;
    if (!held || !incoming || !same_type(*held, *incoming)) {
      held = std::move(incoming);
    } else if constexpr (std::is_polymorphic_v<agent>) {
      static_assert(
          requires { held->update_from(std::move(*incoming)); },
          "lookback: a polymorphic agent needs virtual void update_from(Base&& same_type)");
      held->update_from(std::move(*incoming));
    } else {
      data_update<agent>::apply(*held, std::move(*incoming));
    }
  }

 private:
  static bool same_type(const auto& left, const auto& right) { return typeid(left) == typeid(right); }
};

namespace detail {

/// A model that has specialized `data_update` means some members not to travel.
template <class T>
constexpr bool travels_in_part() {
  if constexpr (owning_pointer<T>) {
    return travels_in_part<typename T::element_type>();
  } else {
    return !requires { typename data_update<T>::replaces_all; };
  }
}

struct unaudited_writer {
  static void write(writer& out, const auto& value) { out.write(value); }
  static void store(writer& out, const auto& value) { out.store(value); }
};

/// Writes the values of nodes.
template <class T>
using value_writer = std::conditional_t<travels_in_part<T>(), unaudited_writer, trip_audit<T>>;

}  // namespace detail

}  // namespace lookback
