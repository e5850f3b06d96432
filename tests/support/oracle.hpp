#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <functional>
#include <lookback/model/key.hpp>
#include <lookback/model/process_id.hpp>
#include <lookback/model/random.hpp>
#include <lookback/model/wakeup.hpp>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

namespace test {

/// The meaning of a model, by the manual: one map of events, handled in key order. Of the library it takes
/// only what a handler's signature needs: the types of ids, priorities and wake-ups, and the random numbers.
/// Its time is a 64-bit type, and every process type has windows and wake-ups.
template <class Time, class Record, class... Processes>
class oracle {
  using word = std::uint64_t;
  using process_id = lookback::process_id;

 public:
  struct tie_key {
    std::uint32_t depth;
    int priority;

    auto operator<=>(const tie_key&) const = default;
    std::uint64_t word() const { return depth * 4096 + static_cast<std::uint32_t>(priority + 2048); }
  };

  struct event_key {
    Time time;
    tie_key tie;
    word order;

    auto operator<=>(const event_key&) const = default;
  };

  struct context {
    oracle* world;
    event_key at;
    process_id receiver, from;
    Time looks_back_to;
    word hash;
    lookback::random_stream stream{hash};
    word next_id = lookback::mix(hash) >> 1;

    Time now() const { return at.time; }
    Time lookback_time() const { return looks_back_to; }
    const event_key& key() const { return at; }
    std::uint32_t depth() const { return at.tie.depth; }
    process_id self() const { return receiver; }
    process_id sender() const { return from; }
    lookback::random_stream& random() { return stream; }
    void emit(const Record& record) { world->records.push_back(record); }

    void send_at(process_id to, Time time, const auto& value, lookback::priority priority) {
      const word id = next_id++;
      const bool on_link = looks_back_to == now() && world->ordered_links;
      const word order = on_link ? world->link_order(time, self(), world->at(self()).sends++) : id;
      world->add_event({time, {time == now() ? depth() + 1 : 0, static_cast<int>(priority)}, order}, id, to,
                       self(), value);
    }
  };

  explicit oracle(word seed) : seed_{seed} {}

  bool ordered_links = true;
  std::vector<Record> records;
  word digest = 0, events = 0, link_ties = 0, instant_timers = 0;
  std::string error;

  void add(std::size_t count, auto&& make) {
    for (std::size_t index = 0; index < count; ++index) processes_.push_back({make(index)});
  }

  void inject(process_id to, Time time, const auto& value) {
    const word id = lookback::mix(lookback::mix(lookback::mix(seed_, injected_ + 1), ~word{})) >> 1;
    add_event({time, {0, 0}, link_order(time, process_id{0xfffffffe}, injected_++)}, id, to, to, value);
  }

  void visit(auto&& use) const {
    for (const process& each : processes_) std::visit(use, each.state);
  }

  void run_until(Time end) {
    for (std::uint32_t index = 0; index < processes_.size(); ++index) {
      const process_id self{index};
      context ctx{this, {0, {0, first}, 0}, self, self, 0, lookback::mix(lookback::mix(seed_), index)};
      std::visit([&](auto& state) { state.start(ctx); }, at(self).state);
      ask_for_wakeup(self, std::nullopt);
    }
    for (; !pending_.empty() && pending_.begin()->first.time < end && error.empty(); ++events) {
      const auto next = pending_.extract(pending_.begin());
      handle(next.key(), next.mapped());
    }
  }

 private:
  static constexpr int first = -2048;
  static constexpr std::uint32_t closing_depth = 100'000;

  struct event {
    word id;
    process_id to, from;
    std::function<void(context&)> run;
  };

  struct process {
    std::variant<Processes...> state;
    word sends = 0;
    std::optional<event_key> timer{};
    std::map<Time, word> wakeups_at{};
    std::tuple<Time, tie_key, process_id> last{};
  };

  static word hash_of(word id, Time time, process_id of) {
    return id + static_cast<word>(of) * 0xaf251af3b0f025b5 + std::bit_cast<word>(time) * 0xd1342543de82ef95;
  }

  word link_order(Time time, process_id sender, word count) const {
    const word salt = lookback::mix(lookback::mix(seed_), ~word{1});
    const __uint128_t product =
        __uint128_t{hash_of(salt, time, sender)} * (hash_of(salt, time, sender) ^ 0xe7037ed1a0b428db);
    return (static_cast<word>(product >> 64) ^ static_cast<word>(product)) / 2 + count;
  }

  process& at(process_id id) { return processes_.at(static_cast<std::size_t>(id)); }

  void add_event(const event_key& key, word id, process_id to, process_id from, const auto& value) {
    const auto run = [value](context& ctx) {
      const auto deliver = [&](auto& state) {
        ctx.looks_back_to = ctx.now() - state.window(value);
        state.handle(value, ctx);
      };
      std::visit(deliver, ctx.world->at(ctx.self()).state);
    };
    pending_.emplace(key, event{id, to, from, run});
  }

  void handle(const event_key& key, const event& next) {
    process& receiver = at(next.to);
    context ctx{this, key, next.to, next.from, key.time, hash_of(next.id, key.time, next.to)};
    digest += lookback::mix(ctx.hash);
    const std::tuple link{key.time, key.tie, next.from};
    link_ties += std::exchange(receiver.last, link) == link ? 1U : 0U;
    try {
      next.run(ctx);
    } catch (const std::exception& thrown) {
      error = lookback::detail::concat("process ", next.to, " at time ", key.time, ": ", thrown.what());
    }
    ask_for_wakeup(next.to, key);
  }

  /// A wake-up that is set for the time of the event that sets it is one step deeper than that event.
  void ask_for_wakeup(process_id self, const std::optional<event_key>& after) {
    process& sleeper = at(self);
    const auto due = std::visit([](const auto& state) { return state.next_wakeup(); }, sleeper.state);
    const std::optional<event_key> old = std::exchange(sleeper.timer, std::nullopt);
    const bool was_pending = old && pending_.erase(*old) == 1;
    if (!due) return;
    std::uint32_t depth = after && after->time == due->time ? after->tie.depth + 1 : 0;
    if (was_pending && old->time == due->time) depth = old->tie.depth;
    if (due->as_of == due->time) depth = std::max(depth, closing_depth);
    word id = lookback::mix(hash_of(lookback::mix(~seed_), due->time, self));
    if (const auto earlier = sleeper.wakeups_at.find(due->time); earlier != sleeper.wakeups_at.end())
      id = lookback::mix(id, earlier->second);
    const auto run = [this, as_of = std::min(due->as_of, due->time)](context& ctx) {
      ctx.looks_back_to = as_of;
      ++at(ctx.self()).wakeups_at[ctx.now()];
      instant_timers += ctx.depth() > 0 ? 1U : 0U;
      std::visit([&](auto& state) { state.wake(ctx); }, at(ctx.self()).state);
    };
    sleeper.timer = {due->time, {depth, first}, id};
    pending_.emplace(*sleeper.timer, event{id, self, self, run});
  }

  word seed_;
  word injected_ = 0;
  std::vector<process> processes_;
  std::map<event_key, event> pending_;
};

}  // namespace test
