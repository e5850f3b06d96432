#pragma once

// Why most calls to MPI in this folder are plain ones, and not Boost.MPI's.
//
// Boost.MPI is the type in which users pass a communicator. It also keeps that communicator alive, answers
// the queries that cannot fail on a valid one, and aborts the job. It does not serve for the rest:
// - It checks the result of a call with `assert`, and then throws on that rank alone. The library promises to
//   end the job with MPI's own message instead. Boost's way of duplicating also sets an error handler.
// - Its requests allocate for every send and receive, where the transport reuses its requests and buffers.
// - It lacks a split by shared memory, attributes, and a test of whether a cancellation succeeded.
// - Its collectives block, while a rank must go on handling events and requests during ours. They would not
//   run on the simulated network either.

#include <array>
#include <boost/mpi/environment.hpp>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <ctime>

namespace lookback::detail {

[[noreturn, gnu::cold, gnu::noinline]] inline void abort_job(int code, const char* call, const char* advice) {
  std::array<char, MPI_MAX_ERROR_STRING> reason{};
  int length = 0;
  MPI_Error_string(code, reason.data(), &length);
  std::fprintf(stderr, "lookback: %s failed: %s\n%s", call, reason.data(), advice);
  // MPICH's launcher drops the output that it has not yet forwarded when the job aborts, so give it time.
  std::timespec left{.tv_sec = 0, .tv_nsec = 250'000'000};
  while (nanosleep(&left, &left) != 0 && errno == EINTR) {
  }
  boost::mpi::environment::abort(EXIT_FAILURE);
  std::abort();  // MPI promises only its best attempt to abort
}

/// Takes the result of every plain MPI call, since the host's error handler may return, and Boost's does. A
/// failure ends the job with MPI's message. An exception would not do: the other ranks could not be told.
inline void check_mpi(int code, const char* call, const char* advice = "") {
  if (code != MPI_SUCCESS) abort_job(code, call, advice);
}

}  // namespace lookback::detail
