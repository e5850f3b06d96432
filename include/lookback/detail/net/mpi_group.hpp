#pragma once

#include <boost/mpi/communicator.hpp>
#include <memory>
#include <utility>

#include "lookback/detail/net/mpi_calls.hpp"
#include "lookback/detail/support/fail.hpp"

namespace lookback::detail {

/// An intracommunicator, which lasts as long as any copy of this. Boost.MPI's own calls are avoided because
/// they report a failure by an assertion, or not at all.
class mpi_group {
 public:
  /// Shares a communicator of the host's, and throws if it is of no use.
  static mpi_group of_host(const boost::mpi::communicator& host) {
    if (!mpi_initialized() || mpi_finalized())
      fail("MPI is not running: create a boost::mpi::environment or call MPI_Init first");
    if (!host) fail("the communicator is MPI_COMM_NULL: pass one that this rank belongs to");
    int joins_two_groups = 0;
    check_mpi(MPI_Comm_test_inter(host, &joins_two_groups), "MPI_Comm_test_inter");
    if (joins_two_groups != 0)
      fail(
          "the communicator is an intercommunicator: pass one of its sides, or the result of "
          "MPI_Intercomm_merge");
    return {host, std::make_shared<boost::mpi::communicator>(host)};
  }

  MPI_Comm handle() const { return handle_; }
  int rank() const { return rank_; }
  int size() const { return size_; }

  /// Collective: the same ranks, whose messages never meet those of this group.
  mpi_group duplicate() const {
    MPI_Comm made = MPI_COMM_NULL;
    check_mpi(MPI_Comm_dup(handle_, &made), "MPI_Comm_dup", if_none_is_left);
    return owning(made);
  }

  /// Collective.
  bool on_all_ranks(bool condition) const {
    int all = condition ? 1 : 0;
    check_mpi(MPI_Allreduce(MPI_IN_PLACE, &all, 1, MPI_INT, MPI_LAND, handle_), "MPI_Allreduce");
    return all != 0;
  }

  /// Collective: those of the ranks that share this rank's memory.
  mpi_group on_this_node() const {
    if (size_ == 1) return *this;
    MPI_Comm made = MPI_COMM_NULL;
    check_mpi(MPI_Comm_split_type(handle_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &made),
              "MPI_Comm_split_type", if_none_is_left);
    return owning(made);
  }

 private:
  static constexpr const char* if_none_is_left =
      "Each simulation and graph holds a communicator. If MPI has none left, keep fewer of them at once.\n";

  mpi_group(MPI_Comm handle, std::shared_ptr<void> owner) : handle_{handle}, owner_{std::move(owner)} {
    check_mpi(MPI_Comm_rank(handle_, &rank_), "MPI_Comm_rank");
    check_mpi(MPI_Comm_size(handle_, &size_), "MPI_Comm_size");
  }

  static mpi_group owning(MPI_Comm made) {
    const auto release = [made](void* /*none*/) mutable {
      if (!mpi_finalized()) check_mpi(MPI_Comm_free(&made), "MPI_Comm_free");
    };
    return {made, std::shared_ptr<void>{nullptr, release}};
  }

  MPI_Comm handle_;
  std::shared_ptr<void> owner_;
  int rank_ = 0;
  int size_ = 0;
};

}  // namespace lookback::detail
