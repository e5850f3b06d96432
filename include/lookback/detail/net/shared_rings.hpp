#pragma once

#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <random>
#include <string>
#include <string_view>

#include "lookback/detail/net/mpi_group.hpp"
#include "lookback/detail/net/transport.hpp"
#include "lookback/detail/system/job_environment.hpp"
#include "lookback/detail/system/shared_memory.hpp"

namespace lookback::detail {

/// Messages from one rank to another through memory that both see. One that is too long, or finds the ring
/// full, is *diverted*: it goes by MPI, and the ring only keeps its place in the order. So no send waits.
class message_ring {
 public:
  enum class arrival { none, taken, diverted };

  /// False if the caller must divert the message, and then call `note_diverted`.
  bool put(byte_view message) {
    if (put_ - known_taken_ == slots) known_taken_ = taken_.load(std::memory_order_acquire);
    if (put_ - known_taken_ == slots || message.size() > sizeof(slot::content)) return false;
    slot& next = slots_[put_ % slots];
    if (!message.empty()) std::memcpy(next.content.data(), message.data(), message.size());
    next.size = static_cast<std::uint32_t>(message.size());
    next.diverted_before = diverted_.load(std::memory_order_relaxed);
    next.number.store(++put_, std::memory_order_release);
    return true;
  }

  void note_diverted() { diverted_.fetch_add(1, std::memory_order_release); }

  /// Appends the next message to `into`, or says that the caller must receive it from MPI.
  arrival take(bytes& into) {
    // This is read first, so that all that was put before those messages can be seen.
    const std::uint32_t diverted = diverted_.load(std::memory_order_acquire);
    const std::uint64_t taken = taken_.load(std::memory_order_relaxed);
    const slot& next = slots_[taken % slots];
    const bool filled = next.number.load(std::memory_order_acquire) == taken + 1;
    if ((filled ? next.diverted_before : diverted) != diverted_taken_) {
      ++diverted_taken_;
      return arrival::diverted;
    }
    if (!filled) return arrival::none;
    append_bytes(into, {next.content.data(), next.size});
    taken_.store(taken + 1, std::memory_order_release);
    return arrival::taken;
  }

 private:
  static constexpr std::uint64_t slots = 8;
  /// Processors fetch cache lines in pairs.
  static constexpr std::size_t apart = 128;

  struct alignas(apart) slot {
    std::atomic<std::uint64_t> number;  // of its message, from 1
    std::uint32_t size;
    std::uint32_t diverted_before;
    std::array<char, 4080> content;
  };

  // All begin as the zeros of new memory.
  alignas(apart) std::uint64_t put_;  // this and the next are the sender's own
  std::uint64_t known_taken_;
  alignas(apart) std::atomic<std::uint32_t> diverted_;
  alignas(apart) std::atomic<std::uint64_t> taken_;
  std::uint32_t diverted_taken_;
  std::array<slot, slots> slots_;
};

/// A ring for each pair of ranks on each of the busy channels, if a small group lies on one node. That spares
/// a message MPI's matching and one of its copies.
class shared_rings {
 public:
  /// Collective. It makes none unless all ranks can and want to.
  [[gnu::noinline]] void connect(const mpi_group& group) {
    const int ranks = group.size();
    if (ranks == 1 || ranks > most_ranks || group.size_on_this_node() < ranks) return;
    std::random_device entropy;
    const std::string name =
        concat("/lookback-", group.combined(std::uint64_t{entropy()} << 32 | entropy(), MPI_BXOR));
    const std::size_t rings = busy_channels * static_cast<std::size_t>(ranks * ranks);
    const bool mapped = wanted(ranks) && memory_.map(name, apart + rings * sizeof(message_ring));
    // Ranks in containers may each have made memory of their own under that name.
    auto* const users = static_cast<std::atomic<int>*>(memory_.data());
    if (mapped) ++*users;
    const bool all_mapped = group.on_all_ranks(mapped);
    shared_memory::remove_name(name);
    if (all_mapped && group.on_all_ranks(*users == ranks)) ranks_ = static_cast<std::size_t>(ranks);
  }

  bool carry(channel stream) const { return ranks_ > 0 && static_cast<std::size_t>(stream) < busy_channels; }

  message_ring& between(int from, int to, channel stream) const {
    auto* const first = reinterpret_cast<message_ring*>(static_cast<char*>(memory_.data()) + apart);
    return first[(static_cast<std::size_t>(stream) * ranks_ + static_cast<std::size_t>(to)) * ranks_ +
                 static_cast<std::size_t>(from)];
  }

 private:
  /// The rings grow with the square of this, to 17 MB, and a rank looks at one for each other rank.
  static constexpr int most_ranks = 16;
  static constexpr std::size_t busy_channels = 2;  // data and reduction
  static constexpr std::size_t apart = alignof(message_ring);

  /// Ranks that share cores stay closer together through MPI, which then yields at every poll.
  static bool wanted(int ranks) {
    const std::string_view setting = environment_text("LOOKBACK_SHARED_MEMORY");
    return setting.empty() ? ranks <= sysconf(_SC_NPROCESSORS_CONF) : setting != "0";
  }

  shared_memory memory_;
  std::size_t ranks_ = 0;
};

}  // namespace lookback::detail
