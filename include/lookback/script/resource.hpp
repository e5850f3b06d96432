#pragma once

#include <concepts>
#include <string>
#include <utility>

#include "lookback/detail/script/waiting_line.hpp"
#include "lookback/script/script_handle.hpp"

namespace lookback {

/// A number of like units, such as repairers or the lanes of a car wash, which the scripts of one process
/// hold for a while. They are granted by priority, lowest first, and then in the order of asking.
class resource {
 public:
  /// Holds one unit until it is released, destroyed or pre-empted.
  class [[nodiscard]] guard : public detail::list_node {
   public:
    guard() = default;
    guard(guard&& other) noexcept { swap(other); }
    guard& operator=(guard other) noexcept {
      swap(other);
      return *this;
    }
    ~guard() {
      if (is_linked()) of_->take_back(*this);
    }

    bool holds() const { return is_linked(); }
    bool preempted() const { return preempted_; }

    /// Gives the unit back, unless it has been pre-empted. Throws if that has been done before.
    void release() {
      if (!holds() && !preempted_) detail::fail("a resource is released that is not held");
      *this = {};
    }

    /// Makes the calling script the holder, whom a pre-emption interrupts: for a guard that was handed on.
    void adopt() {
      if (holds()) holder_ = of_->caller();
    }

   private:
    friend class resource;

    void swap(guard& other) noexcept {
      swap_nodes(other);
      std::swap(of_, other.of_);
      std::swap(holder_, other.holder_);
      std::swap(order_, other.order_);
      std::swap(preempted_, other.preempted_);
    }

    resource* of_ = nullptr;
    script_handle holder_;
    priority order_{};
    bool preempted_ = false;
  };

  resource() = default;
  explicit resource(std::integral auto capacity) : capacity_{static_cast<std::size_t>(capacity)} {
    if (capacity <= 0) detail::fail("a resource needs a positive capacity, not ", capacity);
  }
  resource(const resource& unused) : line_{unused.line_}, capacity_{unused.capacity_} {}
  resource& operator=(const resource& unused) {
    line_ = unused.line_;
    capacity_ = unused.capacity_;
    return *this;
  }

  /// Waits for a unit, and gives its guard.
  [[nodiscard]] auto acquire(priority order = {}) { return unit_request{*this, order, false}; }

  /// As `acquire`. But once it is first in line, it takes the unit of the least important holder whose
  /// priority is worse, and interrupts that script. Of several, that is the latest; if it is the caller, the
  /// caller waits.
  [[nodiscard]] auto preempt(priority order = {}) { return unit_request{*this, order, true}; }

  std::size_t capacity() const { return capacity_; }
  std::size_t in_use() const { return in_use_; }
  std::size_t waiting() const { return line_.size(); }

 private:
  class unit_request final : public detail::request {
   public:
    unit_request(resource& of, priority order, bool preempts)
        : request{of.line_, order}, preempts_{preempts} {
      made_.of_ = &of;
      made_.holder_ = of.caller();
      made_.order_ = order;
    }

    bool attempt() override { return made_.of_->give(made_, preempts_); }
    guard result() { return std::move(made_); }

    std::string describe() const override { return "a resource with no unit free"; }

   private:
    guard made_;
    bool preempts_;
  };

  script_handle caller() {
    line_.claim();
    return script_handle{detail::script_scheduler::current->running_record()};
  }

  bool give(guard& to, bool preempts) {
    if (in_use_ < capacity_) {
      ++in_use_;
    } else {
      guard* const victim = preempts ? holders_.last() : nullptr;
      if (victim == nullptr || victim->order_ <= to.order_ || victim->holder_ == to.holder_) return false;
      victim->unlink();
      victim->preempted_ = true;
      victim->holder_.interrupt("pre-empted");
    }
    holders_.push(to.order_, to);
    return true;
  }

  void take_back(guard& from) {
    from.unlink();
    --in_use_;
    line_.serve_soon();
  }

  detail::waiting_line line_{"a resource"};
  detail::priority_list<priority, guard> holders_;
  std::size_t capacity_ = 1;
  std::size_t in_use_ = 0;
};

}  // namespace lookback
