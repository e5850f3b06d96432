#pragma once

#include <array>
#include <bit>
#include <cstring>
#include <memory>
#include <string>
#include <type_traits>

#include "lookback/detail/values/serialization.hpp"
#include "lookback/detail/values/type_name.hpp"

// A model's values as checkpoints hold them: each on its own, by its `serialize` or else as its bytes.
namespace lookback::detail {

/// The bytes of a T mean the same in another run. The test is that `bit_cast` to it is a constant
/// expression, which it is not if T holds a pointer or a union.
template <class T>
concept plain_data = raw_copyable<T> && requires {
  typename std::bool_constant<(static_cast<void>(std::bit_cast<T>(std::array<char, sizeof(T)>{})), true)>;
};

template <class T>
concept storable = has_serialize<T> || plain_data<T>;

template <storable T>
void store(const T& value, bytes& buffer) {
  if constexpr (has_serialize<T>) {
    writer{buffer}.serialize(value);
  } else {
    writer{buffer}.write(value);
  }
}

/// Members that `serialize` leaves out keep their values.
template <storable T>
void load(T& value, byte_view stored, unsigned archive_version = current_archive_version()) {
  reader in{stored, archive_version};
  if constexpr (has_serialize<T>) {
    in.deserialize(value);
  } else {
    std::memcpy(static_cast<void*>(&value), in.read_bytes(sizeof(T)).data(), sizeof(T));
  }
  if (!in.done()) fail("a value reads less than it wrote: make its save and load agree");
}

/// The memory of a value without its padding. Empty if that cannot be had.
template <class T>
bytes memory_image_of(const T& value) {
  if constexpr (std::has_unique_object_representations_v<T> || std::is_same_v<T, double>) {
    return to_bytes(value);
#if __has_builtin(__builtin_clear_padding)
  } else if constexpr (raw_copyable<T>) {
    const auto copy = std::make_unique<T>(value);
    __builtin_clear_padding(copy.get());
    return to_bytes(*copy);
#endif
  } else {
    return {};
  }
}

/// Bytes that are equal for equal values. Empty if the type offers no way.
template <class T>
bytes image_of(const T& value) {
  if constexpr (has_serialize<T>) {
    bytes image;
    store(value, image);
    return image;
  } else {
    return memory_image_of(value);
  }
}

/// A T for `load` to fill.
template <transferable T>
T blank() {
  if constexpr (std::default_initializable<T>) {
    return T{};
  } else {
    return std::bit_cast<T>(std::array<char, sizeof(T)>{});
  }
}

/// Describes a T in a checkpoint, which is refused if the description differs from the program's.
template <class T>
std::string stored_form() {
  return has_serialize<T> ? type_name<T>() : concat(type_name<T>(), " (", sizeof(T), " bytes)");
}

}  // namespace lookback::detail
