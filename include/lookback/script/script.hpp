#pragma once

#include <coroutine>
#include <optional>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include "lookback/detail/script/scheduler.hpp"
#include "lookback/model/script_types.hpp"

namespace lookback {

/// What a wait throws when its script is interrupted or pre-empted.
class interruption : public std::runtime_error {
 public:
  explicit interruption(const std::string& cause)
      : std::runtime_error{"a script is interrupted (" + cause +
                           ") and does not catch lookback::interruption"},
        cause_{cause} {}

  const std::string& cause() const { return cause_; }

 private:
  std::string cause_;
};

namespace detail {

/// `Wait` is a reference to a temporary, or else a copy.
template <waitable Wait>
struct wait_awaiter {
  Wait what;
  bool suspended = false;

  [[gnu::always_inline]] bool await_ready() {
    if constexpr (requires { what.end_at_once(); }) return what.end_at_once();
    return false;
  }

  void await_suspend(std::coroutine_handle<> /*own*/) {
    suspended = true;
    script_scheduler::current->suspend(what);
  }

  [[gnu::always_inline]] auto await_resume() {
    if (suspended && script_scheduler::current->interrupted()) [[unlikely]] {
      return after_interrupt();
    }
    return what.result();
  }

  [[gnu::noinline]] auto after_interrupt() -> decltype(what.result()) {
    const std::string cause = script_scheduler::current->take_interrupt();
    if constexpr (requires { what.interrupted(); }) {
      return what.interrupted();
    } else {
      throw interruption{cause};
    }
  }
};

template <class Result>
struct script_result {
  std::optional<Result> value;

  void return_value(Result returned) { value.emplace(std::move(returned)); }
  Result take() { return std::move(*value); }
};

template <>
struct script_result<void> {
  static void return_void() {}
  static void take() {}
};

}  // namespace detail

/// A coroutine that describes a process's behaviour, and may `co_return` a result. It does nothing until it
/// is awaited by another script, or started by `ctx.spawn`.
template <class Result>
class [[nodiscard]] script_of {
 public:
  class promise_type;

  script_of(script_of&& other) noexcept : promise_{std::exchange(other.promise_, nullptr)} {}
  script_of& operator=(script_of other) noexcept {
    std::swap(promise_, other.promise_);
    return *this;
  }
  ~script_of() {
    if (promise_ != nullptr) promise_->frame.destroy();
  }

  /// For the library: hands the frame over to a task.
  friend promise_type& start_script(script_of&& unstarted) {
    if (unstarted.promise_ == nullptr) detail::fail("a script is started twice");
    return *std::exchange(unstarted.promise_, nullptr);
  }

 private:
  explicit script_of(promise_type& promise) : promise_{&promise} {}

  promise_type* promise_;
};

template <class Result>
class script_of<Result>::promise_type : public detail::call_link, public detail::script_result<Result> {
  using scheduler = detail::script_scheduler;

  struct returning : std::suspend_always {
    static void await_suspend(std::coroutine_handle<promise_type> own) noexcept {
      scheduler::current->return_from(own.promise());
    }
  };

  template <class Promise>
  struct calling : std::suspend_always {
    Promise* callee;

    void await_suspend(std::coroutine_handle<> /*own*/) const { scheduler::current->call(*callee); }

    auto await_resume() const {
      const auto finished = callee->get_return_object();  // frees the frame
      scheduler::current->rethrow_if_any();
      return callee->take();
    }
  };

 public:
  script_of get_return_object() {
    frame = std::coroutine_handle<promise_type>::from_promise(*this);
    return script_of{*this};
  }

  static std::suspend_always initial_suspend() { return {}; }
  static returning final_suspend() noexcept { return {}; }
  static void unhandled_exception() { scheduler::current->keep_exception(); }

  template <detail::waitable Wait>
  static auto await_transform(Wait&& what) {
    using held = std::conditional_t<std::is_reference_v<Wait>, std::remove_cvref_t<Wait>, Wait&>;
    return detail::wait_awaiter<held>{what};
  }

  template <class Other>
  static auto await_transform(script_of<Other>&& callee) {
    return calling<typename script_of<Other>::promise_type>{{}, &start_script(std::move(callee))};
  }
};

}  // namespace lookback
