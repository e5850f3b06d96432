#pragma once

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

#include "lookback/detail/support/fail.hpp"
#include "lookback/detail/system/job_environment.hpp"

// How much memory a rank may use, and has used. Every program compiles this, so it does without iostreams.
namespace lookback::detail {

/// The content of one of the kernel's small files. Empty if it cannot be read.
[[gnu::cold, gnu::noinline]] inline std::string system_file(const char* path) {
  std::string text;
  if (std::FILE* file = std::fopen(path, "re")) {
    for (int letter = 0; (letter = std::fgetc(file)) != EOF;) text += static_cast<char>(letter);
    std::fclose(file);
  }
  return text;
}

/// The least of `bound` and the limits of a control group, such as "/a/b", and of all groups above it.
[[gnu::cold]] inline std::uint64_t control_group_limit(const char* root, std::string_view group,
                                                       const char* file, std::uint64_t bound) {
  while (true) {
    const std::string text = system_file(concat(root, group, file).c_str());
    char* end = nullptr;
    const std::uint64_t limit = std::strtoull(text.c_str(), &end, 10);
    if (end != text.c_str()) bound = std::min(bound, limit);  // no limit is written as "max"
    if (group.empty()) return bound;
    group = group.substr(0, group.rfind('/'));
  }
}

/// The bytes that this job may use on this machine: its memory, or the limit of a control group, which is how
/// batch schedulers and containers set one.
[[gnu::cold]] inline std::uint64_t usable_memory() {
  auto least = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGE_SIZE));
  const std::string groups = system_file("/proc/self/cgroup");
  for (std::string_view rest = groups; !rest.empty();) {
    // A line is "0::/a/b" in version 2 of control groups, and such as "4:memory:/a/b" in version 1.
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    const std::string_view group = line.substr(std::min(line.find('/'), line.size()));
    if (line.starts_with("0::")) {
      least = control_group_limit("/sys/fs/cgroup", group, "/memory.max", least);
    } else if (line.find(":memory:") != line.npos) {
      least = control_group_limit("/sys/fs/cgroup/memory", group, "/memory.limit_in_bytes", least);
    }
  }
  return least;
}

/// The bytes for each of the job's `ranks` on this machine. Slurm may enforce its grant without a control
/// group, by watching the job and killing it.
[[gnu::cold, gnu::noinline]] inline std::uint64_t memory_per_rank(std::uint32_t ranks) {
  const auto usable = static_cast<double>(usable_memory());
  return static_cast<std::uint64_t>(std::min(usable, slurm_memory(ranks).value_or(usable))) / ranks;
}

/// The greatest resident size that this process has had.
inline std::uint64_t peak_resident_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<std::uint64_t>(usage.ru_maxrss) * 1024;  // Linux counts in KiB
}

}  // namespace lookback::detail
