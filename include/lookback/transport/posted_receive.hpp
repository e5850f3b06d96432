#pragma once

#include <boost/mpi/environment.hpp>
#include <cstddef>
#include <memory>
#include <optional>

#include "lookback/support/serialization.hpp"

namespace lookback::detail {

/// A receive that stays posted until a message comes. Probing costs twice as much, copies a message once
/// more, and under Open MPI finds it only at the second try.
class posted_receive {
 public:
  explicit posted_receive(std::size_t capacity) : capacity_{capacity} {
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
      MPI_Irecv(buffer_.get(), static_cast<int>(capacity_), MPI_BYTE, source, tag, group, &request_);
    int arrived = 0;
    MPI_Status status;
    MPI_Test(&request_, &arrived, &status);
    if (arrived == 0) return std::nullopt;
    int count = 0;
    MPI_Get_count(&status, MPI_BYTE, &count);
    into.insert(into.end(), buffer_.get(), buffer_.get() + count);
    return status.MPI_SOURCE;
  }

 private:
  using storage = char[];  // NOLINT(modernize-avoid-c-arrays): a vector would touch every page

  static int withdraw(MPI_Comm /*self*/, int attribute, void* value, void* /*unused*/) {
    if (auto* request = static_cast<MPI_Request*>(value); *request != MPI_REQUEST_NULL) {
      MPI_Cancel(request);
      MPI_Wait(request, MPI_STATUS_IGNORE);
    }
    return MPI_Comm_free_keyval(&attribute);
  }

  std::size_t capacity_;
  std::unique_ptr<storage> buffer_ = std::make_unique_for_overwrite<storage>(capacity_);
  MPI_Request request_ = MPI_REQUEST_NULL;
  int attribute_ = MPI_KEYVAL_INVALID;
};

}  // namespace lookback::detail
