#pragma once

#include <concepts>
#include <type_traits>
#include <utility>

namespace lookback::detail {

template <class Signature>
class function_ref;

/// Refers to a function object for the length of a call, as C++26's `std::function_ref` does. A function that
/// takes one is compiled once for all its callers, and each of those compiles far less than for a
/// `std::function`.
template <class Result, class... Arguments>
class function_ref<Result(Arguments...)> {
 public:
  template <std::invocable<Arguments...> Function>
    requires(!std::same_as<std::remove_cvref_t<Function>, function_ref>)
  // NOLINTNEXTLINE(google-explicit-constructor,bugprone-forwarding-reference-overload)
  function_ref(Function&& function)
      : function_{const_cast<void*>(static_cast<const void*>(&function))},
        call_{call<std::remove_reference_t<Function>>} {}

  Result operator()(Arguments... arguments) const {
    return call_(function_, std::forward<Arguments>(arguments)...);
  }

 private:
  template <class Function>
  static Result call(void* function, Arguments... arguments) {
    return static_cast<Result>((*static_cast<Function*>(function))(std::forward<Arguments>(arguments)...));
  }

  void* function_;
  Result (*call_)(void*, Arguments...);
};

}  // namespace lookback::detail
