#pragma once

#include <optional>
#include <string>

#include "lookback/detail/script/active_process.hpp"
#include "lookback/detail/values/type_name.hpp"

// The waits that need the process's clock or its mailbox.
namespace lookback::detail {

template <class Model>
class hold_wait : public wait {
 public:
  using time = typename Model::time;

  static constexpr bool takes = false;

  hold_wait(active_process<Model>& active, time end) : active_{&active}, end_{end} {}

  [[gnu::always_inline]] bool end_at_once() { return active_->hold_at_once(end_); }
  [[gnu::always_inline]] void begin(waiter& own) { active_->begin_hold(own, end_); }
  void cancel(waiter& own) final { active_->process()->holds.erase(own); }
  static void result() {}
  std::string describe() const final { return "the end of an endless hold"; }

 protected:
  time left() const { return end_ - std::min(end_, active_->now()); }

 private:
  active_process<Model>* active_;
  time end_;
};

/// A hold whose interruption is a result.
template <class Model>
class work_wait final : public hold_wait<Model> {
  using rest = std::optional<typename Model::time>;

 public:
  using hold_wait<Model>::hold_wait;

  static rest result() { return std::nullopt; }
  rest interrupted() const { return this->left(); }
};

template <class Model, class Value>
class receive_wait final : public message_wait<Model> {
 public:
  receive_wait(active_process<Model>& active, link_id wanted)
      : message_wait<Model>{wanted}, active_{&active} {}

  [[gnu::always_inline]] bool end_at_once() { return active_->receive_at_once(*this, this->link); }

  void begin(waiter& own) {
    active_->process()->messages.add_receiver(own, active_->sends_in_order(this->link));
  }
  void cancel(waiter& own) override { active_->process()->messages.remove_receiver(own); }
  [[gnu::always_inline]] Value result() { return active_->template open<Value>(*this); }

  std::string describe() const override {
    const link_id wanted = this->link;
    return concat("a ", type_name<Value>(), " from ",
                  wanted.named() ? concat("process ", wanted.sender()) : "anyone");
  }

 private:
  active_process<Model>* active_;
};

}  // namespace lookback::detail
