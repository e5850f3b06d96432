#pragma once

#include <limits>
#include <string>

#include "lookback/detail/script/waiting_line.hpp"
#include "lookback/model/time.hpp"

namespace lookback {

/// An amount of one stuff, such as fuel or stock, which the scripts of one process add to and take from.
/// Those that add are served in the order of asking, and so are those that take.
template <detail::arithmetic Amount = double>
class level {
 public:
  /// Empty, and without a bound.
  level() = default;
  explicit level(Amount capacity, Amount initial = {}) : capacity_{capacity}, amount_{initial} {
    if (!(capacity > 0)) detail::fail("a level needs a positive capacity, not ", capacity);
    require_fitting("start with", initial);
  }

  /// Waits until there is room for all of the amount, and adds it.
  [[nodiscard]] auto put(Amount more) {
    require_fitting("take in", more);
    putters_.claim();
    return change_request{*this, more, true};
  }

  /// Waits until all of the amount is there, and takes it.
  [[nodiscard]] auto get(Amount wanted) {
    require_fitting("give", wanted);
    getters_.claim();
    return change_request{*this, wanted, false};
  }

  /// Adds the amount if that needs no waiting, and returns whether it did. A handler can call this.
  bool try_put(Amount more) {
    auto adding = put(more);
    return putters_.size() == 0 && adding.attempt();
  }

  Amount amount() const { return amount_; }
  Amount capacity() const { return capacity_; }

 private:
  class change_request final : public detail::request {
   public:
    change_request(level& of, Amount by, bool adds)
        : request{adds ? of.putters_ : of.getters_, {}}, of_{&of}, by_{by}, adds_{adds} {}

    bool attempt() override {
      if (by_ > (adds_ ? of_->capacity_ - of_->amount_ : of_->amount_)) return false;
      adds_ ? of_->amount_ += by_ : of_->amount_ -= by_;
      (adds_ ? of_->getters_ : of_->putters_).serve_soon();
      return true;
    }

    static void result() {}

    std::string describe() const override {
      return detail::concat(adds_ ? "room for " : "", by_, adds_ ? " in" : " from", " a level that holds ",
                            of_->amount_);
    }

   private:
    level* of_;
    Amount by_;
    bool adds_;
  };

  void require_fitting(const char* verb, Amount given) const {
    if (!(given >= 0 && given <= capacity_))
      detail::fail("a level with capacity ", capacity_, " can never ", verb, " the amount ", given);
  }

  detail::waiting_line putters_{"a level"};
  detail::waiting_line getters_{"a level"};
  Amount capacity_ = std::numeric_limits<Amount>::max();
  Amount amount_{};
};

}  // namespace lookback
