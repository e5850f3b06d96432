#pragma once

#include <boost/mpi/communicator.hpp>
#include <boost/mpi/environment.hpp>
#include <memory>
#include <utility>

#include "lookback/detail/net/mpi_transport.hpp"

namespace lookback {

/// The ranks that a simulation or a graph runs on: an MPI intracommunicator, or a simulated network.
///
/// Each simulation and graph works on a duplicate, so its messages never meet the host's.
class communicator {
 public:
  // `make_shared` would add some thirty functions to what every program compiles.
  // NOLINTNEXTLINE(google-explicit-constructor): an MPI communicator is one
  [[gnu::noinline]] communicator(const boost::mpi::communicator& group)
      : transport_{new detail::mpi_transport{detail::mpi_group{group}}} {}

  // NOLINTNEXTLINE(google-explicit-constructor)
  communicator(MPI_Comm group) : communicator{boost::mpi::communicator{group, boost::mpi::comm_attach}} {}

  explicit communicator(std::shared_ptr<detail::transport> transport) : transport_{std::move(transport)} {}

  int rank() const { return transport_->rank(); }
  int size() const { return transport_->size(); }

  detail::transport& transport() const { return *transport_; }

 private:
  std::shared_ptr<detail::transport> transport_;
};

}  // namespace lookback
