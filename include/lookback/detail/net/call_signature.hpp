#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <typeinfo>

#include "lookback/detail/values/serialization.hpp"
#include "lookback/model/hash.hpp"

// How ranks describe and compare the collective calls that they are in.
namespace lookback::detail {

/// A collective call. The variant tells apart calls of one name whose results could not be combined.
struct collective_call {
  // NOLINTNEXTLINE(google-explicit-constructor): a name is enough
  collective_call(const char* called, std::uint64_t how = 0) : name{called}, variant{how} {}

  const char* name;
  std::uint64_t variant;
};

/// A hash of a type that is the same in every process. `hash_code` is not: under libc++ it is an address.
[[gnu::noinline]] inline std::uint64_t hash_of_name(const std::type_info& type) {
  std::uint64_t hash = 0;
  for (const char letter : std::string_view{type.name()})
    hash = mix(hash, static_cast<unsigned char>(letter));
  return hash;
}

/// The variant of a reduction: the types of its arguments, and which data member any of them points to.
template <class... Arguments>
std::uint64_t variant_of(const Arguments&... arguments) {
  static const std::uint64_t of_types = hash_of_name(typeid(void(const Arguments*...)));
  std::uint64_t hash = of_types;
  const auto add = [&]<class Argument>(const Argument& argument) {
    if constexpr (std::is_member_object_pointer_v<Argument>)
      hash = mix(hash, from_bytes<std::uint64_t>(&argument));
  };
  (add(arguments), ...);
  return hash;
}

/// The call that one rank is in, in a form that can travel.
struct call_signature {
  std::array<char, 20> name;  ///< has room for the longest name and its terminating zero
  int rank;
  std::uint64_t variant;

  bool same_call(const call_signature& as) const { return name == as.name && variant == as.variant; }
};

/// Whether a rank is in its destructor, and why.
enum class departure { none, orderly, by_exception };

/// The calls that a range of ranks are in. Adding the summaries of adjacent ranges gives that of both.
struct call_summary {
  call_signature first;  ///< of the lowest rank
  call_signature other;  ///< of the lowest rank that is in another call, or else the same as `first`
  departure leaving;     ///< the gravest of any rank

  bool agreed() const { return first.same_call(other); }

  [[gnu::noinline]] friend call_summary operator+(call_summary low, const call_summary& high) {
    if (low.agreed()) low.other = high.first.same_call(low.first) ? high.other : high.first;
    low.leaving = std::max(low.leaving, high.leaving);
    return low;
  }
};

}  // namespace lookback::detail
