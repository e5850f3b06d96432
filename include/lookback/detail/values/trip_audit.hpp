#pragma once

#include <cstdint>
#include <memory>

#include "lookback/detail/values/comparison.hpp"

namespace lookback::detail {

/// Writes a value, reads it back and compares the two. Throws if they differ, and else returns the copy.
template <class T>
[[gnu::cold]] std::unique_ptr<T> require_whole_trip(const T& value,
                                                    const constant_table* constants = nullptr) {
  bytes image;
  writer{image}.store(value);
  reader in{image};
  if (constants != nullptr) in.use_constants(*constants);
  std::unique_ptr<T> arrived{new T(blank<T>())};  // it may be too large for the stack
  in.load(*arrived);
  if (comparison<likeness::equivalent> meaning; !meaning.same(value, *arrived) || !in.done()) {
    fail("a value differs after a trip between ranks or through a checkpoint, in ", type_name<T>(),
         meaning.path(),
         ": a serialize omits a member, or reads it otherwise. Mend it, or remove it if the type is a plain "
         "struct");
  }
  if (comparison<likeness::identical> layout; !layout.same(value, *arrived) && layout.only_order()) {
    fail("the hash table ", type_name<T>(), layout.path(),
         " is iterated in another order after a trip through a serialize: remove the serialize, or use a "
         "std::map");
  }
  return arrived;
}

/// Writes the values of one type. Where that relies on a `serialize` of the model's, it first tries whether
/// they would arrive whole: the first ones, and then a sample.
template <class T>
class trip_audit {
 public:
  /// For another rank.
  void write(writer& out, const T& value, const constant_table* constants = nullptr) {
    if constexpr (travels_by_serialize<T>) sample(value, constants);
    out.write(value);
  }

  /// For a checkpoint.
  void store(writer& out, const T& value, const constant_table* constants = nullptr) {
    if constexpr (contains<T, archived_part>::value) sample(value, constants);
    out.store(value);
  }

 private:
  /// A trial builds two archives, so it must be rare. The period is a prime, so that the sample does not fall
  /// in step with a model that cycles through its values.
  static constexpr std::uint64_t period = 509;

  void sample(const T& value, const constant_table* constants) {
    if (++written_ < period || written_ % period == 0) require_whole_trip(value, constants);
  }

  std::uint64_t written_ = 0;
};

}  // namespace lookback::detail
