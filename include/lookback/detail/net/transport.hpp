#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "lookback/detail/containers/lean_vector.hpp"
#include "lookback/detail/support/clock.hpp"
#include "lookback/detail/values/serialization.hpp"

namespace lookback::detail {

/// Independent streams of messages between the same ranks.
enum class channel {
  data,       ///< the engine's events, or the graph's active messages
  reduction,  ///< GVT rounds and the blocking collectives
  // Successive exchanges alternate, since a fast rank may begin the next while a slow one is in the last.
  even_exchange,
  odd_exchange,
  call_check,  ///< the reductions that check that all ranks are in the same collective call
  departure,   ///< notices from a rank that has left without waiting for the others
};
inline constexpr int channels = 6;

inline constexpr int any_rank = -1;

/// Answers requests from other ranks. A rank calls its hooks whenever it waits, since the ranks that it waits
/// for may themselves be waiting for such an answer.
class progress_hook {
 public:
  /// Returns false if there was nothing to do.
  virtual bool serve_one() = 0;

 protected:
  ~progress_hook() = default;
};

/// The greatest sizes of the parts in which a message travels. `endpoint` splits and joins the messages.
struct part_limits {
  std::size_t first;
  std::size_t later;
};

/// Moves bytes between ranks, in order between each pair on each channel. Everything above this
/// interface runs unchanged on MPI and on the simulated network.
class transport {
 public:
  virtual ~transport() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  virtual part_limits limits() const = 0;

  /// Collective: the same ranks, with channels of their own.
  virtual std::unique_ptr<transport> duplicate() = 0;

  /// Copies one part of a message and returns without waiting.
  virtual void send(int to, channel stream, byte_view part) = 0;

  /// If the first part of a message has arrived, appends it to `buffer` and returns its sender. Otherwise the
  /// next call for this channel must ask for the same `from`, since a receive may have been left posted.
  virtual std::optional<int> receive_first(int from, channel stream, bytes& buffer) = 0;

  /// Waits for the next part of the message that has just begun to arrive, and appends it to `buffer`.
  virtual void receive_next(int from, channel stream, bytes& buffer) = 0;

  /// Whether a message on `channel::data` can be received as soon as its send has returned.
  virtual bool delivers_at_once() const = 0;

  /// Waits until this rank need do nothing more for its sends on `stream` to arrive.
  virtual void finish_sends(channel stream) = 0;

  /// Says that the caller can do nothing until a message arrives. May return before one does.
  virtual void idle() = 0;

  /// As `idle`, for a rank that has no work and so may be slow to answer. It leaves its core to others.
  virtual void rest() { idle(); }

  /// The hooks of this rank. All its transports share one list.
  virtual lean_vector<progress_hook*>& progress_hooks() = 0;

  /// Says that messages for this rank may still come after the transport is gone.
  virtual void abandon() {}

  /// False once the network has been shut down.
  virtual bool alive() const { return true; }

  /// This rank's clock.
  virtual duration now() const = 0;

  /// Tells a simulated clock about work done.
  virtual void worked(std::size_t /*events*/) {}

  /// Collective: how many ranks of the whole job, in this group or not, share this rank's memory.
  virtual std::uint32_t ranks_on_node() const = 0;
};

}  // namespace lookback::detail
