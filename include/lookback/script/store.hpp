#pragma once

#include <concepts>
#include <deque>
#include <limits>
#include <optional>
#include <string>
#include <utility>

#include "lookback/detail/script/waiting_line.hpp"

namespace lookback {

/// A first-in, first-out buffer of items between the scripts of one process.
template <std::move_constructible Item>
class store {
 public:
  /// Without a bound.
  store() = default;
  explicit store(std::integral auto capacity) : capacity_{static_cast<std::size_t>(capacity)} {
    if (capacity <= 0) detail::fail("a store needs a positive capacity, not ", capacity);
  }

  /// Waits for room, and adds the item. If the wait is given up, the item is destroyed.
  [[nodiscard]] auto put(Item item) {
    putters_.claim();
    return put_request{*this, std::move(item)};
  }

  /// Waits for an item, and gives it.
  [[nodiscard]] auto get() {
    getters_.claim();
    return get_request{*this};
  }

  /// Adds the item if that needs no waiting, and returns whether it did. A handler can call this.
  bool try_put(Item item) {
    putters_.claim();
    return putters_.size() == 0 && add(item);
  }

  const std::deque<Item>& items() const { return items_; }
  std::size_t size() const { return items_.size(); }
  std::size_t capacity() const { return capacity_; }

 private:
  class put_request final : public detail::request {
   public:
    put_request(store& to, Item&& item) : request{to.putters_, {}}, to_{&to}, item_{std::move(item)} {}

    bool attempt() override { return to_->add(item_); }
    static void result() {}
    std::string describe() const override { return "room in a full store"; }

   private:
    store* to_;
    Item item_;
  };

  class get_request final : public detail::request {
   public:
    explicit get_request(store& from) : request{from.getters_, {}}, from_{&from} {}

    bool attempt() override {
      if (from_->items_.empty()) return false;
      item_.emplace(std::move(from_->items_.front()));
      from_->items_.pop_front();
      from_->putters_.serve_soon();
      return true;
    }

    Item result() { return std::move(*item_); }
    std::string describe() const override { return "an item from an empty store"; }

   private:
    store* from_;
    std::optional<Item> item_;
  };

  bool add(Item& item) {
    if (capacity_ != unbounded && items_.size() == capacity_) return false;
    items_.push_back(std::move(item));
    getters_.serve_soon();
    return true;
  }

  static constexpr std::size_t unbounded = std::numeric_limits<std::size_t>::max();

  detail::waiting_line putters_{"a store"};
  detail::waiting_line getters_{"a store"};
  std::deque<Item> items_;
  std::size_t capacity_ = unbounded;
};

}  // namespace lookback
