#include <graph_workload.hpp>

#include "support/graphs.hpp"

namespace test::graphs {
namespace {

using graph_workload::shape;
using graph_workload::work;

template <sync_mode Mode>
void expect_checksums(int ranks, work kind, std::uint64_t on_torus, std::uint64_t on_random) {
  for (const shape of : {shape::torus, shape::random}) {
    on_ranks(ranks, [&](const communicator& world) {
      lookback::graph<std::uint64_t, Mode> graph{world};
      graph_workload::build(graph, of, kind, 256);
      while (graph.steps_done() < (of == shape::torus ? 40 : 10)) graph_workload::step(graph, kind);
      CHECK(graph_workload::checksum(graph) == (of == shape::torus ? on_torus : on_random));
    });
  }
}

TEST_CASE("the graph workloads give the checksums of FPMAS", "[known]") {
  expect_checksums<sync_mode::global_ghost>(3, work::read, 0xd0e5c6c91dd703db, 0xd5a36c7f0cba9f3d);
  expect_checksums<sync_mode::ghost>(1, work::read, 0xefeb2ef6a61e690b, 0x4cc71bb1385a800b);
  expect_checksums<sync_mode::hard_sync>(1, work::read, 0xefeb2ef6a61e690b, 0x4cc71bb1385a800b);
  expect_checksums<sync_mode::ghost>(2, work::read, 0xc5609f5f03c6b6ac, 0xe80c8056d744d1ff);
  expect_checksums<sync_mode::hard_sync>(2, work::write, 0x05ccd63ff6be89bc, 0x3aecbba6b5a0316f);
}

TEST_CASE("the R-pentomino has 116 cells at generation 1103", "[known]") {
  on_ranks(2, [](const communicator& world) {
    // A cell is twice its living neighbours, plus 1 if it lives. Only cells that change tell their
    // neighbours.
    struct count_neighbour {
      int change;
      void operator()(int& cell) const { cell += 2 * change; }
    };
    lookback::graph<int, sync_mode::global_ghost, count_neighbour> life{world};
    build_grid(life, {600, 600, lookback::neighbourhood::moore}, [](std::uint64_t) { return 0; });
    const auto flip = [&](node cell, int change) {
      *acquire_guard(life, cell) += change;
      for (const node other : life.successors(cell)) life.post(other, {change});
    };
    for (const std::uint64_t offset : {1U, 2U, 600U, 601U, 1201U}) {
      if (const auto cell = life.find(node_id{299 * 600 + 300 + offset}); cell && life.is_local(*cell))
        flip(*cell, 1);
    }
    life.synchronize();
    while (life.steps_done() < 1103) {
      life.step(
          [&](node self) {
            const int cell = *read_guard(life, self);
            if (const int next = cell >= 5 && cell <= 7 ? 1 : 0; next != cell % 2)
              flip(self, next - cell % 2);
          },
          lookback::agent_order::ascending);
    }
    CHECK(life.reduce(0, [](int cell) { return cell % 2; }) == 116);
  });
}

}  // namespace
}  // namespace test::graphs
