#pragma once

#include <array>
#include <bit>
#include <cstring>
#include <span>
#include <type_traits>
#include <vector>

namespace lookback::detail {

using bytes = std::vector<char>;
using byte_view = std::span<const char>;

/// A T can be copied as memory.
template <class T>
concept raw_copyable = std::is_trivially_copyable_v<T>;

/// The memory of trivially copyable values.
template <raw_copyable T>
byte_view bytes_of(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

template <raw_copyable T>
byte_view bytes_of_value(const T& value) {
  return {&reinterpret_cast<const char&>(value), sizeof value};
}

template <raw_copyable T>
T from_bytes(const void* source) {
  std::array<char, sizeof(T)> copy;
  std::memcpy(&copy, source, sizeof(T));
  return std::bit_cast<T>(copy);
}

/// Not inlined, since that draws false overflow warnings from g++ 12 in users' builds.
[[gnu::noinline]] inline void append_bytes(bytes& buffer, byte_view part) {
  buffer.insert(buffer.end(), part.data(), part.data() + part.size());
}

}  // namespace lookback::detail
