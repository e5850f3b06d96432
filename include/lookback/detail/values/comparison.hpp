#pragma once

#include <algorithm>
#include <concepts>
#include <cstring>
#include <memory>
#include <string>
#include <type_traits>
#include <variant>

#include "lookback/detail/support/fail.hpp"
#include "lookback/detail/values/serialization.hpp"
#include "lookback/detail/values/type_name.hpp"

namespace lookback::detail {

/// How two values are compared.
enum class likeness {
  /// They behave alike in every way: member by member, and hash tables in the order of iteration. This is
  /// what a trip
  /// between ranks, or running a handler again, must keep.
  identical,
  /// They mean the same: a type's own `operator==` decides, and the layout of a hash table or a heap does not
  /// count.
  /// This is what handling events in another order must keep.
  equivalent,
};

/// What to make of the bytes of a class that cannot be seen into and may hold a union. An empty
/// `std::optional` is one: its bytes are whatever was left there, so equal values can differ in them.
enum class doubtful_bytes {
  ignore,   ///< so that a sound model is never stopped
  compare,  ///< so that no fault is passed
};

/// The bytes of a T can be had without its padding.
template <class T>
concept has_memory_image = std::has_unique_object_representations_v<T> || std::is_empty_v<T>
#if __has_builtin(__builtin_clear_padding)
                           || raw_copyable<T>
#endif
    ;

/// A copy whose padding is zero. It may be too large for the stack.
template <has_memory_image T>
std::unique_ptr<T> without_padding(const T& value) {
  auto copy = std::make_unique<T>(value);
#if __has_builtin(__builtin_clear_padding)
  if constexpr (raw_copyable<T>) __builtin_clear_padding(copy.get());
#endif
  return copy;
}

template <has_memory_image T>
bool same_bytes(const T& left, const T& right) {
  if constexpr (std::is_empty_v<T>) {
    return true;
  } else if constexpr (std::has_unique_object_representations_v<T>) {
    return std::memcmp(&left, &right, sizeof(T)) == 0;
  } else {
    return std::ranges::equal(bytes_of_value(*without_padding(left)),
                              bytes_of_value(*without_padding(right)));
  }
}

/// Writes bytes that are equal for identical values, as far as the type allows.
template <class T>
void write_without_padding(writer& out, const T& value) {
  constexpr form is = form_of<T>;
  if constexpr (archived<T> || std::has_unique_object_representations_v<T>) {
    out.store(value);
  } else if constexpr (is == form::aggregate || is == form::tuple) {
    with_parts(value, [&](const auto&... each) { (write_without_padding(out, each), ...); });
  } else if constexpr (is == form::array || is == form::sequence || is == form::set || is == form::map) {
    out.write(std::distance(std::begin(value), std::end(value)));
    for (const auto& each : value) write_without_padding(out, each);
  } else if constexpr (is == form::optional || is == form::owner) {
    out.write(static_cast<bool>(value));
    if (value) write_without_padding(out, *value);
  } else if constexpr (is == form::variant) {
    out.write(value.index());
    std::visit([&](const auto& held) { write_without_padding(out, held); }, value);
  } else if constexpr (has_memory_image<T>) {
    out.write(*without_padding(value));
  } else {
    out.store(value);
  }
}

template <class T, class Base, class Other>
constexpr bool adds_to(bool (Base::* /*equals*/)(Other) const) {
  return !std::is_polymorphic_v<Base> && sizeof(T) > sizeof(Base);
}

/// A T has members that the `operator==` of its base knows nothing of.
template <class T>
concept inherits_equality = requires { requires adds_to<T>(&T::operator==); };

/// A container's `operator==` is declared for any elements, but compiles only if they have one.
template <class T>
constexpr bool equality_compiles() {
  if constexpr (!std::equality_comparable<T>) {
    return false;
  } else if constexpr (form_of<T> == form::aggregate || requires { typename T::element_type; }) {
    return true;
  } else {
    return []<class... Parts>(mp::mp_list<Parts...>) {
      return (equality_compiles<std::remove_cv_t<Parts>>() && ...);
    }(decltype(named_contents<T>()){});
  }
}

/// A type's `operator==` compares all its contents. That of a smart pointer does not.
template <class T>
concept own_equality =
    equality_compiles<T>() && !inherits_equality<T> && !requires { typename T::element_type; };

struct incomparable_part {
  template <class T>
  static constexpr finding at() {
    using bare = std::remove_cv_t<T>;
    if constexpr (form_of<T> == form::opaque)
      return own_equality<bare> || has_memory_image<bare> ? finding::clear : finding::found;
    else if constexpr (form_of<T> == form::aggregate)
      return own_equality<bare> && !lists_members<bare> ? finding::clear : finding::look_inside;
    else
      return finding::look_inside;
  }
};

/// Any difference between two values of T can be seen.
template <class T>
concept comparable = !contains<T, incomparable_part>::value;

/// The way to the first difference between two values. It is put together from its end, on the way out of the
/// values.
class difference_path {
 public:
  /// Such as ".jobs[2].size". It may be empty.
  const std::string& path() const { return path_; }

 protected:
  // Each returns false, which is the comparison's answer.
  [[gnu::cold, gnu::noinline]] bool differs_in_member(std::string_view name) {
    path_ = concat(".", name, path_);
    return false;
  }
  [[gnu::cold, gnu::noinline]] bool differs_in_element(std::size_t index) {
    path_ = concat("[", index, "]", path_);
    return false;
  }
  bool differs_as_a_whole() {
    path_.clear();
    return false;
  }

 private:
  std::string path_;
};

/// Finds the first part in which two values differ. A part that is not `comparable` counts as the same unless
/// its `serialize` shows otherwise.
template <likeness Wanted>
class comparison : public difference_path {
 public:
  explicit comparison(doubtful_bytes doubt = doubtful_bytes::ignore) : doubt_{doubt} {}

  template <class T>
  bool same(const T& left, const T& right) {
    constexpr form is = form_of<T>;
    if constexpr (std::is_floating_point_v<T>) {
      return left == right || (left != left && right != right);
    } else if constexpr (is == form::scalar || is == form::constant || std::is_pointer_v<T>) {
      return left == right;
    } else if constexpr (is == form::address || is == form::opaque) {
      return same_opaque(left, right);
    } else if constexpr (is == form::array || is == form::sequence || is == form::set || is == form::map) {
      return same_elements(left, right);
    } else if constexpr (is == form::adaptor) {
      return same_adapted(left, right);
    } else if constexpr (is == form::optional || is == form::owner) {
      if constexpr (is == form::owner) {
        if (left == right) return true;
      }
      return static_cast<bool>(left) == static_cast<bool>(right) && (!left || same(*left, *right));
    } else if constexpr (is == form::variant) {
      return left.index() == right.index() &&
             mp::mp_with_index<std::variant_size_v<T>>(
                 left.index(), [&](auto at) { return same(std::get<at>(left), std::get<at>(right)); });
    } else if constexpr (is == form::aggregate && own_equality<T>) {
      if constexpr (lists_members<T> ||
                    mp::mp_any_of_q<parts_of<T>, forms::contained<incomparable_part>>::value) {
        return same_opaque(left, right);
      } else {
        return same_parts(left, right) || (Wanted == likeness::equivalent && left == right);
      }
    } else {
      return same_parts(left, right);
    }
  }

  /// After `same` has returned false: whether a hash table has the same entries in another order.
  bool only_order() const { return only_order_; }

 private:
  template <class T>
  bool same_opaque(const T& left, const T& right) {
    if constexpr (has_memory_image<T> && !own_equality<T>) {
      if (plain_data<T> || std::has_unique_object_representations_v<T> || doubt_ == doubtful_bytes::compare)
        return same_bytes(left, right);
    }
    if constexpr (own_equality<T>) {
      return left == right || !(left == left);  // it may hold a NaN
    } else if constexpr (archived<T>) {
      bytes one, other;
      writer{one}.store(left);
      writer{other}.store(right);
      return one == other;
    } else {
      return true;
    }
  }

  template <class T>
  bool same_parts(const T& left, const T& right) {
    return with_parts(left, [&](const auto&... ones) {
      return with_parts(right, [&](const auto&... others) {
        std::size_t index = 0;
        if (((same(ones, others) && ++index > 0) && ...)) return true;
        if constexpr (form_of<T> == form::aggregate && !lists_members<T>) {
          return differs_in_member(member_names<T>[index]);
        } else {
          return differs_in_element(index);
        }
      });
    });
  }

  template <class T>
  bool same_elements(const T& left, const T& right) {
    if constexpr (requires {
                    requires std::is_integral_v<std::remove_cvref_t<decltype(*std::data(left))>>;
                  }) {
      if (std::equal(std::begin(left), std::end(left), std::begin(right), std::end(right))) return true;
    }
    if constexpr (hashed_container<T>) {
      if (!same_entries(left, right)) return false;
      if (Wanted == likeness::equivalent) return true;
      only_order_ = !same_in_order(left, right);
      return !only_order_;
    }
    return same_in_order(left, right);
  }

  template <class T>
  bool same_in_order(const T& left, const T& right) {
    using element = std::remove_cvref_t<decltype(*std::begin(left))>;
    auto other = std::begin(right);
    std::size_t index = 0;
    for (auto one = std::begin(left); one != std::end(left); ++one, ++other, ++index) {
      if (other == std::end(right)) return false;
      if (!same<std::conditional_t<
              std::same_as<mp::mp_front<parts_of<T>>, bool> && form_of<T> == form::sequence, bool, element>>(
              *one, *other))
        return hashed_container<T> ? differs_as_a_whole() : differs_in_element(index);
    }
    return other == std::end(right);
  }

  template <class T>
  bool same_entries(const T& left, const T& right) {
    return left.size() == right.size() && std::all_of(left.begin(), left.end(), [&](const auto& one) {
             const auto [first, last] = [&] {
               if constexpr (form_of<T> == form::map)
                 return right.equal_range(one.first);
               else
                 return right.equal_range(one);
             }();
             return std::any_of(first, last,
                                [&](const auto& other) { return comparison{doubt_}.same(one, other); });
           });
  }

  /// The layout of a heap depends on the order in which it was filled, but what it gives out does not.
  template <class T>
  bool same_adapted(const T& left, const T& right) {
    if constexpr (Wanted == likeness::equivalent && deeply_copyable<T> &&
                  requires { typename T::value_compare; }) {
      T one = left, other = right;
      for (; !one.empty() && !other.empty() && same(one.top(), other.top()); other.pop()) one.pop();
      return one.empty() && other.empty();
    } else {
      return same(adapted(left), adapted(right));
    }
  }

  doubtful_bytes doubt_;
  bool only_order_ = false;
};

template <class T>
bool equivalent(const T& left, const T& right) {
  return comparison<likeness::equivalent>{}.same(left, right);
}

/// The way to the first part of a T that `Search` finds, and that part's type: ".table (std::any)".
template <class T, class Search, class... Outer>
std::string locate() {
  std::string found;
  if constexpr (Search::template at<T>() != finding::found) {
    using parts = parts_of<T>;
    mp::mp_for_each<mp::mp_iota<mp::mp_size<parts>>>([&](auto index) {
      using part = mp::mp_at<parts, decltype(index)>;
      if constexpr (contains<part, Search, std::remove_cv_t<T>, Outer...>::value) {
        if (!found.empty()) return;
        if constexpr (form_of<T> == form::aggregate && !lists_members<T>)
          found = concat(".", member_names<std::remove_cv_t<T>>[index]);
        found += locate<part, Search, std::remove_cv_t<T>, Outer...>();
      }
    });
  }
  return found.empty() ? concat(" (", type_name<T>(), ")") : found;
}

}  // namespace lookback::detail
