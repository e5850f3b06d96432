#pragma once

#include <array>
#include <cstdint>
#include <lookback/simulation.hpp>

/// PHOLD (Fujimoto, 1990), made order-sensitive: every event is hashed into its process's state, and the
/// state helps choose the next destination. A wrong order or a faulty rollback therefore changes the digest.
namespace phold {

struct parameters {
  std::size_t processes = 1024;
  std::size_t start_events = 16;
  double remote = 0.25;
  double lookahead = 0.1;
  double window = 0;
};

struct message {
  std::uint64_t token;
};

/// One half of the hash decides whether an event leaves, and the other where it goes.
inline lookback::process_id destination(std::uint64_t hash, lookback::process_id self, std::size_t processes,
                                        double remote) {
  const bool leaves = static_cast<std::uint32_t>(hash) < remote * 0x1p32;
  const lookback::process_id anyone{static_cast<std::uint32_t>((hash >> 32) * processes >> 32)};
  return std::array{self, anyone}[leaves];  // a branch could not be predicted
}

/// Remembers every event at once.
struct present_memory {
  std::uint64_t hash = 0;

  static present_memory initial(const parameters& /*model*/) { return {}; }

  std::uint64_t absorb(const auto& /*ctx*/, std::uint64_t token) { return hash = lookback::mix(hash, token); }
};

/// Recalls exactly the events that are at least a window old, so that window is valid and no wider one is.
struct past_memory {
  struct hash_in {
    std::uint64_t operator()(std::uint64_t hash, std::uint64_t token) const {
      return lookback::mix(hash, token);
    }
  };
  using history = lookback::timeline<std::uint64_t, hash_in>;

  history hashes;

  static past_memory initial(const parameters& model) { return {history{model.window}}; }

  std::uint64_t absorb(const auto& ctx, std::uint64_t token) {
    hashes.record(ctx, token);
    return lookback::mix(hashes.read(ctx), token);
  }
};

template <class Memory>
struct process {
  static constexpr bool speculative = true;

  lookback::constant<parameters> model;
  Memory memory;

  void start(auto& ctx) {
    for (std::size_t sent = 0; sent < model->start_events; ++sent)
      ctx.send(ctx.self(), delay(ctx), message{ctx.random()()});
  }

  void handle(const message& received, auto& ctx) {
    const std::uint64_t hash = memory.absorb(ctx, received.token);
    ctx.send(destination(hash, ctx.self(), model->processes, model->remote), delay(ctx), message{hash});
  }

  double window(const message& /*received*/) const
    requires std::same_as<Memory, past_memory>
  {
    return model->window;
  }

  double delay(auto& ctx) const { return model->lookahead + ctx.random().exponential(1 - model->lookahead); }
};

template <class Memory>
using simulation = lookback::simulation<process<Memory>, message>;

template <class Memory>
simulation<Memory> make(const lookback::communicator& world, lookback::options<> options,
                        const parameters& model) {
  options.lookahead = model.lookahead;
  simulation<Memory> sim{world, options};
  const lookback::constant<parameters> shared = sim.share(model);
  sim.add(model.processes, [&](std::size_t) { return process<Memory>{shared, Memory::initial(model)}; });
  return sim;
}

}  // namespace phold
