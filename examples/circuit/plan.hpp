#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <lookback/model/hash.hpp>
#include <map>
#include <span>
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

/// What a cell needs of the plan at every change.
struct wiring {
  std::uint64_t truth_table;
  std::uint32_t first_fanout;
  std::uint32_t fanouts;
  std::uint32_t order;  ///< the tick within a step at which a gate changes, or 0 if it goes by its delay
  std::int16_t delay;
  bool is_port;
  bool is_wide;
};

/// Everything that the cells read and never change. Each vector takes one period of three phases, each long
/// enough for the logic to settle: the inputs change, the clocks rise, the clocks fall. If latches wait,
/// a phase is divided into steps: in each the gates settle, and at its end the latches change.
///
/// With no delays, gates are *levelized* unless a loop or a latch could tell: each changes at most once in a
/// step, after all that feed it. Glitches would be most of the work otherwise.
class plan {
 public:
  plan(netlist given, experiment wanted) : design{std::move(given)}, setup_{std::move(wanted)} {
    for (const cell& each : design.cells) {
      first_fanouts_.push_back(static_cast<std::uint32_t>(fanouts_.size()));
      fanouts_.insert(fanouts_.end(), each.fanout.begin(), each.fanout.end());
    }
    const bool sees_glitches =
        !design.latches_wait && std::ranges::contains(design.cells, cell_kind::latch, &cell::kind);
    if (setup_.delays == delay_model::zero && !design.as_version_0_1 && !sees_glitches) levelize();
    std::vector<ticks> arrival(design.cells.size());
    std::vector<bool> after_loop =
        peel(&cell::inputs, &cell::fanout, cell_kind::clock, [&](std::uint32_t number) {
          for (const std::uint32_t input : design.cells[number].inputs)
            arrival[number] = std::max(arrival[number], arrival[input]);
          phase_ = std::max(phase_, arrival[number] += delay(number));
        });
    on_loop_ = peel(&cell::fanout, &cell::inputs, cell_kind::clock, [](std::uint32_t) {});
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
  ticks start_of_step(ticks time) const { return time - time % step_; }
  ticks end_of_step(ticks time) const { return start_of_step(time) + step_; }
  ticks shown_time(ticks time) const { return levels_.empty() ? time : start_of_step(time); }
  std::span<const pin> fanout(const wiring& of) const {
    return {fanouts_.data() + of.first_fanout, of.fanouts};
  }
  bool on_loop(std::uint32_t number) const { return on_loop_[number]; }

  wiring wiring_of(std::uint32_t number) const {
    const cell& own = design.cells[number];
    return {own.truth_table(),
            first_fanouts_[number],
            static_cast<std::uint32_t>(own.fanout.size()),
            levels_.empty() ? 0 : levels_[number],
            static_cast<std::int16_t>(delay(number)),
            own.is_port,
            own.is_wide()};
  }

  ticks delay(std::uint32_t number) const {
    if (design.latches_wait && design.cells[number].kind == cell_kind::latch) return 1;  // at least
    if (setup_.delays == delay_model::random)
      return 1 + static_cast<ticks>(lookback::mix(setup_.seed, number) % 8);
    return setup_.delays == delay_model::unit || !levels_.empty() ? 1 : 0;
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

  /// Visits cells once all their predecessors are gone, and returns those that loops hold back. Kinds after
  /// `last_waiting` wait for none.
  std::vector<bool> peel(auto predecessors, auto successors, cell_kind last_waiting, auto&& visit) const {
    std::vector<std::size_t> waiting;
    std::vector<std::uint32_t> ready;
    for (const cell& each : design.cells) {
      waiting.push_back(each.kind <= last_waiting ? (each.*predecessors).size() : 0);
      if (waiting.back() == 0) ready.push_back(static_cast<std::uint32_t>(waiting.size() - 1));
    }
    for (std::size_t next = 0; next < ready.size(); ++next) {
      visit(ready[next]);
      for (const auto& successor : design.cells[ready[next]].*successors) {
        std::size_t& left = waiting[cell_of(successor)];
        if (left > 0 && --left == 0) ready.push_back(cell_of(successor));
      }
    }
    return {waiting.begin(), waiting.end()};
  }

  void levelize() {
    levels_.resize(design.cells.size());
    const auto held_back = peel(&cell::inputs, &cell::fanout, cell_kind::gate, [&](std::uint32_t number) {
      if (design.cells[number].kind != cell_kind::gate) return;
      for (const std::uint32_t input : design.cells[number].inputs)
        levels_[number] = std::max(levels_[number], levels_[input]);
      ++levels_[number];
    });
    if (std::ranges::contains(held_back, true)) levels_.clear();
  }

  experiment setup_;
  std::vector<pin> fanouts_;  // of all cells, in one array
  std::vector<std::uint32_t> first_fanouts_;
  std::vector<std::uint32_t>
      levels_;  // the most gates on a path to each cell; empty unless they are levelized
  ticks phase_ = 0;
  ticks step_ = 0;
  std::vector<bool> on_loop_;
};

}  // namespace circuit
