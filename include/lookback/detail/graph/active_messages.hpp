#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <unordered_map>
#include <utility>

#include "lookback/detail/net/collective_guard.hpp"
#include "lookback/graph/node.hpp"

namespace lookback::detail {

enum class topic : std::uint8_t {
  // The structure. Each goes to the owner of its subject, if need be by way of the directory.
  link,     ///< at the source
  attach,   ///< at the target
  confirm,  ///< at the source again
  remove,
  drop,  ///< the subject's neighbour has been removed
  post,
  // The directory, and the answer to a change that is made at once.
  enrol,
  relocate,
  withdraw,
  done,
  // Locks.
  request,
  grant,
  release,
  follow_wait,
  follow_hold,
};

/// The fixed part of every message between the ranks of a graph. Each topic uses the fields that it needs.
struct message {
  topic about;
  bool erases : 1 = false;
  bool known : 1 = false;
  bool if_present : 1 = false;  ///< it is no error if the subject is unknown
  bool exclusive : 1 = false;
  bool moves_data : 1 = false;
  bool already_held : 1 = false;
  lookback::layer layer{};
  float weight = 0;
  node_id subject{};
  node_id other{};
  int rank = any_rank;
  int origin = any_rank;  ///< the rank that waits for the outcome
  std::uint32_t ticket = 0;
  std::uint32_t origin_ticket = 0;
  std::uint64_t payload_bytes = 0;
};

/// Sends messages in batches, serves those that arrive, and detects when none is left anywhere.
class active_messages {
 public:
  using handler = std::function<void(const message&, byte_view payload)>;

  active_messages(const communicator& group, handler serve) : network{group}, serve_{std::move(serve)} {}

  endpoint network;
  collective_guard others{network};

  /// An error met while serving others. It is raised on all ranks by the next collective call.
  std::string fault;

  void note_fault(std::string text) {
    if (fault.empty()) fault = std::move(text);
  }

  /// A message to this rank is served at once.
  void send(int to, message head, byte_view payload = {}) {
    head.payload_bytes = payload.size();
    if (to == network.rank()) return serve_(head, payload);
    bytes& batch = outboxes_[to];
    if (batch.empty()) filled_.push_back(to);
    writer out{batch};
    out.write(head);
    if (!payload.empty()) out.write_bytes(payload);
    if (batch.size() >= eager_bytes) flush();
  }

  void flush() {
    for (const int to : filled_) {
      bytes& batch = outboxes_[to];
      network.send(to, channel::data, batch);
      batch.clear();
      ++counts_.sent;
    }
    filled_.clear();
  }

  /// Serves one batch if one has arrived, and sends what is waiting.
  bool serve_one() {
    const bool arrived = network.size() > 1 && network.receive(any_rank, channel::data, incoming_);
    if (arrived) {
      ++counts_.received;
      for (reader in{incoming_}; !in.done();) {
        const auto head = in.read<message>();
        serve_(head, in.read_bytes(head.payload_bytes));
      }
    }
    flush();
    return arrived;
  }

  void serve_all() {
    while (serve_one()) {
    }
  }

  void serve_until(auto&& satisfied) {
    flush();
    while (!satisfied()) serve_or_idle();
  }

  /// Collective: serves until all ranks are in this call and no message is left. Returns the union of the
  /// flags of all ranks.
  unsigned meet(collective_call call, const std::function<unsigned()>& flags) {
    const wave all = quiesce(flags, others.answer(call));
    others.require_agreement(all.calls);
    return all.flags;
  }

  /// Collective: the last call. Goes on serving until all ranks are done.
  void leave() {
    attempt([&] {
      quiesce(no_flags, others.farewell());
      network.finish_sends(channel::data);
    });
  }

  /// Collective: calls `run`, which sends, for every waiting item, and serves until all is done. Ranks go in
  /// step, so that none buries another under messages.
  void run_all(auto& waiting, auto&& run) {
    const auto items = std::exchange(waiting, {});
    std::size_t done = 0;
    do {
      for (const std::size_t end = std::min(items.size(), done + items_per_wave); done < end; ++done)
        run(items[done]);
    } while (quiesce([&] { return done < items.size() ? 1U : 0U; }).flags != 0);
  }

  /// Collective: serves until no message is left.
  void quiesce() { quiesce(no_flags); }

 private:
  static constexpr std::size_t items_per_wave = 4096;

  struct wave {
    std::uint64_t sent = 0;
    std::uint64_t received = 0;
    unsigned flags = 0;
    roll calls{};

    friend wave operator+(const wave& low, const wave& high) {
      return {low.sent + high.sent, low.received + high.received, low.flags | high.flags,
              low.calls + high.calls};
    }
  };

  static unsigned no_flags() { return 0; }

  /// Serving may send more, so the counts must balance and be those of the wave before (Mattern's four
  /// counters, 1987).
  wave quiesce(const std::function<unsigned()>& flags, const roll& call = {}) {
    while (true) {
      serve_all();
      const wave own{counts_.sent, counts_.received, flags(), call};
      const wave all = all_reduce(
          network, own, std::plus<>{}, [&] { serve_or_idle(); }, channel::roll_call);
      const wave before = std::exchange(last_wave_, all);
      if (all.sent == all.received && all.sent == before.received) return all;
    }
  }

  void serve_or_idle() {
    if (!serve_one()) others.idle();
  }

  handler serve_;
  std::unordered_map<int, bytes> outboxes_;
  std::vector<int> filled_;
  bytes incoming_;
  wave counts_;
  wave last_wave_;
};

}  // namespace lookback::detail
