#pragma once

#include <cstdint>
#include <iterator>
#include <span>
#include <type_traits>

#include "lookback/detail/graph/adjacency.hpp"

namespace lookback {

/// A node's neighbours, as `node`s, or its edges, as `edge`s. It is a snapshot: linking, unlinking and
/// removing do not disturb it. It lasts until the next `synchronize`.
template <class Item>
class edge_view {
 public:
  class iterator {
   public:
    using iterator_category = std::input_iterator_tag;
    using iterator_concept = std::forward_iterator_tag;
    using value_type = Item;
    using reference = Item;
    using pointer = void;
    using difference_type = std::ptrdiff_t;

    iterator() = default;
    iterator(const detail::half_edge* at, std::uint32_t epoch) : at_{at}, epoch_{epoch} {}

    Item operator*() const {
      if constexpr (std::is_same_v<Item, node>) {
        return {at_->other, epoch_};
      } else {
        return {{at_->other, epoch_}, at_->layer, at_->weight};
      }
    }

    iterator& operator++() {
      ++at_;
      return *this;
    }
    iterator operator++(int) { return {at_++, epoch_}; }
    bool operator==(const iterator& other) const { return at_ == other.at_; }

   private:
    const detail::half_edge* at_ = nullptr;
    std::uint32_t epoch_ = 0;
  };

  edge_view(std::span<const detail::half_edge> edges, std::uint32_t epoch, detail::row_owner owner)
      : edges_{edges}, epoch_{epoch}, owner_{std::move(owner)} {}

  iterator begin() const { return {edges_.data(), epoch_}; }
  iterator end() const { return {edges_.data() + size(), epoch_}; }
  std::size_t size() const { return edges_.size(); }
  bool empty() const { return edges_.empty(); }

  Item operator[](std::size_t index) const {
    if (index >= size()) detail::fail("there is no neighbour ", index, " among ", size());
    return *iterator{&edges_[index], epoch_};
  }

  /// The part that lies in one layer.
  edge_view in(layer only) const {
    const auto first = std::partition_point(edges_.begin(), edges_.end(),
                                            [&](const auto& each) { return each.layer < only; });
    return {{first,
             std::partition_point(first, edges_.end(), [&](const auto& each) { return each.layer == only; })},
            epoch_,
            owner_};
  }

 private:
  std::span<const detail::half_edge> edges_;
  std::uint32_t epoch_;
  detail::row_owner owner_;
};

}  // namespace lookback
