#pragma once

#include <sched.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "lookback/detail/net/mpi_group.hpp"
#include "lookback/detail/net/posted_receive.hpp"
#include "lookback/detail/net/transport.hpp"
#include "lookback/detail/system/job_environment.hpp"

namespace lookback::detail {

/// The transport on MPI.
class mpi_transport final : public transport {
 public:
  mpi_transport(mpi_group group, std::size_t message_limit)
      : group_{std::move(group)}, message_limit_{message_limit} {}
  mpi_transport(const mpi_transport&) = delete;
  mpi_transport& operator=(const mpi_transport&) = delete;

  ~mpi_transport() override {
    if (sends_.empty() || !alive()) return;
    // Only after a failure can a send still be open. MPI may yet read its buffer, so that is given up.
    for (open_send& send : sends_) {
      if (completed(send)) continue;
      for (MPI_Request& part : send.parts) {
        if (part != MPI_REQUEST_NULL) check_mpi(MPI_Request_free(&part), "MPI_Request_free");
      }
      // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): ending is better than freeing it
      std::ignore = new bytes{std::move(send.message)};
    }
  }

  int rank() const override { return group_.rank(); }
  bool alive() const override { return !mpi_finalized(); }
  int size() const override { return group_.size(); }
  std::size_t message_limit() const override { return message_limit_; }
  std::vector<duty>& duties() override { return *duties_; }
  duration now() const override { return std::chrono::steady_clock::now().time_since_epoch(); }

  std::unique_ptr<transport> duplicate() override {
    return std::make_unique<mpi_transport>(group_.duplicate(), message_limit_);
  }

  /// Under an unknown launcher, the group's own ranks are all that can be counted.
  std::uint32_t ranks_on_node() const override {
    const std::uint32_t launched = launched_ranks_on_node();
    if (group_.on_all_ranks(launched > 0)) return launched;
    return std::max(launched, static_cast<std::uint32_t>(group_.on_this_node().size()));
  }

  void send(int to, channel stream, byte_view message) override {
    if (sends_.size() >= sends_before_reaping) reap();
    open_send& send = sends_.emplace_back(open_send{stream, spare_buffer()});
    send.message.assign(message.begin(), message.end());
    const auto size = static_cast<int>(message.size());
    const int head = std::min(size, posted_receive::capacity);
    const auto start = [&](MPI_Request& part, int offset, int count) {
      check_mpi(MPI_Isend(send.message.data() + offset, count, MPI_BYTE, to, static_cast<int>(stream),
                          group_.handle(), &part),
                "MPI_Isend");
    };
    start(send.parts[0], 0, head);
    if (head == posted_receive::capacity) start(send.parts[1], head, size - head);
  }

  std::optional<int> receive(int from, channel stream, bytes& buffer) override {
    const auto sender = receives_[static_cast<std::size_t>(stream)].poll(
        from == any_rank ? MPI_ANY_SOURCE : from, static_cast<int>(stream), group_.handle(), buffer);
    if (sender) idle_polls_ = 0;
    return sender;
  }

  void finish_sends(channel stream) override {
    for (open_send& send : sends_) {
      while (send.stream == stream && !completed(send)) idle();
    }
    reap();
  }

  /// The communicator is never freed, or a later one could take its place and get its messages.
  void abandon() override { std::ignore = new mpi_group{group_}; }

  /// Spins briefly and then yields, so that ranks which share a core do not starve one another.
  void idle() override {
    if (++idle_polls_ > polls_before_yielding) sched_yield();
  }

 private:
  static constexpr std::size_t sends_before_reaping = 8;
  static constexpr std::size_t polls_before_yielding = 200;
  static constexpr std::size_t largest_spare = std::size_t{1} << 15;

  struct open_send {
    channel stream;
    bytes message;  // its contents stay in place when it is moved
    std::array<MPI_Request, 2> parts{MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  };

  /// Groups that are made apart from one another have nothing else in common.
  static std::shared_ptr<std::vector<duty>> duties_of_this_thread() {
    thread_local const auto all = std::make_shared<std::vector<duty>>();
    return all;
  }

  static bool completed(open_send& send) {
    int done = 1;
    for (MPI_Request& part : send.parts) {
      if (done != 0 && part != MPI_REQUEST_NULL)
        check_mpi(MPI_Test(&part, &done, MPI_STATUS_IGNORE), "MPI_Test");
    }
    return done != 0;
  }

  void reap() {
    auto open = sends_.begin();
    for (; open != sends_.end() && completed(*open); ++open) {
      if (open->message.capacity() <= largest_spare && spares_.size() < 2 * sends_before_reaping)
        spares_.push_back(std::move(open->message));
    }
    sends_.erase(sends_.begin(), open);
  }

  bytes spare_buffer() {
    if (spares_.empty()) return {};
    bytes buffer = std::move(spares_.back());
    spares_.pop_back();
    return buffer;
  }

  mpi_group group_;
  std::size_t message_limit_;
  std::array<posted_receive, channels> receives_;
  std::shared_ptr<std::vector<duty>> duties_ = duties_of_this_thread();
  std::vector<open_send> sends_;
  std::vector<bytes> spares_;
  std::size_t idle_polls_ = 0;
};

}  // namespace lookback::detail
