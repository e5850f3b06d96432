#pragma once

#include <array>
#include <boost/mpi/environment.hpp>
#include <cstddef>
#include <memory>
#include <optional>

#include "lookback/transport/transport.hpp"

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
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, withdraw, &attribute_, nullptr);
    MPI_Comm_set_attr(MPI_COMM_SELF, attribute_, &request_);
  }
  posted_receive(const posted_receive&) = delete;
  posted_receive& operator=(const posted_receive&) = delete;

  ~posted_receive() {
    if (!boost::mpi::environment::finalized()) MPI_Comm_delete_attr(MPI_COMM_SELF, attribute_);
  }

  /// If a message has arrived, appends it to `into` and returns its sender. Until then, every call must
  /// have the same source, tag and group.
  std::optional<int> poll(int source, int tag, MPI_Comm group, bytes& into) {
    if (request_ == MPI_REQUEST_NULL)
      MPI_Irecv(buffer_.data(), capacity, MPI_BYTE, source, tag, group, &request_);
    int arrived = 0;
    MPI_Status status;
    MPI_Test(&request_, &arrived, &status);
    if (arrived == 0) return std::nullopt;
    const int count = count_of(status);
    into.insert(into.end(), buffer_.begin(), buffer_.begin() + count);
    if (count == capacity) append_rest(status.MPI_SOURCE, tag, group, into);
    return status.MPI_SOURCE;
  }

 private:
  static int count_of(const MPI_Status& status) {
    int count = 0;
    MPI_Get_count(&status, MPI_BYTE, &count);
    return count;
  }

  static void append_rest(int source, int tag, MPI_Comm group, bytes& into) {
    MPI_Message rest = MPI_MESSAGE_NULL;
    MPI_Status status;
    MPI_Mprobe(source, tag, group, &rest, &status);
    const int count = count_of(status);
    into.resize(into.size() + static_cast<std::size_t>(count));
    MPI_Mrecv(std::to_address(into.end() - count), count, MPI_BYTE, &rest, MPI_STATUS_IGNORE);
  }

  static int withdraw(MPI_Comm /*self*/, int attribute, void* value, void* /*unused*/) {
    if (auto* request = static_cast<MPI_Request*>(value); *request != MPI_REQUEST_NULL) {
      MPI_Cancel(request);
      MPI_Wait(request, MPI_STATUS_IGNORE);
    }
    return MPI_Comm_free_keyval(&attribute);
  }

  std::array<char, capacity> buffer_{};
  MPI_Request request_ = MPI_REQUEST_NULL;
  int attribute_ = MPI_KEYVAL_INVALID;
};

}  // namespace lookback::detail
