#pragma once

#include <cxxabi.h>

#include <array>
#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <cstring>
#include <functional>
#include <memory>
#include <utility>

// AddressSanitizer defines these, and must be told when the stack changes.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void**, const void*, std::size_t);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void*, const void**, std::size_t*);
[[gnu::weak]] void __asan_unpoison_memory_region(const volatile void*, std::size_t);
}

// Part of the Itanium C++ ABI, which libc++abi defines but does not declare.
namespace __cxxabiv1 {
struct __cxa_eh_globals;
extern "C" __cxa_eh_globals* __cxa_get_globals() noexcept;
}  // namespace __cxxabiv1
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace lookback::detail {

/// A function with a stack of its own, which can suspend itself anywhere, even in a catch block.
class fiber {
 public:
  /// `body` must not throw, and must have returned before the fiber is destroyed.
  explicit fiber(std::function<void()> body) : body_{std::move(body)} {}
  fiber(const fiber&) = delete;
  fiber& operator=(const fiber&) = delete;

  bool finished() const { return started_ && !inside_; }

  /// Runs the body until it suspends or returns.
  void resume() {
    if (!std::exchange(started_, true)) create();
    swap_exceptions();
    void* saved = nullptr;
    leave(&saved, own_stack_);
    inside_ = std::move(inside_).resume();
    arrive(saved, nullptr);
    swap_exceptions();
    if (sanitized() && finished()) release_sanitizer_memory();
  }

  /// Called by the body: returns to whoever resumed it.
  void suspend() {
    void* saved = nullptr;
    leave(&saved, outer_stack_);
    outside_ = std::move(outside_).resume();
    arrive(saved, &outer_stack_);
  }

 private:
  /// Room for several copies of the largest value that may travel. Pages that are not touched cost nothing.
  static constexpr std::size_t stack_bytes = std::size_t{1} << 21;

  struct stack {
    const void* bottom = nullptr;
    std::size_t size = 0;
  };

  static bool sanitized() { return &__sanitizer_start_switch_fiber != nullptr; }

  // These two tell AddressSanitizer, if it is there, of a switch between stacks.
  static void leave(void** saved, const stack& to) {
    if (sanitized()) __sanitizer_start_switch_fiber(saved, to.bottom, to.size);
  }

  static void arrive(void* saved, stack* from) {
    stack unused;
    if (from == nullptr) from = &unused;
    if (sanitized()) __sanitizer_finish_switch_fiber(saved, &from->bottom, &from->size);
  }

  /// The sanitizer keeps frames of its own for each fiber, and frees them at a switch that saves nothing. At
  /// the real last switch Boost still needs them, so this pretends to make another.
  [[gnu::no_sanitize_address]] void release_sanitizer_memory() {
    void* saved = nullptr;
    __sanitizer_start_switch_fiber(&saved, outer_stack_.bottom, outer_stack_.size);
    __sanitizer_finish_switch_fiber(last_saved_, nullptr, nullptr);
    __sanitizer_start_switch_fiber(nullptr, outer_stack_.bottom, outer_stack_.size);
    __sanitizer_finish_switch_fiber(saved, nullptr, nullptr);
    // The stack is unmapped now, and its addresses may be mapped again for anything.
    __asan_unpoison_memory_region(own_stack_.bottom, own_stack_.size);
  }

  void create() {
    boost::context::protected_fixedsize_stack allocator{stack_bytes};
    const auto memory = allocator.allocate();
    own_stack_ = {static_cast<char*>(memory.sp) - memory.size, memory.size};
    inside_ = {std::allocator_arg, boost::context::preallocated{memory.sp, memory.size, memory}, allocator,
               [this](boost::context::fiber&& outside) {
                 arrive(nullptr, &outer_stack_);
                 outside_ = std::move(outside);
                 body_();
                 leave(&last_saved_, outer_stack_);
                 return std::move(outside_);
               }};
  }

  // The C++ ABI keeps the exceptions in progress per thread, in two words. Each fiber needs its own.
  void swap_exceptions() {
    const auto own = exceptions_;
    std::memcpy(exceptions_.data(), abi::__cxa_get_globals(), sizeof own);
    std::memcpy(abi::__cxa_get_globals(), own.data(), sizeof own);
  }

  std::function<void()> body_;
  bool started_ = false;
  boost::context::fiber inside_;
  boost::context::fiber outside_;
  void* last_saved_ = nullptr;  // by the sanitizer, when the body has returned
  stack own_stack_;
  stack outer_stack_;
  std::array<void*, 2> exceptions_{};
};

}  // namespace lookback::detail
