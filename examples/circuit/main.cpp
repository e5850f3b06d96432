#include <fstream>
#include <lookback/io/simulation_program.hpp>
#include <lookback/partition/metis.hpp>

#include "blif.hpp"
#include "buses.hpp"
#include "format_1.hpp"
#include "vcd.hpp"

namespace {

lookback::topology topology_of(const circuit::netlist& design) {
  lookback::topology wiring{std::vector<double>(design.cells.size(), 1), {}};
  for (std::uint32_t number = 0; number < design.cells.size(); ++number) {
    for (const std::uint32_t input : design.cells[number].inputs) wiring.links.push_back({input, number});
  }
  return wiring;
}

/// Shows what a netlist may leave unsaid: which inputs are clocks, and how latches start.
void report_assumptions(const circuit::netlist& design, nlohmann::ordered_json& report) {
  if (design.as_version_0_1) report["read_as_version"] = "0.1.0";
  for (const circuit::cell& each : design.cells) {
    if (each.kind == circuit::cell_kind::clock && each.is_port) report["clocks"].push_back(each.net);
    if (each.kind == circuit::cell_kind::latch && !each.initial)
      report["latches_assumed_zero"] = report.value("latches_assumed_zero", 0) + 1;
  }
}

}  // namespace

int main(int argc, char** argv) {
  using circuit::delay_model;
  lookback::simulation_program<circuit::ticks> program{
      "A gate-level simulator for BLIF netlists.", lookback::forever<circuit::ticks>, {"graph"}};
  std::string file;
  std::filesystem::path vcd;
  std::vector<std::string> settings;
  circuit::experiment setup;
  program.input_file("netlist", file, "The BLIF file")->required();
  program.option("--set", settings, "Fix an input or a bus, as in a=0x1f")->allow_extra_args(false);
  program.option("--vectors", setup.vectors,
                 "Random input vectors to apply; with none, inputs that are not set are 0");
  program.choice("--delay", setup.delays,
                 {{"unit", delay_model::unit}, {"zero", delay_model::zero}, {"random", delay_model::random}},
                 "Inertial delay of each cell");
  program.output_file("--vcd", vcd, "Write the waveforms of the ports to this file");
  circuit::run_origin origin{program};

  return program.main(argc, argv, [&](const lookback::communicator& world) {
    std::ifstream in{file};
    circuit::netlist design =
        circuit::blif_reader{in, file}.read(circuit::names_in(settings), origin.continue_version_0_1(file));
    setup.fixed_inputs = circuit::parse_settings(design, settings);
    setup.seed = program.options().seed;

    circuit::simulation sim{world, program.options()};
    const auto shared = sim.share(circuit::plan{std::move(design), setup});
    circuit::populate(sim, shared,
                      program.partition_name() == "graph"
                          ? lookback::metis_ranks(world, [&] { return topology_of(shared->design); })
                          : std::vector<int>{});
    if (!vcd.empty()) circuit::write_vcd(sim, shared->design, vcd);
    program.run(sim, shared->end());

    program.report()["period"] = shared->period();
    report_assumptions(shared->design, program.report());
    const std::vector<bool> nets = circuit::levels(sim);
    for (const auto& [title, ports] :
         {std::pair{"inputs", &shared->design.inputs}, {"outputs", &shared->design.outputs}}) {
      for (const auto& [name, value] : circuit::read_buses(circuit::buses_of(shared->design, *ports), nets)) {
        program.report()[title][name] = "0x" + boost::to_lower_copy(value.str(0, std::ios::hex));
      }
    }
  });
}
