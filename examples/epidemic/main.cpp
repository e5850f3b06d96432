#include <fstream>
#include <lookback/io/csv_row.hpp>
#include <lookback/io/mode_option.hpp>
#include <lookback/partition/metis.hpp>

#include "epidemic.hpp"
#include "graph_flags.hpp"

namespace {

enum class network { small_world, random, grid };

struct scenario {
  network built = network::small_world;
  std::uint32_t people = 100'000;
  std::optional<std::string> first_case;
  bool balance = false;
};

/// Returns what the file calls the people. A built network numbers them, as an empty summary does.
lookback::graph_file_summary populate(auto& people, const scenario& given,
                                      const epidemic::graph_flags& input) {
  const auto healthy = [](std::uint64_t) { return epidemic::person{}; };
  const auto side = static_cast<std::uint32_t>(std::sqrt(given.people));
  lookback::graph_file_summary file;
  if (input.has_file()) {
    file = input.read(people, healthy);
  } else if (given.built == network::grid) {
    build_grid(people, {side, side}, healthy);
  } else {
    build_small_world(people, given.people, 3, given.built == network::random ? 1 : 0.05, healthy);
  }
  if (given.balance) people.balance(lookback::metis_parts);
  return file;
}

std::uint64_t lowest_id(auto& people) {
  return people.reduce(
      ~std::uint64_t{},
      [](lookback::node_id id, const epidemic::person&) { return static_cast<std::uint64_t>(id); },
      [](std::uint64_t one, std::uint64_t other) { return std::min(one, other); });
}

void infect_first_case(auto& people, const scenario& given, const lookback::graph_file_summary& file) {
  const std::optional<std::uint64_t> id =
      given.first_case ? file.id_of(*given.first_case) : lowest_id(people);
  if (const auto found = id ? people.find(lookback::node_id{*id}) : std::nullopt;
      found && people.is_local(*found))
    lookback::acquire_guard(people, *found)->state = epidemic::health::infected;
  people.synchronize();
  if (epidemic::count(people, 0).infected == 0)
    throw std::runtime_error{"the graph has no node " + given.first_case.value_or("at all") + " to infect"};
}

void write_curve(const std::filesystem::path& path, const std::vector<epidemic::census>& curve) {
  std::string text = "step,susceptible,infected,recovered,new_infections\n";
  for (std::size_t step = 0; const epidemic::census& each : curve) {
    lookback::append_csv_row(text, step++, each.susceptible, each.infected, each.recovered,
                             each.new_infections);
  }
  std::ofstream out{path};
  out << text;
  out.close();
  if (!out) throw std::runtime_error{"cannot write " + path.string()};
}

}  // namespace

int main(int argc, char** argv) {
  lookback::program program{"An epidemic on a contact network: susceptible, infected, recovered."};
  scenario given;
  epidemic::disease rates;
  lookback::sync_mode mode{};
  std::uint32_t steps = 100;
  std::uint64_t seed = 1;
  std::filesystem::path csv;
  epidemic::graph_flags input{program};
  program.choice(
      "--build", given.built,
      {{"small-world", network::small_world}, {"random", network::random}, {"grid", network::grid}},
      "The network, if there is no file");
  program.option("--people", given.people, "The size of a built network");
  program.flag("--balance", given.balance, "Keep neighbours on one rank, using METIS");
  add_mode_option(program, mode);
  program.option(
      "--infect", given.first_case,
      "The first case, as the file numbers or names it (default: the lowest number or the first name)");
  program.option("--transmission", rates.transmission, "Probability per contact and step")
      ->check(CLI::Range(0.0, 1.0));
  program.option("--recovery", rates.recovery, "Probability per step")->check(CLI::Range(0.0, 1.0));
  program.option("--steps", steps, "Steps to run");
  program.option("--seed", seed, "Seed of all random numbers");
  program.output_file("--csv", csv, "Write the curve to this file");

  return program.main(argc, argv, [&](const lookback::communicator& world) {
    std::vector<epidemic::census> curve;
    lookback::with_mode(mode, [&]<lookback::sync_mode Mode>() {
      epidemic::population<Mode> people{world, seed};
      infect_first_case(people, given, populate(people, given, input));
      curve = epidemic::run(people, rates, steps);
    });
    if (!csv.empty() && world.rank() == 0) write_curve(csv, curve);
    program.report().update({{"susceptible", curve.back().susceptible},
                             {"infected", curve.back().infected},
                             {"recovered", curve.back().recovered}});
    for (const epidemic::census& each : curve)
      program.report()["infected_per_step"].push_back(each.new_infections);
  });
}
