#pragma once

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <string>

#include "lookback/detail/support/fail.hpp"
#include "lookback/detail/system/job_environment.hpp"

namespace lookback::detail {

/// The bytes that this job may use on this machine: its memory, or the limit of a control group, which is how
/// batch schedulers and containers set one.
inline std::uint64_t usable_memory() {
  auto least = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGE_SIZE));
  std::ifstream groups{"/proc/self/cgroup"};
  for (std::string line; std::getline(groups, line);) {
    const bool unified = line.starts_with("0::");
    if (!unified && line.find(":memory:") == std::string::npos) continue;
    for (std::string path = line.substr(line.find('/'));; path.erase(path.rfind('/'))) {
      std::ifstream file{concat("/sys/fs/cgroup", unified ? "" : "/memory", path,
                                unified ? "/memory.max" : "/memory.limit_in_bytes")};
      if (std::uint64_t limit = 0; file >> limit) least = std::min(least, limit);
      if (path.empty()) break;
    }
  }
  return least;
}

/// The bytes for each of the job's `ranks` on this machine. Slurm may enforce its grant without a control
/// group, by watching the job and killing it.
inline std::uint64_t memory_per_rank(std::uint32_t ranks) {
  const auto usable = static_cast<double>(usable_memory());
  return static_cast<std::uint64_t>(std::min(usable, slurm_memory(ranks).value_or(usable))) / ranks;
}

/// The greatest resident size that this process has had.
inline std::uint64_t peak_resident_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<std::uint64_t>(usage.ru_maxrss) * 1024;
}

}  // namespace lookback::detail
