// Speculation is the model's to allow.

#include <sys/wait.h>

#include <coroutine>
#include <csignal>
#include <cstdio>
#include <lookback/check.hpp>
#include <map>
#include <memory>
#include <variant>

#include "support/harness.hpp"

namespace test::stock {
namespace {

using lookback::communicator;
using lookback::protocol;
using lookback::detail::deeply_copyable;

enum class step { produce, deliver, consume };

/// Process 0 sends a part at each whole time, with delay 0.25, and process 1 takes one 0.75 after that time.
/// In key order, its stock is never empty.
template <class Extra>
struct trader : Extra {
  const std::function<void()>* if_empty;
  int stock = 0;

  bool operator==(const trader& other) const {
    return stock == other.stock && this->counted() == other.counted();
  }

  void start(auto& ctx) {
    ctx.self() == lookback::process_id{} ? ctx.send(ctx.self(), 0, step::produce)
                                         : ctx.send(ctx.self(), 0.75, step::consume);
  }

  void handle(step next, auto& ctx) {
    if (next != step::deliver) ctx.send(ctx.self(), 1, next);
    if (next == step::produce) ctx.send(ctx.processes()[1], 0.25, step::deliver);
    if (next == step::consume && stock == 0) (*if_empty)();
    stock += next == step::deliver ? 1 : next == step::consume ? -1 : 0;
    this->count();
  }
};

struct shared_count {
  std::shared_ptr<long> handled = std::make_shared<long>();
  void count() const { ++*handled; }
  long counted() const { return *handled; }
};

/// Counts in a coroutine's frame, which a copy of the handle would share.
struct frame_count {
  struct promise_type {
    long handled = 0;

    frame_count get_return_object() { return frame_count{handle::from_promise(*this)}; }
    static std::suspend_always initial_suspend() { return {}; }
    static std::suspend_always final_suspend() noexcept { return {}; }
    static void unhandled_exception() {}
    static void return_void() {}
    std::suspend_always yield_value(long count) {
      handled = count;
      return {};
    }
  };
  using handle = std::coroutine_handle<promise_type>;

  static frame_count counting() {
    for (long count = 1;; ++count) co_yield count;
  }

  handle frame = counting().frame;
  void count() const { frame.resume(); }
  long counted() const { return frame.promise().handled; }
};

struct owned_counts {
  std::vector<std::unique_ptr<long>> handled;
  void count() { handled.push_back(std::make_unique<long>()); }
  long counted() const { return std::ssize(handled); }
};

struct declared {
  static constexpr bool speculative = true;
  long handled = 0;
  void count() { ++handled; }
  long counted() const { return handled; }
};

template <class Extra>
struct market {
  explicit market(const communicator& world, const lookback::options<>& options = {.quiet = true})
      : sim{world, options} {
    sim.add(2, [&](std::size_t) { return trader<Extra>{{}, &if_empty}; });
  }

  market(const market&) = delete;
  market& operator=(const market&) = delete;

  long run() {
    sim.run_until(500);
    return sim.reduce(0L, &Extra::counted);
  }

  int empty_stocks = 0;
  std::function<void()> if_empty = [this] { ++empty_stocks; };
  lookback::simulation<trader<Extra>, step> sim;
};

/// Runs `work` in a child process, and returns what it wrote to standard error and the signal that ended it.
std::pair<std::string, int> in_child(const std::function<void()>& work) {
  const scratch_folder folder;
  const pid_t child = fork();
  if (child == 0) {
    std::signal(SIGABRT, SIG_DFL);
    if (std::freopen((folder / "errors").c_str(), "w", stderr) == nullptr) _exit(1);
    std::setvbuf(stderr, nullptr, _IONBF, 0);
    std::fputs(error_of(work).c_str(), stderr);
    _exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return {contents_of(folder / "errors"), WIFSIGNALED(status) ? WTERMSIG(status) : 0};
}

TEST_CASE("a model that has not allowed speculation meets only real states, and is never copied", "[ranks]") {
  on_every_world([](const communicator& world) {
    market<shared_count> sharing{world};
    CHECK(sharing.run() == 1500);
    CHECK(sharing.empty_stocks == 0);
    CHECK(sharing.sim.statistics().events_undone == 0);
    CHECK(market<owned_counts>{world}.run() == 1500);
    market<frame_count> resuming{world};
    CHECK(resuming.run() == 1500);
    resuming.sim.visit([](lookback::process_id, const frame_count& each) { each.frame.destroy(); });
    CHECK_ERROR((market<owned_counts>{world, {.protocol = protocol::optimistic}}),
                "cannot be copied and assigned");
  });
}

TEST_CASE("a declaration, or the optimistic protocol, allows speculation", "[engine]") {
  on_ranks(2, [](const communicator& world) {
    market<declared> allowed{world};
    CHECK(allowed.run() == 1500);
    CHECK(allowed.sim.statistics().events_undone > 0);
    market<shared_count> forced{world, {.protocol = protocol::optimistic}};
    forced.run();
    CHECK(forced.sim.statistics().events_undone > 0);
  });
}

TEST_CASE("a model that gets no parallelism is told so once, unless it is quiet", "[engine]") {
  const auto errors_of = [](int ranks, const lookback::options<>& options) {
    const auto twice = [&](const communicator& world) {
      for (int replication = 0; replication < 2; ++replication) market<shared_count>{world, options}.run();
    };
    return in_child([&] { on_ranks(ranks, twice); }).first;
  };
  const std::string notice = errors_of(3, {});
  CHECK(std::ranges::count(notice, '\n') == 1);
  for (const char* part : {"lookahead", "windows", "speculative = true", "::shared_count>", "quiet"})
    CHECK(contains(notice, part));
  CHECK(errors_of(3, {.quiet = true}).empty());
  CHECK(errors_of(3, {.protocol = protocol::conservative}).empty());
  CHECK(errors_of(1, {}).empty());
}

TEST_CASE("the check mode shows a crash that only speculation would cause, and names the event", "[check]") {
  const auto checked = [&]<class Extra>(std::type_identity<Extra>, const std::function<void()>& if_empty) {
    return in_child([&] {
      on_ranks(1, [&](const communicator& world) {
        market<Extra> model{world};
        model.if_empty = if_empty;
        check(model.sim, 20);
      });
    });
  };
  const auto [errors, ended_by] = checked(std::type_identity<declared>{}, std::abort);
  CHECK(ended_by == SIGABRT);
  CHECK(contains(errors, "lookback: the check begins a trial of speculation at process 1"));
  CHECK(contains(errors, "lookback: crashed in a trial of speculation at process 1"));
  CHECK(contains(errors, "step at time 0.75 (window 0, from process 1) comes before the"));
  const auto throwing = checked(std::type_identity<declared>{}, [] { throw std::runtime_error{"empty"}; });
  CHECK((throwing.second == 0 && !contains(throwing.first, "empty")));
}

TEST_CASE("the check mode refuses a process that it cannot copy", "[check]") {
  on_ranks(1, [](const communicator& world) {
    market<owned_counts> model{world};
    CHECK_ERROR(check(model.sim, 20), "cannot copy and assign test::stock::");
  });
}

struct tree {
  std::vector<tree> children;
  std::optional<std::string> label;
};

template <class Member>
struct holder {
  int first;
  std::optional<int> second;
  Member held;
  std::string last;
};

using owner = std::unique_ptr<int>;
static_assert(deeply_copyable<holder<tree>> && deeply_copyable<holder<std::shared_ptr<owner>>> &&
              deeply_copyable<holder<std::map<int, std::variant<int, std::string>>>>);
static_assert(!deeply_copyable<holder<owner>> && !deeply_copyable<holder<std::map<int, owner>>> &&
              !deeply_copyable<holder<std::vector<holder<std::vector<owner>>>>> &&
              !deeply_copyable<holder<std::tuple<int, std::vector<owner>>>> &&
              !deeply_copyable<holder<std::optional<std::vector<owner>>>>);

}  // namespace
}  // namespace test::stock
