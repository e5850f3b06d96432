#pragma once

#include <cstring>
#include <optional>
#include <tuple>
#include <utility>

#include "lookback/detail/containers/copy_mode.hpp"
#include "lookback/detail/containers/pool.hpp"
#include "lookback/detail/event/event.hpp"
#include "lookback/detail/event/model_traits.hpp"
#include "lookback/detail/support/prefetch.hpp"
#include "lookback/detail/values/footprint.hpp"
#include "lookback/detail/values/trip_audit.hpp"

namespace lookback::detail {

/// Puts the model's own event values into events and gets them out. A boxed value is shared by the copies
/// of its event, each of which holds one reference to it.
template <class Model>
class payloads {
 public:
  template <class Value>
  void put(event<Model>& into, Value&& value) {
    using type = std::remove_cvref_t<Value>;
    into.event_type = Model::template event_index<type>;
    if constexpr (inline_payload<type>) {
      into.payload = {};
      if constexpr (!std::is_empty_v<type>) std::memcpy(into.payload.data(), &value, sizeof value);
    } else {
      auto& store = std::get<store_for<type>>(stores_);
      store.prefetch_spares();
      box<type>* made = store.boxes.take();
      made->heap = store.size.measure(made->value.emplace(forward_detached<Value>(value)));
      store.heap += made->heap;
      made->references = 1;
      std::memcpy(into.payload.data(), &made, sizeof(void*));
    }
  }

  /// A copy of an inline value, or a reference to a boxed one.
  template <class Value>
  static decltype(auto) get(const event<Model>& from) {
    if constexpr (inline_payload<Value>) {
      return from_bytes<Value>(from.payload.data());
    } else {
      return std::as_const(*box_of<Value>(from).value);
    }
  }

  /// Calls `use(value)` with the value of an event that is not a wake-up.
  static decltype(auto) visit(const event<Model>& from, auto&& use) {
    return with_type<typename Model::events>(
        from.event_type, [&]<class Value>(std::type_identity<Value>) { return use(get<Value>(from)); });
  }

  static void prefetch(const event<Model>& queued) {
    if_boxed(queued, []<class Value>(box<Value>& shared) { prefetch_ends(shared); });
  }

  static void prefetch_contents(const event<Model>& queued) {
    if_boxed(queued, []<class Value>(box<Value>& shared) { shared.prefetch_contents(); });
  }

  static void retain(const event<Model>& copy) {
    if_boxed(copy, []<class Value>(box<Value>& shared) { ++shared.references; });
  }

  void release(const event<Model>& copy) {
    if_boxed(copy, [&]<class Value>(box<Value>& shared) { release_box(shared); });
  }

  /// Moves the value out of the only copy of an event, or of something else with its payload.
  template <class Value>
  Value extract(const auto& from) {
    if constexpr (inline_payload<Value>) {
      return from_bytes<Value>(from.payload.data());
    } else {
      box<Value>& own = box_of<Value>(from);
      Value moved = std::move(*own.value);
      release_box(own);
      return moved;
    }
  }

  /// Writes a boxed value; an inline one has travelled with its event.
  void write_box(const event<Model>& from, writer& out) {
    if_boxed(from, [&]<class Value>(box<Value>& shared) {
      std::get<store_for<Value>>(stores_).trips.write(out, *shared.value, &constants_);
    });
  }

  void read_box(event<Model>& into, reader& in) {
    if_boxed_type(into, [&]<class Value>(std::type_identity<Value>) {
      in.use_constants(constants_);
      put(into, in.read<Value>());
    });
  }

  /// About how many bytes `write_box` writes.
  static std::size_t box_bytes(const event<Model>& of) {
    std::size_t size = 0;
    if_boxed(of, [&]<class Value>(box<Value>& shared) {
      size = raw_copyable<Value> ? sizeof(Value) : shared.heap;
    });
    return size;
  }

  /// What the model's values may refer to.
  constant_table& constants() { return constants_; }

  std::size_t bytes() const {
    return std::apply([](const auto&... each) { return (each.bytes() + ...); }, stores_);
  }

 private:
  static constexpr std::size_t largest_kept = 256;  // so that idle boxes, which are not counted, stay small

  template <class Value>
  struct box {
    std::optional<Value> value;
    std::size_t references = 0;
    std::size_t heap = 0;  // the bytes that the value owns

    /// Guesses that the value begins with a pointer to its contents, as a string or a vector does, and
    /// prefetches their first cache line and the allocator's word before it. A wrong guess only wastes a
    /// prefetch.
    void prefetch_contents() const {
      if constexpr (!raw_copyable<Value>) prefetch_ends(from_bytes<std::uintptr_t>(this) - 8, 8 + 64);
    }
  };

  struct no_store {
    static std::size_t bytes() { return 0; }
  };

  template <class Value>
  struct box_store {
    pool<box<Value>> boxes;
    footprint<Value> size;
    trip_audit<Value> trips;
    std::size_t heap = 0;  // of the boxes in use

    std::size_t bytes() const { return boxes.in_use() * sizeof(box<Value>) + heap; }

    /// A box has left the cache by the time that it is reused. So it is fetched some sends ahead, and its
    /// contents half as far ahead, once the pointer to them has arrived.
    void prefetch_spares() const {
      if (const box<Value>* later = boxes.upcoming(12)) {
        prefetch_ends(*later);
        boxes.upcoming(6)->prefetch_contents();
      }
    }
  };

  template <class Value>
  using store_for = std::conditional_t<inline_payload<Value>, no_store, box_store<Value>>;

  template <class Value>
  void release_box(box<Value>& shared) {
    if (--shared.references > 0) return;
    // A small value is freed only when its box is reused. Each free is then followed by an allocation of a
    // like size, which the allocator serves from its quickest cache.
    auto& store = std::get<store_for<Value>>(stores_);
    store.heap -= shared.heap;
    if (shared.heap > largest_kept) shared.value.reset();
    store.boxes.give_back(&shared);
  }

  template <class Value>
  static box<Value>& box_of(const auto& from) {
    return *from_bytes<box<Value>*>(from.payload.data());
  }

  static void if_boxed_type(const event<Model>& of, auto&& use) {
    for_each_type<typename Model::events>([&]<class Value>(std::type_identity<Value> type) {
      if constexpr (!inline_payload<Value>) {
        if (of.event_type == Model::template event_index<Value>) use(type);
      }
    });
  }

  static void if_boxed(const event<Model>& of, auto&& use) {
    if_boxed_type(of, [&]<class Value>(std::type_identity<Value>) { use(box_of<Value>(of)); });
  }

  constant_table constants_;
  typename Model::template per_event<store_for> stores_;
};

}  // namespace lookback::detail
