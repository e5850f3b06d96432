#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <utility>

#include "lookback/detail/net/mpi_calls.hpp"
#include "lookback/detail/net/transport.hpp"

namespace lookback::detail {

/// A receive that stays posted until a message comes. Probing costs twice as much, copies a message once
/// more, and under Open MPI finds it only at the second try.
///
/// A message that is not shorter than `capacity` must be sent as two: that many bytes, and then the rest.
class posted_receive {
 public:
  static constexpr int capacity = 4000;
  static_assert(capacity > eager_bytes + 64, "a batch and its header must fit");

  posted_receive() {
    // A host may finalize MPI while this still exists. MPI then first deletes the attributes of its own rank.
    check_mpi(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_deletion, &attribute_, nullptr),
              "MPI_Comm_create_keyval");
    check_mpi(MPI_Comm_set_attr(MPI_COMM_SELF, attribute_, this), "MPI_Comm_set_attr");
  }
  posted_receive(const posted_receive&) = delete;
  posted_receive& operator=(const posted_receive&) = delete;

  ~posted_receive() {
    if (mpi_finalized()) return;
    if (attribute_ != MPI_KEYVAL_INVALID)
      check_mpi(MPI_Comm_delete_attr(MPI_COMM_SELF, attribute_), "MPI_Comm_delete_attr");
    withdraw();  // a host's own callback in MPI_Finalize may have used it since
  }

  /// If a message has arrived, appends it to `into` and returns its sender. Until then, every call must
  /// have the same source, tag and group.
  std::optional<int> poll(int source, int tag, MPI_Comm group, bytes& into) {
    if (arrived_ == 0) {
      if (request_ == MPI_REQUEST_NULL)
        check_mpi(MPI_Irecv(buffer_.data(), capacity, MPI_BYTE, source, tag, group, &request_), "MPI_Irecv");
      check_mpi(MPI_Test(&request_, &arrived_, &status_), "MPI_Test");
    }
    if (std::exchange(arrived_, 0) == 0) return std::nullopt;
    const int count = count_of(status_);
    into.insert(into.end(), buffer_.begin(), buffer_.begin() + count);
    if (count == capacity) append_rest(status_.MPI_SOURCE, tag, group, into);
    return status_.MPI_SOURCE;
  }

 private:
  static int count_of(const MPI_Status& status) {
    int count = 0;
    check_mpi(MPI_Get_count(&status, MPI_BYTE, &count), "MPI_Get_count");
    return count;
  }

  static void append_rest(int source, int tag, MPI_Comm group, bytes& into) {
    MPI_Message rest = MPI_MESSAGE_NULL;
    MPI_Status status;
    check_mpi(MPI_Mprobe(source, tag, group, &rest, &status), "MPI_Mprobe");
    const int count = count_of(status);
    into.resize(into.size() + static_cast<std::size_t>(count));
    check_mpi(MPI_Mrecv(std::to_address(into.end() - count), count, MPI_BYTE, &rest, MPI_STATUS_IGNORE),
              "MPI_Mrecv");
  }

  static int on_deletion(MPI_Comm /*self*/, int /*attribute*/, void* value, void* /*unused*/) {
    auto* posted = static_cast<posted_receive*>(value);
    posted->withdraw();
    check_mpi(MPI_Comm_free_keyval(&posted->attribute_), "MPI_Comm_free_keyval");
    return MPI_SUCCESS;
  }

  void withdraw() {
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
