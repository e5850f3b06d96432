#pragma once

#include <sched.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <thread>
#include <tuple>
#include <utility>

#include "lookback/detail/containers/lean_vector.hpp"
#include "lookback/detail/net/mpi_group.hpp"
#include "lookback/detail/net/posted_receive.hpp"
#include "lookback/detail/net/shared_rings.hpp"
#include "lookback/detail/net/transport.hpp"
#include "lookback/detail/system/job_environment.hpp"

namespace lookback::detail {

/// The transport on MPI, and on `shared_rings` where it has them. Every program compiles it, so it avoids
/// `make_shared` and `make_unique`, which bring dozens of functions each, and keeps g++ from copying its
/// virtual functions into their callers.
class mpi_transport final : public transport {
 public:
  [[gnu::noinline]] explicit mpi_transport(mpi_group&& group) : group_{std::move(group)} {}
  mpi_transport(const mpi_transport&) = delete;
  mpi_transport& operator=(const mpi_transport&) = delete;

  [[gnu::noinline]] ~mpi_transport() override {
    if (sends_.empty() || !alive()) return;
    // Only after a failure can a send still be open. MPI may yet read its buffer, so that is never freed.
    for (open_send& send : sends_) {
      if (completed(send)) continue;
      check_mpi(MPI_Request_free(&send.request), "MPI_Request_free");
      // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): ending is better than freeing it
      std::ignore = new bytes{std::move(send.part)};
    }
  }

  int rank() const override { return group_.rank(); }
  [[gnu::noinline]] bool alive() const override { return !boost::mpi::environment::finalized(); }
  int size() const override { return group_.size(); }
  bool delivers_at_once() const override { return rings_.carry(channel::data); }
  part_limits limits() const override { return {posted_receive::capacity, longest_part}; }
  lean_vector<progress_hook*>& progress_hooks() override { return *hooks_; }
  duration now() const override { return std::chrono::steady_clock::now().time_since_epoch(); }

  [[gnu::noinline]] std::unique_ptr<transport> duplicate() override {
    auto* const made = new mpi_transport{group_.duplicate()};
    std::unique_ptr<transport> owned{made};
    made->rings_.connect(made->group_);
    return owned;
  }

  /// Under an unknown launcher, the group's own ranks are all that can be counted.
  [[gnu::noinline]] std::uint32_t ranks_on_node() const override {
    const std::uint32_t launched = launched_ranks_on_node();
    if (group_.on_all_ranks(launched > 0)) return launched;
    return std::max(launched, static_cast<std::uint32_t>(group_.size_on_this_node()));
  }

  [[gnu::noinline]] void send(int to, channel stream, byte_view part) override {
    if (!rings_.carry(stream)) return send_by_mpi(to, stream, part);
    message_ring& ring = rings_.between(rank(), to, stream);
    if (ring.put(part)) return;
    send_by_mpi(to, stream, part);
    ring.note_diverted();
  }

  [[gnu::noinline]] std::optional<int> receive_first(int from, channel stream, bytes& buffer) override {
    const auto sender = rings_.carry(stream) ? receive_from_rings(from, stream, buffer)
                                             : receives_[static_cast<std::size_t>(stream)].poll(
                                                   from == any_rank ? MPI_ANY_SOURCE : from,
                                                   static_cast<int>(stream), group_.handle(), buffer);
    if (sender) idle_polls_ = 0;
    return sender;
  }

  [[gnu::noinline]] void receive_next(int from, channel stream, bytes& buffer) override {
    if (!rings_.carry(stream)) return await_by_mpi(from, stream, buffer);
    while (!receive_from_rings(from, stream, buffer)) idle();
  }

  [[gnu::noinline]] void finish_sends(channel stream) override {
    for (open_send& send : sends_) {
      while (send.stream == stream && !completed(send)) idle();
    }
    recycle_completed();
  }

  /// The communicator is never freed, or a later one could take its place and get its messages.
  void abandon() override { group_.never_free(); }

  /// Spins briefly and then yields, so that ranks which share a core do not starve one another.
  [[gnu::noinline]] void idle() override {
    if (++idle_polls_ <= polls_before_yielding) return;
    // A wait on the rings alone would keep MPI from moving any other message of this process.
    int found = 0;
    if (rings_.carry(channel::data))
      check_mpi(MPI_Iprobe(rank(), MPI_ANY_TAG, group_.handle(), &found, MPI_STATUS_IGNORE), "MPI_Iprobe");
    sched_yield();
  }

  /// Sleeps for a small share of the time that it has waited, so that it delays the others by no more.
  [[gnu::noinline]] void rest() override {
    if (idle_polls_ == 0) waiting_since_ = now();
    const duration waited = now() - waiting_since_;
    idle();
    if (waited > wait_before_sleeping) std::this_thread::sleep_for(std::min(waited / 64, longest_sleep));
  }

 private:
  /// The shortest sleep takes about a sixteenth of this.
  static constexpr duration wait_before_sleeping = std::chrono::milliseconds{1};
  static constexpr duration longest_sleep = std::chrono::milliseconds{1};

  /// Well inside MPI's counts, which are of type int.
  static constexpr std::size_t longest_part = std::size_t{1} << 26;

  /// Testing a send costs a call into MPI, and one that is a few sends old has usually completed.
  static constexpr std::size_t sends_before_recycling = 8;

  /// Yielding is a system call, which should not delay an answer that is about to come from a running rank.
  static constexpr std::size_t polls_before_yielding = 200;

  /// Buffers of batches are kept for reuse. That of a rare long message would only hold memory.
  static constexpr std::size_t largest_spare = std::size_t{1} << 15;

  struct open_send {
    channel stream;
    bytes part;  // its contents stay in place when it is moved
    MPI_Request request = MPI_REQUEST_NULL;
  };

  /// The list is global to the thread, since groups that are made apart from one another have nothing else in
  /// common. It is shared, so that it outlasts the thread's variables if a transport does.
  static std::shared_ptr<lean_vector<progress_hook*>> hooks_of_this_thread() {
    thread_local const std::shared_ptr<lean_vector<progress_hook*>> all{new lean_vector<progress_hook*>};
    return all;
  }

  [[gnu::noinline]] void send_by_mpi(int to, channel stream, byte_view part) {
    if (sends_.size() >= sends_before_recycling) recycle_completed();
    open_send& send = sends_.emplace_back(open_send{stream, spare_buffer()});
    append_bytes(send.part, part);
    check_mpi(MPI_Isend(send.part.data(), static_cast<int>(part.size()), MPI_BYTE, to,
                        static_cast<int>(stream), group_.handle(), &send.request),
              "MPI_Isend");
  }

  /// No receive may be posted on the channel, as none is just after one has completed.
  [[gnu::noinline]] void await_by_mpi(int from, channel stream, bytes& buffer) {
    MPI_Message part = MPI_MESSAGE_NULL;
    MPI_Status status;
    check_mpi(MPI_Mprobe(from, static_cast<int>(stream), group_.handle(), &part, &status), "MPI_Mprobe");
    const std::size_t before = buffer.size();
    const std::size_t length = length_of(status);
    buffer.resize(before + length);
    check_mpi(MPI_Mrecv(buffer.data() + before, static_cast<int>(length), MPI_BYTE, &part, MPI_STATUS_IGNORE),
              "MPI_Mrecv");
  }

  /// Senders take turns, so that a busy one holds up no other.
  std::optional<int> receive_from_rings(int from, channel stream, bytes& buffer) {
    for (int left = from == any_rank ? size() : 1; left > 0; --left) {
      if (from == any_rank && ++last_sender_ == size()) last_sender_ = 0;
      const int sender = from == any_rank ? last_sender_ : from;
      const auto found = rings_.between(sender, rank(), stream).take(buffer);
      if (found == message_ring::arrival::diverted) await_by_mpi(sender, stream, buffer);
      if (found != message_ring::arrival::none) return sender;
    }
    if (!sends_.empty()) recycle_completed();  // since a receiver may be waiting for this rank's part in one
    return std::nullopt;
  }

  static bool completed(open_send& send) {
    int done = 1;
    if (send.request != MPI_REQUEST_NULL)
      check_mpi(MPI_Test(&send.request, &done, MPI_STATUS_IGNORE), "MPI_Test");
    return done != 0;
  }

  /// Forgets the oldest sends, as far as they have completed, and keeps their buffers.
  [[gnu::noinline]] void recycle_completed() {
    bool all_completed = true;
    sends_.erase_if([&](open_send& send) {
      all_completed = all_completed && completed(send);
      if (all_completed && send.part.capacity() <= largest_spare && spare_count_ < spares_.size())
        spares_[spare_count_++].swap(send.part);
      return all_completed;
    });
  }

  bytes spare_buffer() {
    bytes buffer;
    if (spare_count_ > 0) buffer.swap(spares_[--spare_count_]);
    buffer.clear();
    return buffer;
  }

  mpi_group group_;
  shared_rings rings_;
  int last_sender_ = 0;
  std::array<posted_receive, channels> receives_;
  std::shared_ptr<lean_vector<progress_hook*>> hooks_ = hooks_of_this_thread();
  lean_vector<open_send> sends_;
  std::array<bytes, 2 * sends_before_recycling> spares_;
  std::size_t spare_count_ = 0;
  std::size_t idle_polls_ = 0;
  duration waiting_since_{};
};

}  // namespace lookback::detail
