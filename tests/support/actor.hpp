#pragma once

#include <functional>
#include <lookback/model/context.hpp>
#include <optional>
#include <string>
#include <vector>

/// A model whose handlers are given by each test, so that many small tests share one compiled engine.
namespace test::scripted {

struct signal {
  std::int64_t value = 0;
  double window = 0;
};

struct parcel {
  std::string content;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & content;
  }
};

struct actor;
using model = lookback::detail::model<actor, lookback::one_of<signal, parcel>, double, std::string>;

struct script;

struct actor {
  static constexpr bool speculative = true;

  const script* lines;
  std::vector<std::int64_t> seen{};
  std::int64_t count = 0;
  std::optional<double> timer{};
  std::optional<double> as_of{};

  void start(auto& ctx);
  void handle(const signal& got, auto& ctx);
  void handle(const parcel& got, auto& ctx);
  void wake(auto& ctx);
  static double window(const signal& got) { return got.window; }

  std::optional<lookback::wakeup<>> next_wakeup() const {
    if (!timer) return std::nullopt;
    return {{*timer, as_of.value_or(lookback::forever<>)}};
  }

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & seen & count & timer & as_of;
  }
};

using context = lookback::context<model>;

struct script {
  std::function<void(actor&, context&)> start = [](actor&, context&) {};
  std::function<void(actor&, const signal&, context&)> on_signal =
      [](actor& self, const signal& got, context&) { self.seen.push_back(got.value); };
  std::function<void(actor&, const parcel&, context&)> on_parcel = [](actor&, const parcel&, context&) {};
  std::function<void(actor&, context&)> wake = [](actor& self, context&) { self.timer.reset(); };
};

void actor::start(auto& ctx) { lines->start(*this, ctx); }
void actor::handle(const signal& got, auto& ctx) { lines->on_signal(*this, got, ctx); }
void actor::handle(const parcel& got, auto& ctx) { lines->on_parcel(*this, got, ctx); }
void actor::wake(auto& ctx) { lines->wake(*this, ctx); }

constexpr lookback::process_id id(std::size_t index) { return static_cast<lookback::process_id>(index); }
constexpr std::size_t index(lookback::process_id of) { return static_cast<std::size_t>(of); }

}  // namespace test::scripted
