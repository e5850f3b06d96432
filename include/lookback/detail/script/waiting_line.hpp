#pragma once

#include "lookback/detail/script/scheduler.hpp"
#include "lookback/model/key.hpp"

namespace lookback::detail {

class waiting_line;

/// A wait in a `waiting_line`.
class request : public wait {
 public:
  /// Has its effect if that is possible now, and returns whether it was.
  virtual bool attempt() = 0;

  void begin(waiter& own);
  void cancel(waiter& own) final;

 protected:
  request(waiting_line& line, priority order) : line_{&line}, order_{order} {}
  request(const request&) = default;
  ~request() = default;

 private:
  waiting_line* line_;
  priority order_;
};

/// The scripts that wait for one thing, by priority and then by arrival. None passes another.
class waiting_line final : due_service {
 public:
  /// `thing` names the owner in errors.
  explicit waiting_line(const char* thing) : thing_{thing} {}

  /// Requests and guards point to the owner, so it cannot be copied or moved once it is in use.
  waiting_line(const waiting_line& unused) : due_service{}, thing_{unused.thing_} { unused.require_unused(); }
  waiting_line& operator=(const waiting_line& unused) {
    unused.require_unused();
    require_unused();
    return *this;
  }

  /// Those that are left wait for ever, or for their timeouts.
  ~waiting_line() {
    for (waiter* left = nullptr; (left = waiting_.first()) != nullptr; left->what = &abandoned)
      left->unlink();
  }

  std::size_t size() const { return size_; }

  /// Throws unless the active process is the one that this belongs to.
  void claim() { script_scheduler::for_owner(owner_, thing_); }

  void join(waiter& own, priority order) {
    if (size_ == 0 && static_cast<request&>(*own.what).attempt())
      return script_scheduler::current->grant(own);
    waiting_.push(order, own);
    if (size_++ > 0) serve();
  }

  void leave(waiter& own) {
    own.unlink();
    --size_;
    serve_soon();
  }

  /// Says that the first request may have become possible. It does nothing outside a run.
  void serve_soon() {
    script_scheduler* const scheduler = script_scheduler::current;
    if (size_ > 0 && !is_linked() && scheduler != nullptr && scheduler->is_active(owner_))
      scheduler->make_due(*this);
  }

  void serve() override {
    while (serve_first()) {
    }
  }

  bool serve_first() {
    if (size_ == 0) return false;
    waiter& first = *waiting_.first();
    if (!static_cast<request&>(*first.what).attempt()) return false;
    first.unlink();
    --size_;
    script_scheduler::current->grant(first);
    return true;
  }

 private:
  struct abandoned_wait final : wait {
    std::string describe() const override { return "something that has been destroyed"; }
  };

  static inline abandoned_wait abandoned;

  void require_unused() const {
    if (owner_ != nullptr) fail(thing_, " cannot be copied or moved once it is in use: pass it by reference");
  }

  const char* thing_;
  const void* owner_ = nullptr;
  priority_list<priority, waiter> waiting_;
  std::size_t size_ = 0;
};

inline void request::begin(waiter& own) { line_->join(own, order_); }
inline void request::cancel(waiter& own) { line_->leave(own); }

}  // namespace lookback::detail
