#pragma once

#include <functional>
#include <utility>

#include "lookback/detail/driver/run_view.hpp"

namespace lookback::detail {

/// Tests a condition at each multiple of an interval, and ends the run if it holds on any rank.
template <time_type Time>
class stop_condition final : public observer<Time> {
 public:
  stop_condition(run_view<Time> run, Time interval, std::function<bool()> test)
      : run_{run}, interval_{interval}, test_{std::move(test)} {}

  Time next_stop(Time now) const override { return next_multiple(now, interval_); }

  bool reached() override {
    bool met = false;
    run_.consult([&] { met = test_(); }, "stop_when");
    return on_any_rank(run_.network(), met);
  }

 private:
  run_view<Time> run_;
  Time interval_;
  std::function<bool()> test_;
};

}  // namespace lookback::detail
