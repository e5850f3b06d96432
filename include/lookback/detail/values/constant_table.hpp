#pragma once

#include <cstdint>
#include <memory>
#include <typeinfo>
#include <utility>

#include "lookback/detail/containers/lean_vector.hpp"
#include "lookback/detail/support/fail.hpp"
#include "lookback/detail/values/type_name.hpp"
#include "lookback/model/constant.hpp"

namespace lookback::detail {

/// Owns a simulation's constants, and translates their handles to and from numbers.
class constant_table {
 public:
  template <class T>
  constant<T> add(T value) {
    auto made = std::make_unique<node<T>>(
        constant_entry<T>{std::move(value), static_cast<std::uint32_t>(nodes_.size() + 1)});
    const constant<T> handle = handle_of(*made);
    nodes_.emplace_back(std::move(made));
    return handle;
  }

  /// 0 for a handle that refers to nothing.
  template <class T>
  static std::uint32_t number_of(constant<T> handle) {
    return handle ? handle.entry_->index : 0;
  }

  template <class T>
  constant<T> find(std::uint32_t number) const {
    if (number == 0) return {};
    const any_node* found = number <= nodes_.size() ? nodes_[number - 1].get() : nullptr;
    if (found != nullptr && typeid(*found) == typeid(node<T>))
      return handle_of(static_cast<const node<T>&>(*found));
    fail("a value refers to constant ", number, ", a ", type_name<T>(),
         ", which this simulation does not have: make the same calls of share, in the same order");
  }

 private:
  struct any_node {
    virtual ~any_node() = default;
  };

  template <class T>
  struct node final : any_node {
    explicit node(constant_entry<T> held) : entry{std::move(held)} {}

    constant_entry<T> entry;
  };

  template <class T>
  static constant<T> handle_of(const node<T>& held) {
    constant<T> handle;
    handle.entry_ = &held.entry;
    return handle;
  }

  lean_vector<std::unique_ptr<any_node>> nodes_;
};

}  // namespace lookback::detail
