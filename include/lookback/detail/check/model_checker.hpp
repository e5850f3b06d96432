#pragma once

#include <optional>
#include <tuple>

#include "lookback/detail/check/checkable.hpp"
#include "lookback/detail/check/process_checker.hpp"

namespace lookback::detail {

/// While it lives, every event of a run goes through the checker of its process type.
template <class Model, class = checked_processes<Model>>
class model_checker;

template <class Model, class... Processes>
class model_checker<Model, mp::mp_list<Processes...>> final : event_inspector<Model> {
 public:
  explicit model_checker(const inspection<Model>& rank)
      : rank_{rank}, checkers_{for_type<Processes>(rank)...} {
    if (((declared_speculative<Processes> && !rank.template slots<Processes>().empty()) || ...))
      note_.emplace();
    rank_.set_inspector(this);
  }
  model_checker(const model_checker&) = delete;
  model_checker& operator=(const model_checker&) = delete;
  ~model_checker() { rank_.set_inspector(nullptr); }

 private:
  template <class>
  static const inspection<Model>& for_type(const inspection<Model>& rank) {
    return rank;
  }

  void inspect(const event<Model>& next) override {
    rank_.with_receiver(next, [&]<class Process>(const Process& state, process_id self) {
      if constexpr (!has_script<Process, Model>)
        std::get<process_checker<Model, Process>>(checkers_).inspect(state, self, next);
    });
  }

  inspection<Model> rank_;
  std::tuple<process_checker<Model, Processes>...> checkers_;
  std::optional<crash_note> note_;
};

}  // namespace lookback::detail
