#pragma once

#include <lookback/simulation.hpp>
#include <optional>
#include <stdexcept>
#include <vector>

#include "plan.hpp"

/// A gate-level logic simulator. Every cell is a process, and wires take no time.
namespace circuit {

/// An input pin changes its level.
struct toggle {
  std::uint32_t pin;
};

/// A cell without delay acts on all the toggles of one step at once.
struct settle {};

struct port_change {
  ticks time;
  std::uint32_t net;
  std::uint32_t level;
};

/// A cell's output, with inertial delay: a pulse shorter than the delay never appears.
struct output_stage {
  lookback::constant<plan> shared;
  std::uint32_t number;  ///< of the cell, its net and its process
  wiring own;            ///< a copy, which the engine fetches with the state
  bool level = false;
  bool wanted = false;
  bool settling = false;
  ticks due = 0;

  const cell& layout() const { return shared->design.cells[number]; }

  /// Returning to the present level cancels the wake-up.
  void aim(bool target, auto& ctx) {
    if (std::exchange(wanted, target) == target) return;
    due = own.order > 0 ? shared->start_of_step(ctx.now()) + own.order : ctx.now() + own.delay;
    if (own.delay == 0 && !std::exchange(settling, true)) ctx.send(ctx.self(), 0, settle{});
  }

  /// The same, for a cell that has a delay and chooses the time itself.
  void aim_at(bool target, ticks time) {
    wanted = target;
    due = time;
  }

  std::optional<lookback::wakeup<ticks>> next_change() const {
    if (wanted == level || own.delay == 0) return std::nullopt;
    return lookback::wakeup<ticks>{due};
  }

  void finish_settling(auto& ctx) {
    settling = false;
    if (wanted == level) return;
    // Each cell adds two steps, so without a loop no path takes this many.
    if (ctx.depth() > std::min<std::size_t>(8 * shared->design.cells.size(), 900'000) &&
        shared->on_loop(number)) {
      throw std::runtime_error{"the net " + layout().net +
                               " is in a zero-delay loop that oscillates: use --delay unit"};
    }
    drive(wanted, ctx);
  }

  void drive(bool target, auto& ctx) {
    if (level == target) return;
    level = wanted = target;
    for (const pin& to : shared->fanout(own)) ctx.send(lookback::process_id{to.cell}, 0, toggle{to.index});
    if (own.is_port) ctx.emit({shared->shown_time(ctx.now()), number, target});
  }
};

struct gate {
  static constexpr bool speculative = true;

  output_stage output;
  pin_values pins{};

  bool value() const {
    return output.own.is_wide ? output.layout().function(pins) : (output.own.truth_table >> pins[0] & 1) != 0;
  }

  void start(auto& ctx) { output.aim(value(), ctx); }

  void handle(const toggle& input, auto& ctx) {
    pins[input.pin / 64] ^= std::uint64_t{1} << input.pin % 64;
    output.aim(value(), ctx);
  }

  void handle(const settle& /*step*/, auto& ctx) { output.finish_settling(ctx); }
  std::optional<lookback::wakeup<ticks>> next_wakeup() const { return output.next_change(); }
  void wake(auto& ctx) { output.drive(output.wanted, ctx); }
};

/// A flip-flop or a transparent latch. It acts on each toggle as it comes, or, if the netlist's latches wait,
/// on the levels that its pins have at the end of the step.
struct latch {
  static constexpr bool speculative = true;

  output_stage output;
  bool data = false;
  bool control = false;
  bool reset = false;
  bool set = false;
  bool was_active = true;  ///< before this step; true at first, so that starting up is no edge

  void start(auto& ctx) {
    output.drive(output.layout().initial.value_or(false), ctx);
    if (waits()) {
      output.aim_at(next_level(), output.shared->end_of_step(ctx.now()));
    } else if (output.layout().on == trigger::low) {
      output.aim(data, ctx);
    }
  }

  void handle(const toggle& input, auto& ctx) {
    if (waits() && ctx.now() >= output.due) was_active = active();  // the first toggle of a step
    switch (input.pin) {
      case data_pin: data = !data; break;
      case control_pin: control = !control; break;
      case reset_pin: reset = !reset; break;
      default: set = !set;
    }
    if (waits()) {
      output.aim_at(next_level(), output.shared->end_of_step(ctx.now()));
    } else if (active() && (input.pin == control_pin || !output.layout().edge_triggered())) {
      output.aim(data, ctx);
    }
  }

  void handle(const settle& /*step*/, auto& ctx) { output.finish_settling(ctx); }
  std::optional<lookback::wakeup<ticks>> next_wakeup() const { return output.next_change(); }
  void wake(auto& ctx) { output.drive(output.wanted, ctx); }

  bool waits() const { return output.shared->design.latches_wait; }

  bool active() const {
    const trigger on = output.layout().on;
    return control == (on == trigger::rising_edge || on == trigger::high);
  }

  bool next_level() const {
    if (reset || set) return !reset;
    return active() && !(output.layout().edge_triggered() && was_active) ? data : output.level;
  }
};

/// An input or a clock.
struct source {
  static constexpr bool speculative = true;

  output_stage output;
  ticks next = 0;

  std::optional<lookback::wakeup<ticks>> next_wakeup() const { return lookback::wakeup<ticks>{next}; }

  void wake(auto& ctx) {
    const plan& shared = *output.shared;
    output.drive(shared.stimulus(output.number, ctx.now()), ctx);
    next += output.layout().kind == cell_kind::clock ? shared.phase() : shared.period();
  }
};

using simulation = lookback::simulation<lookback::one_of<gate, latch, source>,
                                        lookback::one_of<toggle, settle>, ticks, port_change>;

/// Adds the cells, so that each process has the number of its net. `ranks` may give each one's rank.
inline void populate(simulation& sim, lookback::constant<plan> shared, const std::vector<int>& ranks = {}) {
  std::uint32_t first = 0;
  const auto add = [&]<class Process>(std::type_identity<Process>, cell_kind last_kind) {
    const auto end = static_cast<std::uint32_t>(std::ranges::count_if(
        shared->design.cells, [&](const cell& each) { return each.kind <= last_kind; }));
    std::optional<lookback::partition> where;
    if (!ranks.empty()) where = lookback::partition::table({ranks.begin() + first, ranks.begin() + end});
    sim.add(
        end - first,
        [&](std::size_t index) {
          const auto number = first + static_cast<std::uint32_t>(index);
          return Process{{shared, number, shared->wiring_of(number)}};
        },
        where);
    first = end;
  };
  add(std::type_identity<gate>{}, cell_kind::gate);
  add(std::type_identity<latch>{}, cell_kind::latch);
  add(std::type_identity<source>{}, cell_kind::clock);
}

/// The level of every net, on every rank.
inline std::vector<bool> levels(const simulation& sim) {
  const auto digit = [](const auto& each) { return std::string{each.output.level ? "1" : "0"}; };
  const std::string all = sim.reduce<gate>(std::string{}, digit) + sim.reduce<latch>(std::string{}, digit) +
                          sim.reduce<source>(std::string{}, digit);
  std::vector<bool> nets;
  for (const char each : all) nets.push_back(each == '1');
  return nets;
}

}  // namespace circuit
