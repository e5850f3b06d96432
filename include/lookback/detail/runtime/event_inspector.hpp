#pragma once

#include <cstdint>

#include "lookback/detail/event/event.hpp"

namespace lookback::detail {

/// Sees events just before they are handled. The audit and the check mode are inspectors.
template <class Model>
class event_inspector {
 public:
  [[gnu::always_inline]] void offer(const event<Model>& next) {
    if ((next.receiver_slot() & slot_mask_) == slot_) inspect(next);
  }

  /// Events of this process have been undone.
  virtual void rolled_back(process_id /*self*/) {}

 protected:
  ~event_inspector() = default;

  virtual void inspect(const event<Model>& next) = 0;

  void watch_all() { slot_mask_ = slot_ = 0; }

  /// From now on, only the events for the same slot as this one, in any process type.
  void watch_only(const event<Model>& like) {
    slot_mask_ = ~std::uint32_t{};
    slot_ = like.receiver_slot();
  }

 private:
  std::uint32_t slot_mask_ = 0;
  std::uint32_t slot_ = 0;
};

}  // namespace lookback::detail
