#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <lookback/model/hash.hpp>
#include <map>
#include <stdexcept>
#include <vector>

#include "netlist.hpp"

namespace circuit {

using ticks = std::int64_t;

enum class delay_model { unit, zero, random };

/// What to do with a netlist.
struct experiment {
  delay_model delays = delay_model::unit;
  std::uint32_t vectors = 0;  ///< of random inputs; with none, one vector of zeros
  std::map<std::uint32_t, bool> fixed_inputs{};
  std::uint64_t seed = 1;
};

/// Everything that the cells read and never change. Each vector takes one period of three phases, each long
/// enough for the logic to settle: the inputs change, the clocks rise, the clocks fall. If latches wait,
/// a phase is divided into steps: in each the gates settle, and at its end the latches change.
class plan {
 public:
  plan(netlist given, experiment wanted) : design{std::move(given)}, setup_{std::move(wanted)} {
    std::vector<ticks> arrival(design.cells.size());
    std::vector<bool> after_loop = peel(&cell::inputs, &cell::fanout, [&](std::uint32_t number) {
      for (const std::uint32_t input : design.cells[number].inputs)
        arrival[number] = std::max(arrival[number], arrival[input]);
      phase_ = std::max(phase_, arrival[number] += delay(number));
    });
    on_loop_ = peel(&cell::fanout, &cell::inputs, [](std::uint32_t) {});
    for (std::uint32_t number = 0; number < design.cells.size(); ++number) {
      if (after_loop[number]) phase_ += delay(number);
      on_loop_[number] = on_loop_[number] && after_loop[number];
    }
    step_ = ++phase_;
    // One latch may trigger the next, and each may be reset again, as in a ripple counter.
    if (design.latches_wait)
      phase_ *= 2 + 2 * std::ranges::count(design.cells, cell_kind::latch, &cell::kind);
    if (setup_.vectors >= std::numeric_limits<ticks>::max() / period())
      throw std::runtime_error{"the run is too long for 64-bit time: use fewer --vectors"};
  }

  netlist design;

  ticks phase() const { return phase_; }
  ticks period() const { return 3 * phase_; }
  ticks end() const { return period() * std::max<ticks>(setup_.vectors, 1); }
  ticks end_of_step(ticks time) const { return time - time % step_ + step_; }
  bool on_loop(std::uint32_t number) const { return on_loop_[number]; }

  ticks delay(std::uint32_t number) const {
    if (design.latches_wait && design.cells[number].kind == cell_kind::latch) return 1;  // at least
    if (setup_.delays == delay_model::random)
      return 1 + static_cast<ticks>(lookback::mix(setup_.seed, number) % 8);
    return setup_.delays == delay_model::unit ? 1 : 0;
  }

  /// The level of an input or a clock.
  bool stimulus(std::uint32_t number, ticks time) const {
    if (design.cells[number].kind == cell_kind::clock) return time / phase_ % 3 == 1;
    if (const auto fixed = setup_.fixed_inputs.find(number); fixed != setup_.fixed_inputs.end())
      return fixed->second;
    return setup_.vectors > 0 &&
           lookback::mix(lookback::mix(~setup_.seed, number), static_cast<std::uint64_t>(time / period())) %
                   2 ==
               1;
  }

 private:
  static std::uint32_t cell_of(std::uint32_t number) { return number; }
  static std::uint32_t cell_of(const pin& at) { return at.cell; }

  /// Visits cells once all their predecessors are gone, and returns those that loops hold back.
  std::vector<bool> peel(auto predecessors, auto successors, auto&& visit) const {
    std::vector<std::size_t> waiting;
    std::vector<std::uint32_t> ready;
    for (const cell& each : design.cells) {
      if ((each.*predecessors).empty()) ready.push_back(static_cast<std::uint32_t>(waiting.size()));
      waiting.push_back((each.*predecessors).size());
    }
    for (std::size_t next = 0; next < ready.size(); ++next) {
      visit(ready[next]);
      for (const auto& successor : design.cells[ready[next]].*successors) {
        if (--waiting[cell_of(successor)] == 0) ready.push_back(cell_of(successor));
      }
    }
    return {waiting.begin(), waiting.end()};
  }

  experiment setup_;
  ticks phase_ = 0;
  ticks step_ = 0;
  std::vector<bool> on_loop_;
};

}  // namespace circuit
