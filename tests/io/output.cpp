#include <lookback/io/csv_output.hpp>
#include <lookback/io/progress.hpp>
#include <lookback/io/trace.hpp>
#include <set>

#include "support/harness.hpp"
#include "support/scripted.hpp"

namespace test::scripted {
namespace {

using lookback::communicator;
using lookback::output_scope;

const auto with_length = [](const std::string& line) { return std::tuple{line, line.size()}; };

TEST_CASE("a merged file is the same on any rank count, and per-rank files hold the same rows", "[ranks]") {
  const scratch_folder folder;
  const script lines = gossip();
  std::string expected = "text,length\n";
  on_ranks(1, [&](const communicator& world) {
    auto sim = make(world, 30, lines);
    sim.on_output(
        [&](const std::string& line) { expected += line + ',' + std::to_string(line.size()) + '\n'; });
    sim.run_until(30);
  });
  on_every_world([&](const communicator& world) {
    auto sim = make(world, 30, lines, {.protocol = lookback::protocol::optimistic});
    write_csv(sim, folder / "all.csv", {"text", "length"}, with_length);
    write_csv(sim, folder / "own.csv", {"text", "length"}, with_length, output_scope::per_rank);
    sim.run_until(30);
    CHECK(contents_of(folder / "all.csv") == expected);
    std::size_t bytes = 0;
    for (int rank = 0; rank < world.size(); ++rank)
      bytes += contents_of(folder / ("own." + std::to_string(rank) + ".csv")).size() - 12;
    CHECK(bytes == expected.size() - 12);
    sim.run_until(30);  // no rank starts the next world's files while another still reads
  });
}

TEST_CASE("output from one rank streams in bounded memory", "[ranks]") {
  const script lines{.on_signal = [](actor&, const signal& got, context& ctx) {
    ctx.emit(std::string(2000, 'x'));
    ctx.send(ctx.self(), 1, got);
  }};
  on_every_world([&](const communicator& world) {
    auto sim = make(world, 5, lines);
    std::size_t records = 0;
    sim.on_output([&](const std::string&) { ++records; });
    sim.inject(id(4), 0, signal{});
    sim.run_until(20'000);
    CHECK(records == (world.rank() == 0 ? 20'000 : 0));
    CHECK(sim.statistics().peak_memory < 10'000'000);
  });
}

TEST_CASE("a sink that fails ends the run on every rank", "[ranks]") {
  const script lines = gossip();
  on_every_world([&](const communicator& world) {
    for (const auto& [path, reason] :
         {std::pair{"/dev/full", "No space left"}, {"/dev/null/out.csv", "cannot open /dev/null/out.csv"}}) {
      auto sim = make(world, 5, lines);
      write_csv(sim, path, {"text", "length"}, with_length);
      const std::string message = error_of([&] { sim.run_until(5); });
      CHECK(contains(message, reason));
    }
  });
}

TEST_CASE("a formatter that throws leaves exactly the earlier records", "[ranks]") {
  const scratch_folder folder;
  const script lines = gossip();
  on_every_world([&](const communicator& world) {
    auto sim = make(world, 30, lines);
    write_text(sim, folder / "out.txt", "", [count = 0](const std::string&, std::string& text) mutable {
      text += 'x';
      if (++count > 100) lookback::detail::fail("enough");
    });
    CHECK_ERROR(sim.run_until(30), "enough");
    CHECK(contents_of(folder / "out.txt") == std::string(100, 'x'));
    total_count(sim);  // no rank starts the next world's file while another still reads
  });
}

TEST_CASE("a formatter without captures runs where records are emitted, with the same result", "[ranks]") {
  static thread_local std::string refused;
  const auto format = [](const std::string& line, std::string& text) {
    if (line == refused) lookback::detail::fail("enough");
    text += line + '\n';
  };
  const scratch_folder folder;
  const script lines = gossip();
  on_every_world([&](const communicator& world) {
    std::vector<std::string> all;
    auto whole = make(world, 30, lines);
    whole.on_output([&](const std::string& line) { all.push_back(line); });
    whole.run_until(30);
    refused = first_of_any(lookback::detail::simulation_access::run(whole).network(),
                           all.empty() ? "" : all.at(400));

    auto sim = make(world, 30, lines);
    std::string expected;
    write_text(sim, folder / "out.txt", "", format);
    sim.on_output([&](const std::string& line) { expected += line + '\n'; });
    CHECK_ERROR(sim.run_until(30), "enough");
    if (world.rank() == 0) {
      CHECK(contents_of(folder / "out.txt") == expected);
      CHECK(std::ranges::count(expected, '\n') == std::ranges::find(all, refused) - all.begin());
    }
    total_count(sim);
  });
}

TEST_CASE("text in a CSV row stays text", "[io]") {
  std::string row;
  lookback::append_csv_row(row, "plain", "a,b", "say \"x\"", "two\nlines", "=1+1", -0.1, id(7), 'c', true);
  CHECK(row == "plain,\"a,b\",\"say \"\"x\"\"\",\"two\nlines\",\"'=1+1\",-0.1,7,c,1\n");
}

TEST_CASE("progress and the trace follow a run", "[io]") {
  const scratch_folder folder;
  const script lines = gossip();
  std::ostringstream log;
  on_ranks(2, [&](const communicator& world) {
    auto sim = make(world, 100, lines, {.protocol = lookback::protocol::optimistic});
    show_progress(sim, {.out = &log, .in_place = false, .interval = std::chrono::milliseconds{2}});
    write_trace(sim, folder / "trace.json");
    sim.run_until(500);
    sim.run_until(1000);
  });
  for (const char* part : {"time ", "%), ", " events/s, efficiency ", " s left\n"})
    CHECK(contains(log.str(), part));

  std::set<std::pair<std::string, int>> tracks;
  for (const auto& entry : nlohmann::json::parse(contents_of(folder / "trace.json")))
    tracks.emplace(entry["name"], entry["pid"]);
  for (const char* name : {"handling", "communication", "waiting", "memory"})
    CHECK(tracks.contains({name, 1}));
  CHECK(tracks.contains({"GVT", 0}));
}

}  // namespace
}  // namespace test::scripted
