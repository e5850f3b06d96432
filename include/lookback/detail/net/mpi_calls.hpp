#pragma once

#include <array>
#include <boost/mpi/config.hpp>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

namespace lookback::detail {

[[noreturn, gnu::cold, gnu::noinline]] inline void abort_job(int code, const char* call, const char* advice) {
  std::array<char, MPI_MAX_ERROR_STRING> reason{};
  int length = 0;
  MPI_Error_string(code, reason.data(), &length);
  std::fprintf(stderr, "lookback: %s failed: %s\n%s", call, reason.data(), advice);
  // MPICH's launcher drops the output that it has not yet forwarded when the job aborts.
  std::this_thread::sleep_for(std::chrono::milliseconds{250});
  MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  std::abort();  // MPI_Abort is only a best attempt
}

/// Takes the result of every MPI call, since the host's error handler may return, and Boost's does. A failure
/// ends the job with MPI's message. An exception would not do: the other ranks could not be told of it.
inline void check_mpi(int code, const char* call, const char* advice = "") {
  if (code != MPI_SUCCESS) abort_job(code, call, advice);
}

inline bool mpi_initialized() {
  int answer = 0;
  check_mpi(MPI_Initialized(&answer), "MPI_Initialized");
  return answer != 0;
}

inline bool mpi_finalized() {
  int answer = 0;
  check_mpi(MPI_Finalized(&answer), "MPI_Finalized");
  return answer != 0;
}

}  // namespace lookback::detail
