#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "lookback/detail/support/clock.hpp"
#include "lookback/detail/support/outboxes.hpp"
#include "lookback/detail/values/serialization.hpp"

namespace lookback::detail {

/// Independent streams of messages. Successive exchanges alternate, since a fast rank may begin the next
/// while a slow one is still in the last.
enum class channel { data, reduction, even_exchange, odd_exchange, roll_call, departure };
inline constexpr int channels = 6;

inline constexpr int any_rank = -1;

class transport;

/// Requests that a rank answers whenever it waits, since those that it waits for may be waiting for the
/// answer.
struct duty {
  const transport* arrives_on;
  std::function<bool()> serve_one;  ///< false if there was nothing to do
};

/// Moves bytes between ranks, in order between each pair on each channel. Everything above this
/// interface runs unchanged on MPI and on the simulated network.
class transport {
 public:
  virtual ~transport() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;

  /// Collective: the same ranks, with streams of their own.
  virtual std::unique_ptr<transport> duplicate() = 0;

  /// The size of the largest message; longer ones are split above this interface.
  virtual std::size_t message_limit() const = 0;

  /// Copies the message and returns without waiting.
  virtual void send(int to, channel stream, byte_view message) = 0;

  /// If a message has arrived, appends it to `buffer` and returns its sender. Otherwise the next call for
  /// this stream must ask for the same `from`.
  virtual std::optional<int> receive(int from, channel stream, bytes& buffer) = 0;

  /// Waits until this rank need do nothing more for its sends on `stream` to arrive.
  virtual void finish_sends(channel stream) = 0;

  /// Says that the caller can do nothing until a message arrives. May return before one does.
  virtual void idle() = 0;

  /// Those of this rank, in all its groups.
  virtual std::vector<duty>& duties() = 0;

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
