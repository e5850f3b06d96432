#pragma once

#include <boost/mpi/communicator.hpp>
#include <cstdint>
#include <utility>

#include "lookback/detail/net/mpi_calls.hpp"
#include "lookback/detail/support/fail.hpp"

namespace lookback::detail {

/// An intracommunicator: one of the host's, or one that the library has made and must free.
class mpi_group {
 public:
  /// Shares a communicator of the host's, and throws if it is of no use.
  [[gnu::noinline]] explicit mpi_group(const boost::mpi::communicator& host) : ranks_{host}, handle_{host} {
    if (!boost::mpi::environment::initialized() || boost::mpi::environment::finalized())
      fail("MPI is not running: create a boost::mpi::environment or call MPI_Init first");
    if (!host) fail("the communicator is MPI_COMM_NULL: pass one that this rank belongs to");
    int joins_two_groups = 0;
    check_mpi(MPI_Comm_test_inter(host, &joins_two_groups), "MPI_Comm_test_inter");
    if (joins_two_groups != 0)
      fail(
          "the communicator is an intercommunicator: pass one of its sides, or the result of "
          "MPI_Intercomm_merge");
    rank_ = ranks_.rank();
    size_ = ranks_.size();
  }

  mpi_group(mpi_group&& other) noexcept
      : ranks_{std::move(other.ranks_)},
        handle_{other.handle_},
        rank_{other.rank_},
        size_{other.size_},
        must_free_{std::exchange(other.must_free_, false)} {}

  [[gnu::noinline]] ~mpi_group() {
    if (must_free_ && !boost::mpi::environment::finalized())
      check_mpi(MPI_Comm_free(&handle_), "MPI_Comm_free");
  }

  MPI_Comm handle() const { return handle_; }
  int rank() const { return rank_; }
  int size() const { return size_; }

  /// Leaves the communicator to MPI until the job ends.
  void never_free() { must_free_ = false; }

  /// Collective: the same ranks, whose messages never meet those of this group.
  mpi_group duplicate() const {
    MPI_Comm made = MPI_COMM_NULL;
    check_mpi(MPI_Comm_dup(handle_, &made), "MPI_Comm_dup", if_none_is_left);
    return owning(made);
  }

  /// Collective.
  std::uint64_t combined(std::uint64_t own, MPI_Op by) const {
    check_mpi(MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_UINT64_T, by, handle_), "MPI_Allreduce");
    return own;
  }

  /// Collective.
  bool on_all_ranks(bool condition) const { return combined(condition ? 1 : 0, MPI_BAND) != 0; }

  /// Collective: how many of the group's ranks share this rank's memory.
  int size_on_this_node() const {
    if (size_ == 1) return 1;
    MPI_Comm made = MPI_COMM_NULL;
    check_mpi(MPI_Comm_split_type(handle_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &made),
              "MPI_Comm_split_type", if_none_is_left);
    return owning(made).size();
  }

 private:
  static constexpr const char* if_none_is_left =
      "Each simulation and graph holds a communicator. If MPI has none left, keep fewer of them at once.\n";

  [[gnu::noinline]] static mpi_group owning(MPI_Comm made) {
    mpi_group group{boost::mpi::communicator{made, boost::mpi::comm_attach}};
    group.must_free_ = true;
    return group;
  }

  boost::mpi::communicator ranks_;  // keeps a communicator alive that the host has given to Boost to free
  MPI_Comm handle_;
  int rank_ = 0;  // kept, since a host may finalize MPI while this still exists
  int size_ = 0;
  bool must_free_ = false;
};

}  // namespace lookback::detail
