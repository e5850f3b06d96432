#include <sys/resource.h>

#include <csignal>
#include <lookback/io/checkpoint.hpp>
#include <lookback/io/csv_output.hpp>

#include "support/forced_moves.hpp"
#include "support/harness.hpp"
#include "support/random_model.hpp"

namespace test::random_model {
namespace {

namespace fs = std::filesystem;
using lookback::checkpoint_folder;
using lookback::communicator;
using lookback::protocol;

/// A model that writes its records to a file.
struct logged : instance {
  logged(const communicator& world, const shape& given, protocol chosen, const fs::path& csv,
         lookback::output_scope scope = lookback::output_scope::merged)
      : instance{
            world,
            given,
            {.protocol = chosen,
             .partition = world.size() == 3 ? lookback::partition::cyclic() : lookback::partition::block()}} {
    write_csv(
        sim, csv, {"time", "hash"}, [](const entry& each) { return std::tuple{each.time, each.hash}; },
        scope);
  }
};

/// The hash of the output starts anew in a resumed run; the files are compared instead.
result without_output(result full) {
  full.output = 0;
  return full;
}

std::string uninterrupted_file(const shape& model, const scratch_folder& folder) {
  on_ranks(1, [&](const communicator& world) {
    logged{world, model, protocol::sequential, folder / "whole.csv"}.sim.run_until(model.end);
  });
  return contents_of(folder / "whole.csv");
}

void expect_to_finish(const shape& model, const scratch_folder& folder, int ranks, protocol chosen) {
  const result expected = without_output(reference(model));
  on_ranks(ranks, [&](const communicator& world) {
    logged run{world, model, chosen, folder / "out.csv"};
    resume(run.sim, checkpoint_folder{folder / "saved"});
    run.sim.run_until(model.end);
    CHECK(without_output(run.outcome()) == expected);
  });
  CHECK(contents_of(folder / "out.csv") == uninterrupted_file(model, folder));
}

// Integer times put every checkpoint on a tie, and these models have wake-ups pending and events inside their
// windows at almost any time.
TEST_CASE("a checkpoint at the start, in the middle or at the end resumes anywhere", "[checkpoints]") {
  for (std::uint64_t seed = 0; seed < 36; ++seed) {
    CAPTURE(seed);
    const scratch_folder folder;
    const shape model{seed};
    on_ranks(static_cast<int>(1 + seed % 4), [&](const communicator& world) {
      logged run{world, model, all_protocols[seed / 3 % 4], folder / "out.csv"};
      if (seed % 3 > 0) run.sim.run_until(seed % 3 == 1 ? model.end / 3 : model.end);
      save_checkpoint(run.sim, checkpoint_folder{folder / "saved"});
      run.sim.run_until(model.end);  // writes output that the resumed run must not repeat
    });
    expect_to_finish(model, folder, static_cast<int>(1 + seed % 5), all_protocols[seed / 5 % 4]);
  }
}

TEST_CASE("a checkpoint on SIGTERM is consistent wherever the run was", "[checkpoints]") {
  std::size_t mid_run = 0;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    const scratch_folder folder;
    const shape model{seed};
    const lookback::network_options slow{
        .ranks = 3, .seed = seed, .event_cost = std::chrono::microseconds{500}};
    lookback::simulate_network(slow, [&](const communicator& world) {
      logged run{world, model, all_protocols[seed % 4], folder / "out.csv"};
      keep_checkpoints(run.sim, checkpoint_folder{folder / "saved"});
      run.sim.run_until(0);
      if (world.rank() == 1) std::raise(SIGTERM);
      CHECK_THROWS_AS(run.sim.run_until(model.end), lookback::interrupted);
      if (world.rank() == 0 && run.sim.now() < model.end) ++mid_run;
    });
    expect_to_finish(model, folder, 2, all_protocols[seed / 4 % 4]);
  }
  CHECK(mid_run > 15);
}

TEST_CASE("checkpoints come at intervals and on SIGUSR1, and only the last is kept", "[checkpoints]") {
  const scratch_folder folder;
  shape model{4};
  model.end = 20;
  const bool by_signal = GENERATE(false, true);
  on_ranks(2, [&](const communicator& world) {
    logged run{world, model, protocol::optimistic, folder / "out.csv"};
    keep_checkpoints(run.sim, checkpoint_folder{folder / "saved"},
                     {.every = by_signal ? std::nullopt : std::optional<ticks>{3}});
    run.sim.run_until(0);
    if (by_signal && world.rank() == 1) std::raise(SIGUSR1);
    run.sim.run_until(10);
  });
  CHECK(fs::exists(folder / (by_signal ? "saved/generation-1/share-1" : "saved/generation-3/share-1")));
  CHECK_FALSE(fs::exists(folder / "saved/generation-2"));
  expect_to_finish(model, folder, 3, protocol::conservative);
}

TEST_CASE("per-rank files continue on fewer ranks with no gap or repeat", "[checkpoints]") {
  const scratch_folder folder;
  const shape model{4};
  for (const int ranks : {3, 4, 2}) {
    on_ranks(ranks, [&](const communicator& world) {
      logged run{world, model, protocol::optimistic, folder / "own.csv", lookback::output_scope::per_rank};
      const checkpoint_folder saved{folder / "saved"};
      if (ranks != 3) resume(run.sim, saved);
      run.sim.run_until(5);
      if (ranks == 3) save_checkpoint(run.sim, saved);
      run.sim.run_until(model.end);
    });
  }
  std::size_t bytes = 0;
  for (const char* name : {"own.0.csv", "own.1.csv", "own.2.csv", "own.3.csv"})
    bytes += std::max<std::size_t>(contents_of(folder / name).size(), 10) - 10;
  CHECK(bytes == uninterrupted_file(model, folder).size() - 10);
}

struct saved_run {
  saved_run() {
    on_ranks(2, [&](const communicator& world) {
      logged run{world, model, protocol::optimistic, folder / "out.csv"};
      run.sim.run_until(5);
      save_checkpoint(run.sim, checkpoint_folder{folder / "saved"});
    });
  }

  void expect_refusal(const shape& other, const std::string& reason,
                      const std::string& parameters = {}) const {
    on_ranks(3, [&](const communicator& world) {
      logged run{world, other, protocol::optimistic, folder / "out.csv"};
      CHECK_ERROR(
          (resume(run.sim, checkpoint_folder{folder / "saved", parameters}), run.sim.run_until(model.end)),
          reason);
    });
  }

  scratch_folder folder;
  shape model{4};
};

TEST_CASE_METHOD(saved_run, "a damaged checkpoint is refused with the reason", "[checkpoints]") {
  for (const char* name : {"saved/manifest", "saved/generation-1/share-1"}) {
    const std::string good = contents_of(folder / name);
    for (std::size_t at = 0; at < good.size(); at += 1 + at / 3) {
      std::string flipped = good;
      flipped[at] ^= 4;
      write_file(folder / name, flipped);
      expect_refusal(model, "corrupted");
      write_file(folder / name, good.substr(0, at));
      expect_refusal(model, "truncated");
    }
    write_file(folder / name, good.substr(0, 8) + '\3' + good.substr(9));
    expect_refusal(model, "has format version 3, so it is newer");
    write_file(folder / name, good.substr(0, 8) + '\1' + good.substr(9));
    expect_refusal(model, "corrupted");
    write_file(folder / name, good);
  }
  fs::copy_file(folder / "saved/generation-1/share-0", folder / "saved/generation-1/share-1",
                fs::copy_options::overwrite_existing);
  expect_refusal(model, "belongs to another checkpoint");
  fs::remove(folder / "saved/generation-1/share-1");
  expect_refusal(model, "share-1 is missing");
  fs::remove(folder / "saved/manifest");
  expect_refusal(model, "there is no checkpoint in");
}

TEST_CASE_METHOD(saved_run, "a checkpoint of another model, or without its output, is refused",
                 "[checkpoints]") {
  shape other = model;
  ++other.seed;
  expect_refusal(other, "from another model or seed. It has: seed 4;");
  other = model;
  ++other.counters;
  expect_refusal(other, "from another model");
  expect_refusal(model, "from another model", "load 0.9");
  on_ranks(2, [&](const communicator& world) {
    instance silent{world, model, {}};
    const checkpoint_folder saved{folder / "saved"};
    resume(silent.sim, saved);
    CHECK_ERROR(silent.sim.run_until(9), "would leave with a gap");
    instance stranger{world, other, {}};
    CHECK_ERROR(save_checkpoint(stranger.sim, saved), "give each a folder of its own");
  });
  fs::resize_file(folder / "out.csv", 3);
  expect_refusal(model, "out.csv, which is missing or shorter");
}

TEST_CASE_METHOD(saved_run, "a fresh run leaves another run's checkpoint and output alone", "[checkpoints]") {
  on_ranks(2, [&](const communicator& world) {
    logged run{world, model, protocol::optimistic, folder / "out.csv"};
    keep_checkpoints(run.sim, checkpoint_folder{folder / "saved"});
    CHECK_ERROR(run.sim.run_until(3), "holds another run's checkpoint");

    instance first{world, model, {}};
    instance second{world, model, {}};
    keep_checkpoints(first.sim, checkpoint_folder{folder / "busy"});
    first.sim.run_until(1);
    CHECK_ERROR(save_checkpoint(second.sim, checkpoint_folder{folder / "busy"}), "another run is writing");
  });
  expect_to_finish(model, folder, 1, protocol::sequential);
}

TEST_CASE_METHOD(saved_run, "a full disk or an unwritable folder leaves the last checkpoint intact",
                 "[checkpoints]") {
  rlimit roomy{};
  getrlimit(RLIMIT_FSIZE, &roomy);
  const rlimit full{100, roomy.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  std::string message;
  on_ranks(2, [&](const communicator& world) {
    logged run{world, model, protocol::optimistic, folder / "out.csv"};
    const checkpoint_folder saved{folder / "saved"};
    resume(run.sim, saved);
    run.sim.run_until(7);
    CHECK_ERROR(save_checkpoint(run.sim, checkpoint_folder{folder / "out.csv/saved"}), "Not a directory");
    setrlimit(RLIMIT_FSIZE, &full);
    message = error_of([&] { save_checkpoint(run.sim, saved); });
    setrlimit(RLIMIT_FSIZE, &roomy);
  });
  std::signal(SIGXFSZ, handler);
  CHECK(contains(message, "cannot write"));
  CHECK_FALSE(fs::exists(folder / "saved/generation-2"));
  expect_to_finish(model, folder, 3, protocol::optimistic);
}

// Never regenerate a fixture: every later version must open it as it is.
TEST_CASE("random models that move, are ended abruptly and resume give the oracle's result",
          "[checkpoints]") {
  int resumed = 0;
  for (std::uint64_t seed = 0; seed < setting("LOOKBACK_MODELS", 1200) / 40; ++seed) {
    CAPTURE(seed);
    const shape model{seed};
    const scratch_folder scratch;
    const checkpoint_folder folder{scratch / "saved"};
    bool finished = false;
    for (std::uint64_t life = 0; !finished; ++life) {
      const auto program = [&](const communicator& world) {
        instance run{world, model, {.protocol = parallel_protocols[(seed + life) % 3], .balancing = false}};
        force_moves(run.sim, seed + life);
        if (life > 0) resume(run.sim, folder);
        int saves = 0;
        const auto die_at_third = [&](ticks) {
          if (++saves == 3 && life < 3) throw std::runtime_error{"killed"};
        };
        keep_checkpoints(run.sim, folder, {.wall = std::chrono::microseconds{150}, .on_saved = die_at_third});
        if (error_of([&] { run.sim.run_until(model.end); }) == "killed") return;
        CHECK(without_output(run.outcome()) == without_output(reference(model)));
        finished = true;
      };
      on_ranks(static_cast<int>(2 + (seed + life) % 3), program, seed);
      resumed += life > 0 ? 1 : 0;
    }
  }
  CHECK(resumed > 10);
}

TEST_CASE("the stored checkpoints of all formats still open", "[checkpoints]") {
  const int format = GENERATE(1, 2);
  shape model{4};
  model.wakeups = true;
  model.shortest_timer = format == 1 ? 1 : 0;
  model.injections = format == 1 ? 0 : 3;
  on_ranks(3, [&](const communicator& world) {
    instance run{world, model, {}};
    resume(run.sim,
           checkpoint_folder{fs::path{LOOKBACK_FIXTURES} / ("simulation-" + std::to_string(format))});
    const ticks saved_at = run.sim.now();
    CHECK(saved_at > 0);
    run.sim.run_until(model.end);
    const expectation expected = interpret<ticks>(model, format > 1);
    CHECK(without_output(run.outcome()) == without_output(expected.outcome));
  });
}

}  // namespace
}  // namespace test::random_model
