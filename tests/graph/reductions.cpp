#include "support/graphs.hpp"

namespace test::graphs {
namespace {

/// A result without a default constructor.
struct moments {
  explicit moments(double term) : sum{term}, squares{static_cast<float>(term * term)} {}

  moments operator+(moments more) const {
    more.sum += sum;
    more.squares += squares;
    return more;
  }

  double sum;
  float squares;
};

/// Terms of many sizes, whose sum depends on the order.
double term_of(std::int64_t value) {
  lookback::random_stream random{static_cast<std::uint64_t>(value)};
  const int exponent = random.below(20);
  return std::ldexp(random.uniform(-1, 1), exponent);
}

/// Floating-point sums as a number, in a struct and in a vector.
std::vector<double> sums_of(auto& graph) {
  const moments both = graph.reduce(moments{0.1}, term_of);
  const std::vector<double> listed = graph.reduce(
      std::vector{0.1}, [](std::int64_t value) { return std::vector{term_of(value)}; },
      [](const std::vector<double>& low, const std::vector<double>& high) {
        return std::vector{low[0] + high[0]};
      });
  return {graph.reduce(0.1, term_of), both.sum, listed[0], both.squares};
}

TEST_CASE("a floating-point reduction has the same bits on any rank count and partition", "[ranks]") {
  const auto run = [](const communicator& world, bool moves) {
    numbers<sync_mode::ghost> graph{world};
    std::vector<std::vector<double>> sums{sums_of(graph)};
    const auto add_sums = [&](const lookback::partition& rule) {
      if (moves) graph.distribute(rule);
      sums.push_back(sums_of(graph));
    };
    build_random(graph, 300, 0, [](std::uint64_t id) { return static_cast<std::int64_t>(id); });
    add_sums(lookback::partition::block());
    add_sums(lookback::partition::cyclic());
    graph.step([&](node self) {
      const std::int64_t own = *read_guard(graph, self);
      if (own % 3 == 0) graph.spawn(own + 1000);
      if (own % 5 == 0) graph.add(static_cast<node_id>(own * own * own + 300), own + 2000);
      if (own % 7 == 0) graph.remove(self);
    });
    add_sums(lookback::partition::block());
    add_sums(lookback::partition::from([&](std::uint64_t) { return world.size() - 1; }));
    if (world.rank() == 0) graph.add(node_id{7}, 7);  // it counts before any synchronize
    sums.push_back(sums_of(graph));
    return sums;
  };
  std::vector<std::vector<double>> expected;
  on_ranks(1, [&](const communicator& world) { expected = run(world, false); });
  double plain_sum = 0.1;
  for (std::int64_t value = 0; value < 300; ++value) plain_sum += term_of(value);
  CHECK(expected[0][0] == 0.1);
  CHECK(std::abs(expected[1][0] - plain_sum) < 1e-6);
  CHECK(std::abs(expected[5][0] - expected[4][0] - term_of(7)) < 1e-6);
  on_every_world([&](const communicator& world) { CHECK(run(world, true) == expected); });
}

TEST_CASE("a floating-point reduction that throws on some ranks throws on all", "[ranks]") {
  on_every_world([](const communicator& world) {
    numbers<sync_mode::ghost> graph{world};
    build_random(graph, 20, 0, [](std::uint64_t id) { return static_cast<std::int64_t>(id); });
    for (const auto& rule : {lookback::partition::block(), lookback::partition::cyclic()}) {
      graph.distribute(rule);
      const auto sum = [&](std::int64_t bad_value, double limit) {
        return graph.reduce(
            0.0,
            [&](std::int64_t value) {
              return value == bad_value ? throw lookback::error{"a bad term"} : 1.0;
            },
            [&](double low, double high) {
              return low + high >= limit ? throw lookback::error{"too large"} : low + high;
            });
      };
      CHECK_ERROR(sum(19, 99), "a bad term");
      for (const double limit : {2, 16, 20}) CHECK_ERROR(sum(-1, limit), "too large");
      CHECK(sum(-1, 99) == 20);
    }
  });
}

}  // namespace
}  // namespace test::graphs
