#include <lookback/io/checkpoint.hpp>
#include <lookback/io/text_output.hpp>

#include "support/harness.hpp"
#include "support/injected_faults.hpp"
#include "support/scripted.hpp"

namespace test::scripted {
namespace {

struct on_network_file_system {
  double time_of_checkpoint() const {
    double time = -1;
    on_ranks(1, [&](const lookback::communicator& world) {
      auto sim = make(world, 6, lines);
      resume(sim, lookback::checkpoint_folder{folder / "saved"});
      time = sim.now();
    });
    return time;
  }

  scratch_folder folder;
  script lines = gossip();
  injected_faults faults;
};

TEST_CASE_METHOD(on_network_file_system, "a rename in doubt deletes nothing that the manifest may name",
                 "[checkpoints]") {
  using renaming = injected_faults::renaming;
  on_ranks(2, [&](const lookback::communicator& world) {
    auto sim = make(world, 6, lines);
    const lookback::checkpoint_folder saved{folder / "saved"};
    save_checkpoint(sim, saved);
    sim.run_until(1);
    faults.renames = renaming::succeeds_but_reports_failure;
    save_checkpoint(sim, saved);
    sim.run_until(2);
    faults.renames = renaming::fails;
    for (int again = 0; again < 2; ++again) CHECK_ERROR(save_checkpoint(sim, saved), "cannot publish");
  });
  CHECK(time_of_checkpoint() == 1);
  faults.renames = renaming::works;
  std::filesystem::rename(folder / "saved/generation-3/manifest",
                          folder / "saved/manifest");  // it took effect late
  CHECK(time_of_checkpoint() == 2);
}

TEST_CASE_METHOD(on_network_file_system, "a failure to close a file is an error", "[checkpoints]") {
  const std::string name = GENERATE("out.txt", "share-1", "manifest");
  on_ranks(2, [&](const lookback::communicator& world) {
    auto sim = make(world, 6, lines);
    write_text(sim, folder / "out.txt", "", [](const std::string& line, std::string& text) { text += line; });
    const lookback::checkpoint_folder saved{folder / "saved"};
    save_checkpoint(sim, saved);
    sim.run_until(1);
    faults.closing_fails_for = name;
    CHECK_ERROR(name == "out.txt" ? void(sim.run_until(2)) : save_checkpoint(sim, saved),
                name + ": Disk quota");
  });
  CHECK(time_of_checkpoint() == 0);
}

TEST_CASE_METHOD(on_network_file_system, "without locks, the second job to publish notices the first",
                 "[checkpoints]") {
  faults.locks_are_local = true;
  const bool both_resume = GENERATE(false, true);
  on_ranks(2, [&](const lookback::communicator& world) {
    if (both_resume) {
      auto origin = make(world, 6, lines);
      save_checkpoint(origin, lookback::checkpoint_folder{folder / "saved"});
    }
    const auto start = [&](double end) {
      std::pair job{make(world, 6, lines), lookback::checkpoint_folder{folder / "saved"}};
      if (both_resume) resume(job.first, job.second);
      keep_checkpoints(job.first, job.second);
      job.first.run_until(end);
      return job;
    };
    auto first = start(1);
    auto second = start(2);
    save_checkpoint(first.first, first.second);
    CHECK_ERROR(save_checkpoint(second.first, second.second), "holds another run's checkpoint");
    save_checkpoint(first.first, first.second);
  });
  CHECK(time_of_checkpoint() == 1);
}

TEST_CASE("has_checkpoint follows any spelling of a folder", "[checkpoints]") {
  const scratch_folder folder;
  std::filesystem::create_directories(folder / "runs/saved");
  std::filesystem::create_directory_symlink("runs", folder / "link");
  const auto has = [&](const char* name) {
    return lookback::checkpoint_folder{folder / name}.has_checkpoint();
  };
  CHECK_FALSE(has("runs/saved"));
  write_file(folder / "runs/saved/manifest", "");
  for (const char* name : {"runs/saved", "link/saved/", "./runs/../runs//saved"}) CHECK(has(name));
  for (const char* name : {"runs", "none/saved", "runs/saved/manifest"}) CHECK_FALSE(has(name));
}

}  // namespace
}  // namespace test::scripted
