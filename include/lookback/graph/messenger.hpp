#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <unordered_map>
#include <utility>

#include "lookback/graph/node.hpp"
#include "lookback/transport/collectives.hpp"

namespace lookback::detail {

enum class topic : std::uint8_t {
  gone,  ///< the sender has left without waiting for the others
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
class messenger {
 public:
  using handler = std::function<void(const message&, byte_view payload)>;

  messenger(const communicator& group, handler serve) : network{group}, serve_{std::move(serve)} {}

  endpoint network;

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
        if (head.about == topic::gone) {
          abandon();
        } else {
          serve_(head, in.read_bytes(head.payload_bytes));
        }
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

  /// Collective: serves until no message is left, and returns the union of the flags of all ranks. Serving
  /// may send more, so the counts must balance and be those of the wave before (Mattern's four counters,
  /// 1987).
  unsigned quiesce(
      const std::function<unsigned()>& flags, const std::function<void()>& meanwhile = [] {}) {
    const auto combine = [](const wave& a, const wave& b) {
      return wave{a.sent + b.sent, a.received + b.received, a.flags | b.flags};
    };
    while (true) {
      serve_all();
      require_company();
      const wave all = all_reduce(network, wave{counts_.sent, counts_.received, flags()}, combine, [&] {
        meanwhile();
        serve_or_idle();
      });
      const wave before = std::exchange(last_wave_, all);
      if (all.sent == all.received && all.sent == before.received) return all.flags;
    }
  }

  /// Collective: calls `run`, which sends, for every waiting item, and serves until all is done. Ranks go in
  /// step, so that none buries another under messages.
  void run_all(auto& waiting, auto&& run) {
    const auto items = std::exchange(waiting, {});
    std::size_t done = 0;
    do {
      for (const std::size_t end = std::min(items.size(), done + items_per_wave); done < end; ++done)
        run(items[done]);
    } while (quiesce([&] { return done < items.size() ? 1U : 0U; }) != 0);
  }

  void quiesce() {
    quiesce([] { return 0U; });
  }

  /// Once any rank has left, nothing may wait for the others.
  void note_desertion() { deserted_ = true; }
  bool deserted() const { return deserted_; }

  void require_company() const {
    if (deserted_) throw rank_left{};
  }

  /// Leaves in the midst of anything. It throws `rank_left`, as the others will when they next wait.
  [[noreturn]] void walk_out() {
    for (int other = 0; other < network.size(); ++other) {
      if (other != network.rank()) send(other, {.about = topic::gone});
    }
    flush();
    abandon();
    throw rank_left{};
  }

 private:
  static constexpr std::size_t items_per_wave = 4096;

  void abandon() {
    note_desertion();
    network.abandon();
  }

  void serve_or_idle() {
    require_company();
    if (!serve_one()) network.idle();
  }

  struct wave {
    std::uint64_t sent = 0;
    std::uint64_t received = 0;
    unsigned flags = 0;
  };

  handler serve_;
  std::unordered_map<int, bytes> outboxes_;
  std::vector<int> filled_;
  bytes incoming_;
  wave counts_;
  wave last_wave_;
  bool deserted_ = false;
};

}  // namespace lookback::detail
