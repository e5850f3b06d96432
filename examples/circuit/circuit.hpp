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
class output_stage {
 public:
  static constexpr bool speculative = true;

  output_stage(const plan& shared, std::uint32_t number)
      : plan_{&shared},
        cell_{&shared.design.cells[number]},
        delay_{static_cast<std::int16_t>(shared.delay(number))} {}

  bool level() const { return level_; }

  void handle(const settle& /*step*/, auto& ctx) {
    settling_ = false;
    if (wanted_ == level_) return;
    // Each cell adds two steps, so without a loop no path takes this many.
    if (ctx.depth() > std::min<std::size_t>(8 * plan_->design.cells.size(), 900'000) &&
        plan_->on_loop(static_cast<std::uint32_t>(ctx.self()))) {
      throw std::runtime_error{"the net " + cell_->net +
                               " is in a zero-delay loop that oscillates: use --delay unit"};
    }
    drive(wanted_, ctx);
  }

  std::optional<lookback::wakeup<ticks>> next_wakeup() const {
    if (wanted_ == level_ || delay_ == 0) return std::nullopt;
    return lookback::wakeup<ticks>{due_};
  }

  void wake(auto& ctx) { drive(wanted_, ctx); }

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& due_& level_& wanted_& settling_;
  }

 protected:
  const plan& shared() const { return *plan_; }
  const cell& layout() const { return *cell_; }
  ticks due() const { return due_; }

  /// Returning to the present level cancels the wake-up.
  void aim(bool level, auto& ctx) {
    if (std::exchange(wanted_, level) == level) return;
    due_ = ctx.now() + delay_;
    if (delay_ == 0 && !std::exchange(settling_, true)) ctx.send(ctx.self(), 0, settle{});
  }

  /// The same, for a cell that has a delay and chooses the time itself.
  void aim_at(bool level, ticks time) {
    wanted_ = level;
    due_ = time;
  }

  void drive(bool level, auto& ctx) {
    if (level_ == level) return;
    level_ = wanted_ = level;
    for (const pin& to : cell_->fanout) ctx.send(lookback::process_id{to.cell}, 0, toggle{to.index});
    if (cell_->is_port) ctx.emit({ctx.now(), static_cast<std::uint32_t>(ctx.self()), level});
  }

 private:
  const plan* plan_;
  const cell* cell_;
  ticks due_ = 0;
  std::int16_t delay_;
  bool level_ = false;
  bool wanted_ = false;
  bool settling_ = false;
};

class gate : public output_stage {
 public:
  using output_stage::handle;
  using output_stage::output_stage;

  void start(auto& ctx) { aim(layout().function(pins_), ctx); }

  void handle(const toggle& input, auto& ctx) {
    pins_[input.pin / 64] ^= std::uint64_t{1} << input.pin % 64;
    aim(layout().function(pins_), ctx);
  }

  template <class Archive>
  void serialize(Archive& archive, unsigned version) {
    output_stage::serialize(archive, version);
    for (std::uint64_t& word : pins_) archive& word;
  }

 private:
  pin_values pins_{};
};

/// A flip-flop or a transparent latch. It acts on each toggle as it comes, or, if the netlist's latches wait,
/// on the levels that its pins have at the end of the step.
class latch : public output_stage {
 public:
  using output_stage::handle;
  using output_stage::output_stage;

  void start(auto& ctx) {
    drive(layout().initial.value_or(false), ctx);
    if (waits()) {
      aim_at(next_level(), shared().end_of_step(ctx.now()));
    } else if (layout().on == trigger::low) {
      aim(data_, ctx);
    }
  }

  void handle(const toggle& input, auto& ctx) {
    if (waits() && ctx.now() >= due()) was_active_ = active();  // the first toggle of a step
    switch (input.pin) {
      case data_pin: data_ = !data_; break;
      case control_pin: control_ = !control_; break;
      case reset_pin: reset_ = !reset_; break;
      default: set_ = !set_;
    }
    if (waits()) {
      aim_at(next_level(), shared().end_of_step(ctx.now()));
    } else if (active() && (input.pin == control_pin || !layout().edge_triggered())) {
      aim(data_, ctx);
    }
  }

  template <class Archive>
  void serialize(Archive& archive, unsigned version) {
    output_stage::serialize(archive, version);
    archive& data_& control_;
    if (waits()) archive& reset_& set_& was_active_;
  }

 private:
  bool waits() const { return shared().design.latches_wait; }
  bool active() const {
    return control_ == (layout().on == trigger::rising_edge || layout().on == trigger::high);
  }

  bool next_level() const {
    if (reset_ || set_) return !reset_;
    return active() && !(layout().edge_triggered() && was_active_) ? data_ : level();
  }

  bool data_ = false;
  bool control_ = false;
  bool reset_ = false;
  bool set_ = false;
  bool was_active_ = true;  ///< before this step; true at first, so that starting up is no edge
};

/// An input or a clock.
class source : public output_stage {
 public:
  using output_stage::output_stage;

  std::optional<lookback::wakeup<ticks>> next_wakeup() const { return lookback::wakeup<ticks>{next_}; }

  void wake(auto& ctx) {
    drive(shared().stimulus(static_cast<std::uint32_t>(ctx.self()), ctx.now()), ctx);
    next_ += layout().kind == cell_kind::clock ? shared().phase() : shared().period();
  }

  template <class Archive>
  void serialize(Archive& archive, unsigned version) {
    output_stage::serialize(archive, version);
    archive& next_;
  }

 private:
  ticks next_ = 0;
};

using simulation = lookback::simulation<lookback::one_of<gate, latch, source>,
                                        lookback::one_of<toggle, settle>, ticks, port_change>;

/// Adds the cells, so that each process has the number of its net. `ranks` may give each one's rank.
inline void populate(simulation& sim, const plan& shared, const std::vector<int>& ranks = {}) {
  std::uint32_t first = 0;
  const auto add = [&]<class Process>(std::type_identity<Process>, cell_kind last_kind) {
    const auto end = static_cast<std::uint32_t>(
        std::ranges::count_if(shared.design.cells, [&](const cell& each) { return each.kind <= last_kind; }));
    std::optional<lookback::partition> where;
    if (!ranks.empty()) where = lookback::partition::table({ranks.begin() + first, ranks.begin() + end});
    sim.add(
        end - first,
        [&](std::size_t index) {
          return Process{shared, first + static_cast<std::uint32_t>(index)};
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
  const auto digit = [](const output_stage& each) { return std::string{each.level() ? "1" : "0"}; };
  const std::string all = sim.reduce<gate>(std::string{}, digit) + sim.reduce<latch>(std::string{}, digit) +
                          sim.reduce<source>(std::string{}, digit);
  std::vector<bool> nets;
  for (const char each : all) nets.push_back(each == '1');
  return nets;
}

}  // namespace circuit
