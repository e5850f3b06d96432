#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <tuple>

#include "lookback/detail/audit/window_audit.hpp"
#include "lookback/detail/runtime/executor.hpp"

// The audit of a parallel run. It tries on copies of states that a speculative handler repeats, and that
// windows hold.
// (`trip_audit` tests values as they travel.) At first it looks at every event, and tries the first cases of
// each pair of a process type and an event type. Then it takes samples, which are spaced by what they cost.

namespace lookback::detail {

template <class Model>
class auditor final : event_inspector<Model> {
  using time = typename Model::time;

 public:
  auditor(executor<Model>& local, bool parallel) : local_{&local}, next_sample_{parallel ? 0 : never} {
    local.set_rollback_listener(this);
  }
  auditor(const auditor&) = delete;
  auditor& operator=(const auditor&) = delete;

  /// To be called before each batch of events, with the number that the last one has taken.
  void begin_batch(std::size_t taken, bool speculating) {
    speculating_ = speculating;
    if ((taken_ += taken) >= next_sample_) begin_sample();
  }

  /// Processes are about to change their slots.
  void forget_processes() {
    for_each_window_audit([](auto& each) { each.forget_all(); });
    this->watch_all();
  }

  void stop() {
    next_sample_ = never;
    local_->set_inspector(nullptr);
  }

  /// A fault on a speculative state may mean nothing. So it is raised only once its process is final up to
  /// there.
  void raise_if_final(const key<time>& gvt) const {
    if (!suspicion_.empty() && gvt.time > suspect_until_) fail(suspicion_);
  }

 private:
  // Costs are counted in events of a simple model.
  static constexpr std::uint64_t never = ~std::uint64_t{};
  /// Enough for most types of event to occur, yet a small part of a real run.
  static constexpr std::uint64_t first_events = 16'384;
  /// What the first cases of each pair of types may cost: several hundred trials of a small state.
  static constexpr std::uint64_t first_cases_cost = 4096;
  /// Events between two samples, for each event's worth of their cost.
  static constexpr std::uint64_t spacing = 128;
  /// A trial calls a few handlers, and copies and compares the state, at the speed of node-based containers.
  static constexpr std::uint64_t least_cost = 6;
  static constexpr std::uint64_t bytes_per_cost = 24;
  /// Keeping a state is only one copy, and so that much cheaper.
  static constexpr std::uint64_t copies_per_trial = 3;
  /// A sample follows a process with windows for so many events at most.
  static constexpr int events_followed = 16;

  template <class Process>
  static constexpr bool has_windows =
      restorable_process<Process> && (has_wakeups<Process> || Model::template declares_windows<Process>);

  struct no_window_audit {
    explicit no_window_audit(effects<Model>& /*scratch*/) {}
    static void forget(process_id /*self*/) {}
    static void forget_all() {}
  };

  template <class Process>
  struct of_type {
    // NOLINTNEXTLINE(google-explicit-constructor)
    of_type(effects<Model>& scratch) : windows{scratch} {}

    std::conditional_t<has_windows<Process>, window_audit<Model, Process>, no_window_audit> windows;
    std::array<std::uint64_t, Model::event_types + 1> spent{};  // by the type of event
  };

  [[gnu::cold]] void begin_sample() {
    if (!first_cases()) {
      for_each_window_audit([](auto& each) { each.forget_all(); });
      next_sample_ = taken_ + spacing * least_cost;
    }
    followed_ = 0;
    this->watch_all();
    local_->set_inspector(this);
  }

  bool first_cases() const { return taken_ < first_events; }

  void for_each_window_audit(auto&& use) {
    if constexpr (Model::windowed) std::apply([&](auto&... each) { (use(each.windows), ...); }, types_);
  }

  [[gnu::cold]] void inspect(const event<Model>& next) override {
    local_->processes().with_receiver(
        next, [&]<class Process>(process_slot<Model, Process>& receiver, process_id self) {
          const bool follow = audit(receiver, self, next);
          if (first_cases()) return;
          if (follow && ++followed_ < events_followed) return this->watch_only(next);
          // An event of another type may have come for the same slot. Whatever was followed is given up with
          // it.
          for_each_window_audit([](auto& each) { each.forget_all(); });
          local_->set_inspector(nullptr);
        });
  }

  /// Returns whether the process's next event must be seen too.
  template <class Process>
  bool audit(const process_slot<Model, Process>& receiver, process_id self, const event<Model>& next) {
    of_type<Process>& type = std::get<of_type<Process>>(types_);
    std::uint64_t& spent = type.spent[next.event_type];
    const bool wanted = !first_cases() || spent < first_cases_cost;
    const auto charge = [&](std::uint64_t parts_per_trial = 1) {
      const std::uint64_t cost =
          (least_cost + (sizeof(Process) + heap_bytes(receiver.state)) / bytes_per_cost) / parts_per_trial;
      if (first_cases()) {
        spent += cost;
      } else {
        next_sample_ += spacing * cost;
      }
    };
    if constexpr (Model::restorable) {
      if (speculating_ && wanted && followed_ == 0) {
        charge();
        require_repeat(receiver.state, self, next);
      }
    }
    if constexpr (has_windows<Process>) {
      if (type.windows.was_overtaken(self, next)) {
        charge();
        suspect(receiver, self, next, type.windows.test(self, next));
      }
      type.windows.forget(self);
      if (!wanted || !next.has_window() ||
          !(speculating_ || declared_speculative<Process> || self_contained<Process>))
        return false;
      charge(copies_per_trial);
      type.windows.remember(receiver.state, self, next);
      return true;
    }
    return false;
  }

  template <class Process>
  void require_repeat(const Process& state, process_id self, const event<Model>& next) {
    const outcome<Model, Process> first{state, self, next, local_->out()};
    const outcome<Model, Process> second{state, self, next, local_->out()};
    if (const std::string fault = fault_in_repeat(first, second, doubtful_bytes::ignore); !fault.empty())
      fail(at<Process>(self), describe_event<Model>(next, next.vlt()), " ", fault);
  }

  template <class Process>
  void suspect(const process_slot<Model, Process>& receiver, process_id self, const event<Model>& next,
               const std::string& fault) {
    if (fault.empty() || !suspicion_.empty()) return;
    if (!speculating_) fail(at<Process>(self), fault);
    suspicion_ = at<Process>(self) + fault;
    suspect_ = self;
    suspect_until_ = std::max(receiver.past.latest, next.time);
  }

  void rolled_back(process_id self) override {
    for_each_window_audit([&](auto& each) { each.forget(self); });
    if (self == suspect_) suspicion_.clear();
  }

  template <class Process>
  static std::string at(process_id self) {
    return concat("the audit failed at process ", self, " (", type_name<Process>(), "): ");
  }

  template <class... Processes>
  auto make_types(mp::mp_list<Processes...> /*all*/) {
    return std::tuple<of_type<Processes>...>{(static_cast<void>(sizeof(Processes)), local_->out())...};
  }

  executor<Model>* local_;
  typename Model::template per_process<of_type> types_ = make_types(typename Model::processes{});
  bool speculating_ = false;
  std::uint64_t taken_ = 0;
  std::uint64_t next_sample_;
  int followed_ = 0;  // events of the present sample

  std::string suspicion_;  // a fault that is not yet final
  process_id suspect_{};
  time suspect_until_{};
};

}  // namespace lookback::detail
