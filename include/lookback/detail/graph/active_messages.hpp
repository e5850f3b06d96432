#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "lookback/detail/containers/outboxes.hpp"
#include "lookback/detail/net/collective_guard.hpp"
#include "lookback/detail/net/termination.hpp"
#include "lookback/detail/support/first_error.hpp"
#include "lookback/graph/node.hpp"

namespace lookback::detail {

/// What a message asks for. The topics of one service are adjacent, since dispatch compares them.
enum class topic : std::uint8_t {
  // Served by `structure` on the owner of the subject, which is found through the directory if need be.
  link,            ///< a change to an edge begins at its source
  link_at_target,  ///< it is then recorded at the target
  link_at_source,  ///< and last at the source
  remove,
  drop_neighbour,  ///< the subject's neighbour `other` has been removed
  // Served by `deferred_updates` on the owner of the subject.
  post,
  // Served by `structure` on the rank that has the subject's entry in the directory.
  register_owner,
  change_owner,
  unregister_owner,
  // Served by `structure` on the rank that waits for a change.
  done,
  // Served by `lock_service`.
  request,
  grant,
  release,
  follow_wait,  ///< a deadlock probe, on its way to the owner of a node that a rank waits for
  follow_hold,  ///< a deadlock probe, on its way to a rank that holds that node
};

/// The fixed part of every message between the ranks of a graph. Each topic uses the fields that it needs.
struct message {
  topic about;
  bool erases : 1 = false;        ///< a change to an edge is an unlink
  bool known : 1 = false;         ///< in `done`: the subject was found
  bool if_present : 1 = false;    ///< it is no error if the subject is unknown
  bool exclusive : 1 = false;     ///< a lock is for writing
  bool moves_data : 1 = false;    ///< the node's value comes with the lock
  bool already_held : 1 = false;  ///< the rank has the lock, and asks only for the value
  lookback::layer layer{};
  float weight = 0;
  node_id subject{};
  node_id other{};                  ///< an edge's other end, or the hash that orders a post
  int rank = any_rank;              ///< the owner of a node, or the rank that claims a lock
  int origin = any_rank;            ///< the rank that waits for the outcome
  std::uint32_t ticket = 0;         ///< numbers a rank's claims on locks, or an agent's posts
  std::uint32_t origin_ticket = 0;  ///< the claim with which a deadlock probe began
  std::uint64_t payload_bytes = 0;
};

/// Sends messages in batches, calls a handler for each that arrives, and detects when none is left anywhere.
/// A handler may send more messages, but must neither wait nor throw.
class active_messages final : private progress_hook {
 public:
  using handler = std::function<void(const message&, byte_view payload)>;

  /// Collective.
  active_messages(const communicator& group, handler serve) : network_{group}, serve_{std::move(serve)} {}

  endpoint& network() { return network_; }
  int rank() const { return network_.rank(); }
  int ranks() const { return network_.size(); }

  /// From now on, this rank also serves these messages while it waits in another graph or a simulation.
  void serve_during_all_waits() { network_.set_progress_hook(*this); }

  /// While the result lasts, a model's code runs as part of a collective call, and may make no other.
  collective_guard::local_section run_model_within(std::string_view call) { return {guard_, call}; }

  /// As `run_model_within`, for the agents of a step.
  collective_guard::local_section begin_step() { return run_model_within(a_step); }
  bool in_step() const { return guard_.section() == a_step; }

  /// Keeps an error that must not interrupt the serving of other ranks, for `raise_faults`.
  void note_fault(std::string text) { fault_.note(std::move(text)); }
  void note_fault_of(auto&& work) { fault_.attempt(work); }
  bool has_fault() const { return static_cast<bool>(fault_); }

  /// Collective: if any rank has noted a fault, all throw, and forget theirs.
  void raise_faults() { raise_any(network_, fault_.take()); }

  /// A message to this rank is served at once.
  void send(int to, message head, byte_view payload = {}) {
    head.payload_bytes = payload.size();
    if (to == rank()) return serve_(head, payload);
    bytes& batch = outboxes_.to(to);
    append_bytes(batch, bytes_of(std::span<const message>{&head, 1}));
    if (!payload.empty()) append_bytes(batch, payload);
    if (batch.size() >= eager_bytes) flush();
  }

  void flush() {
    outboxes_.flush([&](int to, bytes& batch) {
      network_.send(to, channel::data, batch);
      batch.clear();
      ++counts_.unreceived;
    });
  }

  /// Serves one batch if one has arrived, and sends what is waiting.
  bool serve_one() override {
    const bool arrived = ranks() > 1 && network_.receive(any_rank, channel::data, incoming_);
    if (arrived) {
      --counts_.unreceived;
      ++counts_.served;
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

  /// Collective: serves until all ranks are in this call and no message is left. Returns the bitwise or of
  /// what `flags` then gives on each rank.
  unsigned enter(collective_call call, function_ref<unsigned()> flags) {
    const wave all = quiesce(flags, guard_.announce(call));
    guard_.require_agreement(all.calls);
    return all.flags;
  }

  /// Collective: the last call. Goes on serving until all ranks are done, and never throws.
  void leave() {
    first_error{}.attempt([&] {
      quiesce([] { return 0U; }, guard_.announce_departure());
      network_.finish_sends(channel::data);
    });
  }

  /// Collective: empties `waiting`, calls `send_item` for each of its items, and serves until no message is
  /// left. Ranks send a limited number at a time, so that a slow receiver does not run out of memory.
  void send_all(auto& waiting, auto&& send_item) {
    const auto items = std::exchange(waiting, {});
    std::size_t done = 0;
    do {
      for (const std::size_t end = std::min(items.size(), done + items_at_a_time); done < end; ++done)
        send_item(items[done]);
    } while (quiesce([&] { return done < items.size() ? 1U : 0U; }).flags != 0);
  }

  /// Collective: serves until no message is left.
  void quiesce() {
    quiesce([] { return 0U; });
  }

 private:
  static constexpr std::string_view a_step = "a step";

  /// Dozens of full batches for each wait for the other ranks, and yet only about 200 KB.
  static constexpr std::size_t items_at_a_time = 4096;

  /// One wave of the detection of termination. The flags and the calls travel with it to save reductions.
  struct wave {
    message_counts counts;
    unsigned flags = 0;
    call_summary calls{};

    friend wave operator+(const wave& low, const wave& high) {
      return {low.counts + high.counts, low.flags | high.flags, low.calls + high.calls};
    }
  };

  /// Returns the last wave.
  wave quiesce(function_ref<unsigned()> flags, const call_summary& call = {}) {
    wave all;
    termination_.await([&] {
      serve_all();
      all = all_reduce(
          network_, wave{counts_, flags(), call}, std::plus<>{}, [&] { serve_or_idle(); },
          channel::call_check);
      return all.counts;
    });
    return all;
  }

  void serve_or_idle() {
    if (!serve_one()) guard_.idle();
  }

  endpoint network_;
  collective_guard guard_{network_};
  handler serve_;
  first_error fault_;
  outboxes<bytes> outboxes_;
  bytes incoming_;
  message_counts counts_;  // of batches
  termination_detector termination_;
};

}  // namespace lookback::detail
