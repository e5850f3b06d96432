#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "lookback/detail/checkpoint/manifest.hpp"

namespace lookback::detail {

enum class file_role { input, output, checkpoints };

/// A path on a program's command line.
struct named_file {
  std::string flag;
  std::filesystem::path path;
  file_role role;
};

/// Whether writing `written` would change `other`.
inline bool overwrites(const named_file& written, const named_file& other) {
  if (written.role == file_role::input || is_device(written.path) || is_device(other.path)) return false;
  if (written.role == file_role::checkpoints)
    return other.role != file_role::checkpoints && is_used_by_checkpoints(other.path, written.path);
  return identity_of(written.path) == identity_of(other.path);
}

/// Throws if a program would write over one of its own files, under any of its names.
inline void require_distinct(std::vector<named_file> files) {
  // Sinks simplify "a/../b" to "b" before they open it. If "a" is a link these are two files, so check both.
  for (const named_file& each : std::vector{files}) {
    if (each.role == file_role::output) files.push_back({each.flag, each.path.lexically_normal(), each.role});
  }
  for (const named_file& written : files) {
    for (const named_file& other : files) {
      if (written.flag == other.flag || !overwrites(written, other)) continue;
      fail(written.flag, " ", written.path.string(), " would overwrite ", other.flag, " ",
           other.path.string(), ": give each a path of its own");
    }
  }
}

/// An input file as a parameter of a checkpoint. A pipe cannot be read twice, so only its name counts.
inline std::string describe_content(const std::filesystem::path& path) {
  if (!std::filesystem::is_regular_file(path)) return path.string();
  const durable_file file{path, durable_file::access::read};
  const file_prefix whole = prefix_scanner{file}.up_to(~std::uint64_t{});
  return concat("(", whole.length, " bytes with checksum ", *whole.checksum, ")");
}

}  // namespace lookback::detail
