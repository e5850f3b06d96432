#include "support/scripted.hpp"

template class lookback::detail::local_model<test::scripted::model>;

namespace test::scripted {

simulation make(const lookback::communicator& world, std::size_t actors, const script& lines,
                const lookback::options<>& options) {
  simulation sim{world, options};
  sim.add(actors, [&](std::size_t) { return actor{&lines}; });
  return sim;
}

std::vector<std::int64_t> all_seen(const simulation& sim) {
  using values = std::vector<std::int64_t>;
  return sim.reduce(values{}, &actor::seen, [](values low, const values& high) {
    for (const std::int64_t each : high) low.push_back(each);
    return low;
  });
}

std::int64_t total_count(const simulation& sim) { return sim.reduce(std::int64_t{}, &actor::count); }

script gossip() {
  const auto pass_on = [](std::int64_t value, context& ctx) {
    ctx.send(id(ctx.random().below(ctx.processes().size())), ctx.random().exponential(), signal{value});
  };
  return {.start = [=](actor&, context& ctx) { pass_on(1, ctx); },
          .on_signal =
              [=](actor& self, const signal& got, context& ctx) {
                self.count = (31 * self.count + got.value) % 1'000'003;
                ctx.emit(std::to_string(self.count));
                pass_on(self.count, ctx);
              }};
}

}  // namespace test::scripted
