#include <lookback/io/checkpoint.hpp>
#include <lookback/io/text_output.hpp>
#include <lookback/io/trace.hpp>
#include <set>

#include "support/harness.hpp"
#include "support/scripted.hpp"

namespace test::scripted {
namespace {

/// A program that names its checkpoint folder only after it has run.
struct logging_program {
  struct job {
    std::vector<std::string> files{"out.txt"};
    lookback::output_scope scope = lookback::output_scope::merged;
    int ranks = 2;
    std::uint64_t seed = 1;
    std::string resumes{};
    double end = 5;
    std::string saves{};
    std::string trace{};
  };

  /// Returns the error, which must be the same on every rank.
  std::string run(const job& given) const {
    std::set<std::string> errors;
    on_ranks(given.ranks, [&](const lookback::communicator& world) {
      auto sim = make(world, 6, lines, {.seed = given.seed});
      for (const std::string& name : given.files) {
        write_text(
            sim, folder / name, "count\n",
            [](const std::string& line, std::string& text) { text += line + '\n'; }, given.scope);
      }
      if (!given.trace.empty()) write_trace(sim, folder / given.trace);
      errors.insert(error_of([&] {
        if (!given.resumes.empty()) resume(sim, lookback::checkpoint_folder{folder / given.resumes});
        sim.run_until(given.end);
        if (!given.saves.empty()) save_checkpoint(sim, lookback::checkpoint_folder{folder / given.saves});
      }));
    });
    REQUIRE(errors.size() == 1);
    return *errors.begin();
  }

  void succeed(const job& given) const {
    const std::string message = run(given);
    CAPTURE(message);
    CHECK(message.empty());
  }

  void refuse(const job& given, const std::string& reason) const {
    const std::string message = run(given);
    CAPTURE(message);
    CHECK(contains(message, reason));
  }

  std::string output(const std::string& name = "out.txt") const { return contents_of(folder / name); }

  std::string uninterrupted(double end, std::uint64_t seed = 1) const {
    succeed({.files = {"whole.txt"}, .seed = seed, .end = end});
    return output("whole.txt");
  }

  scratch_folder folder;
  script lines = gossip();
};

TEST_CASE_METHOD(logging_program, "a run that forgets to resume destroys nothing", "[checkpoints]") {
  succeed({.saves = "saved"});
  write_file(folder / "other.txt", "earlier");
  std::filesystem::create_symlink("out.txt", folder / "link.txt");
  const std::string reason = "which this run would overwrite";
  refuse({.end = 2, .saves = "saved"}, reason);
  refuse({.files = {"other.txt", "link.txt"}, .seed = 2, .end = 9}, reason);
  refuse({.files = {}, .trace = "out.txt"}, reason);
  refuse({.files = {"saved/manifest"}}, "is part of a checkpoint");
  CHECK(output("other.txt") == "earlier");
  succeed({.ranks = 3, .resumes = "saved", .end = 9});
  CHECK(output() == uninterrupted(9));

  std::filesystem::rename(folder / "saved", folder / "moved");
  succeed({.resumes = "moved", .end = 7});
  refuse({}, reason);
}

TEST_CASE_METHOD(logging_program, "a file that no checkpoint continues is overwritten", "[checkpoints]") {
  succeed({.saves = "saved"});
  SECTION("the folder is gone") { std::filesystem::remove_all(folder / "saved"); }
  SECTION("the file is another") { write_file(folder / "out.txt", uninterrupted(9, 3)); }
  succeed({.seed = 2, .end = 3});
  CHECK(output() == uninterrupted(3, 2));
  CHECK_FALSE(std::filesystem::exists(folder / ".out.txt.checkpoints"));
}

TEST_CASE_METHOD(logging_program, "a resume refuses a file that is not the saved one", "[checkpoints]") {
  succeed({.files = {"first.txt", "out.txt"}, .saves = "saved"});
  succeed({.files = {"first.txt", "out.txt"}, .resumes = "saved", .end = 7});
  const std::string stranger = uninterrupted(9, 2);
  write_file(folder / "out.txt", stranger);
  refuse({.files = {"first.txt", "out.txt"}, .resumes = "saved"}, "not the file that was saved");
  CHECK(output() == stranger);
  CHECK(output("first.txt") == uninterrupted(7));
}

TEST_CASE_METHOD(logging_program, "a resume must continue every file", "[checkpoints]") {
  const auto scope = GENERATE(lookback::output_scope::merged, lookback::output_scope::per_rank);
  succeed({.files = {"a.txt", "b.txt"}, .scope = scope, .saves = "saved"});
  refuse({.files = {"a.txt"}, .scope = scope, .resumes = "saved", .end = 7}, "would leave with a gap");
  refuse({.files = {"/dev/null"}, .resumes = "saved", .end = 7}, "would leave with a gap");
  succeed({.files = {"b.txt", "a.txt"}, .scope = scope, .ranks = 1, .resumes = "saved", .saves = "again"});
  succeed({.files = {"b.txt", "a.txt"}, .scope = scope, .ranks = 3, .resumes = "again", .end = 7});
}

TEST_CASE_METHOD(logging_program, "resuming an early checkpoint spares the later ones", "[checkpoints]") {
  succeed({.end = 3, .saves = "early"});
  succeed({.resumes = "early", .end = 6, .saves = "middle"});
  succeed({.resumes = "middle", .end = 9, .saves = "late"});
  for (const auto& [from, end] :
       {std::pair{"early", 4}, {"late", 12}, {"early", 3}, {"middle", 7}, {"late", 9}}) {
    succeed({.resumes = from, .end = static_cast<double>(end)});
    CHECK(output() == uninterrupted(end));
  }
}

TEST_CASE_METHOD(logging_program, "a fresh run on fewer ranks leaves no stale file", "[checkpoints]") {
  constexpr auto per_rank = lookback::output_scope::per_rank;
  write_file(folder / "out.2024.txt", "count\n");
  succeed({.scope = per_rank, .ranks = 5, .saves = "saved"});
  refuse({.scope = per_rank}, "which this run would overwrite");
  CHECK(std::filesystem::exists(folder / "out.4.txt"));
  std::filesystem::remove_all(folder / "saved");
  succeed({.scope = per_rank});
  for (const char* stale : {"out.2.txt", "out.3.txt", "out.4.txt"})
    CHECK_FALSE(std::filesystem::exists(folder / stale));
  CHECK(output("out.0.txt").size() + output("out.1.txt").size() == uninterrupted(5).size() + 6);
  CHECK(output("out.2024.txt") == "count\n");
}

TEST_CASE_METHOD(logging_program, "two outputs on one file are refused under any names", "[io]") {
  write_file(folder / "out.txt", "earlier");
  std::filesystem::create_hard_link(folder / "out.txt", folder / "hard.txt");
  std::filesystem::create_symlink("new.txt", folder / "dangling.txt");
  refuse({.files = {"out.txt", "./out.txt"}}, "are the same file");
  refuse({.files = {"out.txt", "hard.txt"}}, "are the same file");
  refuse({.files = {"new.txt", "dangling.txt"}}, "are the same file");
  refuse({.trace = "out.txt"}, "are the same file");
  refuse({.scope = lookback::output_scope::per_rank, .trace = "out.1.txt"}, "are the same file");
  CHECK(output() == "earlier");
  succeed({.files = {"/dev/null", "/dev/null"}});
}

}  // namespace
}  // namespace test::scripted
