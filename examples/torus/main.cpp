#include <lookback/io/simulation_program.hpp>

#include "format_1.hpp"
#include "torus.hpp"

int main(int argc, char** argv) {
  using torus::router;
  lookback::simulation_program<torus::ticks> program{"A lossy packet network on a torus, with credits.",
                                                     100'000};
  torus::network net;
  program.option("--side", net.side, "Routers along each axis")->check(CLI::Range(2, 1 << 15));
  program.option("--buffer", net.buffer, "Packets in each input buffer")->check(CLI::Range(2, 1 << 20));
  program.option("--window", net.window, "Unacknowledged messages per host")->check(CLI::Range(1, 1 << 20));
  program.option("--messages", net.messages, "Messages that each host sends")->check(CLI::Range(1, 1 << 30));
  program.option("--timeout", net.timeout, "Ticks before the first retry")->check(CLI::Range(1, 1 << 30));
  program.option("--loss", net.loss, "Probability of loss on each hop")->check(CLI::Range(0.0, 1.0));

  return program.main(argc, argv, [&](const lookback::communicator& world) {
    lookback::simulation<router, lookback::one_of<torus::hop, torus::credit>, torus::ticks> sim{
        world, program.options(torus::link_delay)};
    const auto shared = sim.share(net);
    sim.add(net.side * net.side, [&](std::size_t index) { return router{shared, static_cast<int>(index)}; });
    program.run(sim);

    const auto total = [&](auto member) { return sim.reduce(std::int64_t{}, member); };
    const auto created = total(&router::created), consumed = total(&router::consumed),
               lost = total(&router::lost);
    const auto in_network = total(&router::in_network), delivered = total(&router::delivered);
    if (created != consumed + lost + in_network) throw std::logic_error{"packets are not conserved"};
    program.report().update({{"delivered", delivered},
                             {"retransmitted", total(&router::retransmitted)},
                             {"mean_latency", static_cast<double>(total(&router::total_latency)) /
                                                  static_cast<double>(delivered)},
                             {"created", created},
                             {"consumed", consumed},
                             {"lost", lost},
                             {"in_network", in_network}});
  });
}
