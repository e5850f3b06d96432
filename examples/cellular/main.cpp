#include <lookback/io/simulation_program.hpp>

#include "cellular.hpp"

int main(int argc, char** argv) {
  using namespace cellular;
  enum class table { library, standard, list };
  lookback::simulation_program<> program{
      "A cellular telephone network. The default end is 12, or 2 with the list.", lookback::forever<>};
  network net;
  table chosen = table::library;
  program.option("--side", net.side, "Cells along each axis")->check(CLI::Range(1, 1 << 15));
  program.option("--calls", net.calls, "New calls in a cell and unit of time")->check(CLI::Range(1, 1 << 20));
  program.choice("--load", net.pattern,
                 {{"even", load::even}, {"skewed", load::skewed}, {"moving", load::moving}},
                 "Where calls arrive");
  program.choice("--table", chosen,
                 {{"library", table::library}, {"std", table::standard}, {"list", table::list}},
                 "How a cell keeps its calls");

  return program.main(argc, argv, [&](const lookback::communicator& world) {
    const double end = program.end() < lookback::forever<> ? program.end() : chosen == table::list ? 2 : 12;
    net.lap_time = end > 0 ? end : 1;
    const auto run = [&]<class Table>() {
      simulation<Table> sim{world, program.options()};
      const auto shared = sim.share(net);
      sim.add(net.side * net.side, [&](std::size_t) { return cell<Table>{shared}; });
      program.run(sim, end);
      const auto total = [&](auto member) { return sim.reduce(std::uint64_t{}, member); };
      program.report().update({{"checksum", lookback::hex_digits(total(&cell<Table>::hash))},
                               {"completed", total(&cell<Table>::completed)},
                               {"blocked", total(&cell<Table>::blocked)}});
    };
    switch (chosen) {
      case table::library: return run.operator()<map_table<lookback::state_map>>();
      case table::standard: return run.operator()<map_table<std::unordered_map>>();
      case table::list: return run.operator()<list_table>();
    }
  });
}
