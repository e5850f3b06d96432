#include <lookback/io/csv_output.hpp>
#include <lookback/io/engine_program.hpp>

#include "variants.hpp"

int main(int argc, char** argv) {
  using namespace variants;
  using lookback::one_of;
  enum class kind {
    plain,
    mixed,
    string,
    large_state,
    scattered_state,
    output,
    eager_queueing,
    far_counter,
    huge_state,
    appending,
    one_token
  };
  lookback::engine_program<> program{"The event rate of models that each differ from PHOLD in one respect.",
                                     100};
  parameters model;
  kind chosen{};
  std::string csv = "/dev/null";
  CLI::Option* variant = program.choice("--model", chosen,
                                        {{"plain", kind::plain},
                                         {"mixed", kind::mixed},
                                         {"string", kind::string},
                                         {"large-state", kind::large_state},
                                         {"scattered-state", kind::scattered_state},
                                         {"output", kind::output},
                                         {"eager-queueing", kind::eager_queueing},
                                         {"far-counter", kind::far_counter},
                                         {"huge-state", kind::huge_state},
                                         {"appending", kind::appending},
                                         {"one-token", kind::one_token}},
                                        "The variant");
  program.option("--lps", model.processes, "Logical processes");
  program.option("--start-events", model.start_events, "Events that each process starts with");
  // These are loads for the plain model.
  for (CLI::Option* load :
       {program.choice("--delays", model.delays, {delay_names.begin(), delay_names.end()},
                       "The distribution of delays"),
        program.option("--hotspot", model.hotspot, "The share of events that process 0 gets"),
        program.option("--fan-out", model.fan_out, "One event in this many also sends this many"),
        program.option("--work-ns", model.work_ns, "Time that a handler spins for")})
    load->excludes(variant);
  program.option("--csv", csv, "Where the output model writes");

  return program.main(argc, argv, [&](const lookback::communicator& world) {
    const auto run = [&]<class... Processes>(auto sim, one_of<Processes...>) {
      const auto shared = sim.share(model);
      (sim.add(model.processes / sizeof...(Processes), [&](std::size_t) { return Processes{{shared}}; }),
       ...);
      if constexpr (decltype(sim)::model::emits)
        write_csv(sim, csv, {"time", "value"},
                  [](const sample& each) { return std::tuple{each.time, each.value}; });
      sim.run_until(program.end());
      program.add_to_report(sim.statistics());
      program.add_to_report(sim.diagnosis());
    };
    const auto run_one = [&]<class Process, class Event = token<0>, class Record = lookback::no_output>() {
      run(lookback::simulation<Process, Event, double, Record>{world, program.options()}, one_of<Process>{});
    };
    using four = one_of<mixed<0>, mixed<1>, mixed<2>, mixed<3>>;
    using six = one_of<token<0>, token<1>, token<2>, token<3>, token<4>, bulk>;
    switch (chosen) {
      case kind::plain: return run_one.operator()<plain>();
      case kind::mixed: return run(lookback::simulation<four, six>{world, program.options()}, four{});
      case kind::string: return run_one.operator()<wordy, text>();
      case kind::scattered_state: model.scatter = true; [[fallthrough]];
      case kind::large_state: return run_one.operator()<large<8192>>();
      case kind::huge_state: return run_one.operator()<large<32768>>();
      case kind::appending: return run_one.operator()<appending>();
      case kind::one_token: return run_one.operator()<token_holder>();
      case kind::output: return run_one.operator()<emitting, token<0>, sample>();
      case kind::eager_queueing: return run_one.operator()<eager_station>();
      case kind::far_counter: return run_one.operator()<far_counter, one_of<token<0>, token<1>>>();
    }
  });
}
