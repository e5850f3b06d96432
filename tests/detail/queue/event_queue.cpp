#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <lookback/detail/event/event.hpp>
#include <lookback/detail/queue/event_queue.hpp>
#include <lookback/model/random.hpp>
#include <set>
#include <vector>

#include "support/catch.hpp"

namespace test {
namespace {

using entry = lookback::detail::basic_event<double, 8, true>;

TEST_CASE("the queue agrees with a sorted set on every kind of delay", "[queue]") {
  using delay = std::function<double(lookback::random_stream&, int step)>;
  const std::vector<delay> delays{
      [](auto& random, int) { return random.exponential(); },
      [](auto&, int) { return 1.0; },
      [](auto& random, int step) { return step == 0 ? 1 : 1e-11 * random.uniform(); },  // close to ties
      [](auto& random, int) { return static_cast<double>(random.below(3)); },
      [](auto& random, int) { return random.exponential(random.bernoulli(0.9) ? 1e-3 : 1e3); },
      [](auto& random, int) { return std::pow(1 - random.uniform(), -3); },
      [](auto& random, int step) { return step == 5 ? 1e300 : random.uniform(); },
      [](auto& random, int step) { return random.exponential(step / 4000 % 2 == 0 ? 1e3 : 1e-3); }};
  std::size_t drained = 0;
  for (std::size_t trial = 0; trial < 4 * delays.size(); ++trial) {
    CAPTURE(trial);
    const std::size_t size = std::array<std::size_t, 4>{3, 60, 110, 5000}[trial / delays.size()];
    lookback::random_stream random{trial};
    lookback::detail::event_queue<entry> queue;
    std::set<entry> sorted;
    std::set<entry::key_type> keys;
    double now = 0;
    bool agreed = true;
    for (int step = 0; step < 30'000 && agreed; ++step) {
      if (random.below(2 * size) >= sorted.size()) {
        entry made{};
        made.time = now + delays[trial % delays.size()](random, step);
        made.lookback = random.bernoulli(0.1) ? made.time - random.exponential(5) : made.time;
        made.tie = {random.below(2U), 0};
        made.order = random();
        queue.push(made);
        sorted.insert(made);
        keys.insert(made.key());
      } else if (trial % 2 == trial / delays.size() % 2 && random.below(size / 4 + 20) == 0) {
        const auto limit = std::next(sorted.begin(), random.below(std::ssize(sorted) / 4 + 1))->coordinate();
        const std::uint64_t left = queue.drain_before(limit, 1 + random.below(size), [&](const entry& early) {
          agreed = agreed && early.coordinate() < limit && sorted.erase(early) == 1;
          drained += keys.erase(early.key());
        });
        agreed = agreed && left <= sorted.begin()->coordinate();
      } else {
        agreed = queue.least_key(entry::key_type::none()) == *keys.begin() &&
                 queue.top()->order == sorted.begin()->order;
        now = std::max(now, std::min(queue.top()->lookback, 1e200));
        keys.erase(sorted.extract(sorted.begin()).value().key());
        queue.pop();
      }
      if (step == 20'000) {
        const auto odd = [](const auto& each) { return each.order % 2 == 1; };
        queue.erase_if(odd);
        std::erase_if(sorted, odd);
        std::erase_if(keys, odd);
      }
      agreed = agreed && queue.size() == sorted.size();
    }
    CHECK(agreed);
  }
  CHECK(drained > 1000);
}

TEST_CASE("a run of ties too long for the cache comes out in order", "[queue]") {
  lookback::detail::event_queue<entry> queue;
  lookback::random_stream random{1};
  std::vector<std::uint64_t> ids(40'000);
  for (std::uint64_t& id : ids) {
    entry made{};
    made.time = made.lookback = 1;
    made.order = id = random();
    queue.push(made);
  }
  std::ranges::sort(ids);
  CHECK(std::ranges::all_of(ids, [&](std::uint64_t id) {
    const bool next = queue.top()->order == id;
    queue.pop();
    return next;
  }));
}

TEST_CASE("many entries with one key come out in the order of their sends", "[queue]") {
  lookback::detail::event_queue<entry> queue;
  constexpr std::uint64_t count = 101;
  for (std::uint64_t index = 0; index < count; ++index) {
    entry made{};
    made.time = made.lookback = 1;
    made.serial = index * 37 % count;
    queue.push(made);
  }
  for (std::uint64_t serial = 0; serial < count; ++serial, queue.pop())
    REQUIRE(queue.top()->serial == serial);
}

TEST_CASE("the least key among tied look-back times is found without a scan", "[queue]") {
  lookback::detail::ladder<entry> queue;
  lookback::random_stream random{1};
  std::set<double> times;
  const auto push = [&] {
    entry made{};
    made.time = random.uniform();
    made.lookback = -lookback::forever<>;
    times.insert(queue.push(made).time);
  };
  for (int count = 0; count < 10'000; ++count) push();
  std::size_t most_visited = 0;
  bool agreed = true;
  for (int step = 0; step < 10'000; ++step) {
    times.erase(queue.top()->time);
    queue.pop();
    push();
    double least = lookback::forever<>;
    std::size_t visited = 0;
    queue.for_each_candidate([&](const entry& each) { least = std::min(least, each.time), ++visited; },
                             least);
    agreed = agreed && least == *times.begin();
    most_visited = std::max(most_visited, visited);
  }
  CHECK(agreed);
  CHECK(most_visited < 10);
}

TEST_CASE("entries at the least possible time stay in order across an erase", "[queue]") {
  lookback::detail::event_queue<lookback::detail::basic_event<std::uint64_t, 8, false>> queue;
  const auto push = [&](std::uint64_t id) {
    lookback::detail::basic_event<std::uint64_t, 8, false> made{};
    made.order = id;
    queue.push(made);
  };
  push(1);
  queue.erase_if([](const auto&) { return false; });
  push(2);
  CHECK(queue.top()->order == 1);
}

}  // namespace
}  // namespace test
