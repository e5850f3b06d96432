#include <lookback/detail/queue/pending_set.hpp>
#include <lookback/model/random.hpp>
#include <set>

#include "support/catch.hpp"

namespace test {
namespace {

struct windowed {
  static double window(int /*value*/) { return 1; }
};

using windowed_model = lookback::detail::model<windowed, int, double, lookback::no_output>;
using queued = lookback::detail::event<windowed_model>;
using lookback::detail::event_status;
using key_type = queued::key_type;

TEST_CASE(
    "a pending set without lookahead gives exactly the safe events, and each anti-message before its event",
    "[queue]") {
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    CAPTURE(seed);
    lookback::random_stream random{seed};
    lookback::detail::payloads<windowed_model> values;
    lookback::detail::pending_set<windowed_model> events{values};
    std::set<queued> pending;
    const auto send = [&](double now) {
      queued made{};
      // Times on a grid tie with one another, and with look-back times.
      made.time = now + (1 + std::floor(random.exponential(256))) / 256;
      made.lookback = made.time - static_cast<double>(random.below(40)) / 256;
      made.status = event_status::ordinary;
      made.order = made.serial = random();
      pending.insert(events.push(made));
      return made;
    };
    for (int count = 0; count < 1500; ++count) {
      queued anti = send(0);
      anti.status = event_status::anti_message;
      if (seed % 2 == 1 && count % 50 == 0) pending.insert(events.push(anti));
    }

    std::size_t out_of_order = 0;
    bool agreed = true;
    for (int round = 0; round < 200 && agreed; ++round) {
      const key_type gvt = events.least_key(key_type::none());
      const key_type cap = seed % 3 == 0 ? key_type::before(gvt.time + 0.1) : key_type::none();
      const auto allowed = [&](const queued& each) {
        return each.vlt_key() < gvt.next_depth() && each.key() < cap;
      };
      agreed = gvt == std::ranges::min(pending, {}, &queued::key).key();
      events.set_limits(
          {gvt.next_depth(), lookback::detail::long_ago<double>, cap, gvt.time, 8U << seed % 8});
      while (const queued* taken = events.take(lookback::forever<>)) {
        const queued next = *taken;
        if (next.order != pending.begin()->order) ++out_of_order;
        agreed = agreed && allowed(next) && pending.erase(next) == 1;
        if (next.is_anti()) {
          queued twin = next;
          twin.status = event_status::ordinary;
          agreed = agreed && events.annihilate(next) && pending.erase(twin) == 1;
        }
        send(next.time);
      }
      agreed = agreed && std::ranges::none_of(pending, allowed) && events.size() == pending.size();
    }
    CHECK(agreed);
    CHECK(out_of_order > 0);
  }
}

}  // namespace
}  // namespace test
