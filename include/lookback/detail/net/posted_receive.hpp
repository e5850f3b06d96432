#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <utility>

#include "lookback/detail/containers/outboxes.hpp"
#include "lookback/detail/net/mpi_calls.hpp"
#include "lookback/detail/values/serialization.hpp"

namespace lookback::detail {

/// The length of the message that a receive or a probe has found.
inline std::size_t length_of(const MPI_Status& status) {
  int count = 0;
  check_mpi(MPI_Get_count(&status, MPI_BYTE, &count), "MPI_Get_count");
  return static_cast<std::size_t>(count);
}

/// A receive that stays posted until a message comes. Probing costs twice as much, copies a message once
/// more, and under Open MPI finds it only at the second try.
class posted_receive {
 public:
  /// The longest message. It has room for the events that one round relays.
  static constexpr std::size_t capacity = 32768;
  static_assert(capacity > eager_bytes + 64, "a batch and its header must fit");

  [[gnu::noinline]] posted_receive() {
    // A host may finalize MPI while this still exists, and no receive may be posted then. MPI_Finalize begins
    // by deleting the attributes of MPI_COMM_SELF, so the callback of one can cancel it in time.
    check_mpi(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_deletion, &attribute_, nullptr),
              "MPI_Comm_create_keyval");
    check_mpi(MPI_Comm_set_attr(MPI_COMM_SELF, attribute_, this), "MPI_Comm_set_attr");
  }
  posted_receive(const posted_receive&) = delete;
  posted_receive& operator=(const posted_receive&) = delete;

  [[gnu::noinline]] ~posted_receive() {
    if (boost::mpi::environment::finalized()) return;
    if (attribute_ != MPI_KEYVAL_INVALID)
      check_mpi(MPI_Comm_delete_attr(MPI_COMM_SELF, attribute_), "MPI_Comm_delete_attr");
    withdraw();  // a callback of the host's in MPI_Finalize may have posted it again after ours
  }

  /// If a message has arrived, appends it to `into` and returns its sender. Until then, every call must
  /// have the same source, tag and group.
  std::optional<int> poll(int source, int tag, MPI_Comm group, bytes& into) {
    if (arrived_ == 0) {
      if (request_ == MPI_REQUEST_NULL)
        check_mpi(MPI_Irecv(buffer_.data(), int{capacity}, MPI_BYTE, source, tag, group, &request_),
                  "MPI_Irecv");
      check_mpi(MPI_Test(&request_, &arrived_, &status_), "MPI_Test");
    }
    if (std::exchange(arrived_, 0) == 0) return std::nullopt;
    append_bytes(into, {buffer_.data(), length_of(status_)});
    return status_.MPI_SOURCE;
  }

 private:
  static int on_deletion(MPI_Comm /*self*/, int /*attribute*/, void* value, void* /*unused*/) {
    auto* posted = static_cast<posted_receive*>(value);
    posted->withdraw();
    check_mpi(MPI_Comm_free_keyval(&posted->attribute_), "MPI_Comm_free_keyval");
    return MPI_SUCCESS;
  }

  /// Cancels the receive. If a message came first, it is kept for the next `poll`.
  [[gnu::noinline]] void withdraw() {
    if (request_ == MPI_REQUEST_NULL) return;
    check_mpi(MPI_Cancel(&request_), "MPI_Cancel");
    check_mpi(MPI_Wait(&request_, &status_), "MPI_Wait");
    int cancelled = 0;
    check_mpi(MPI_Test_cancelled(&status_, &cancelled), "MPI_Test_cancelled");
    arrived_ = cancelled == 0 ? 1 : 0;
  }

  std::array<char, capacity> buffer_;
  MPI_Request request_ = MPI_REQUEST_NULL;
  MPI_Status status_{};
  int arrived_ = 0;
  int attribute_ = MPI_KEYVAL_INVALID;
};

}  // namespace lookback::detail
