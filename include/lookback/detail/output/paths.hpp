#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <system_error>
#include <tuple>

// Questions about paths that std::filesystem cannot answer for files that are yet to be made.
namespace lookback::detail {

/// The absolute path without links at which a file is, or would be made.
inline std::filesystem::path resolved(std::filesystem::path path) {
  constexpr int most_links = 40;  // as in Linux; opening the file reports a loop
  std::error_code failed;
  for (int links = 0; links < most_links && std::filesystem::is_symlink(path, failed); ++links)
    path = path.parent_path() / std::filesystem::read_symlink(path);
  path = std::filesystem::absolute(path);
  std::filesystem::path found = std::filesystem::weakly_canonical(path, failed);
  if (failed) return path;
  return found.has_filename() ? found : found.parent_path();
}

/// Equal for all names of one file, whether or not it exists.
using file_identity = std::tuple<dev_t, ino_t, std::filesystem::path>;

inline file_identity identity_of(const std::filesystem::path& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) == 0) return {status.st_dev, status.st_ino, {}};
  return {0, 0, resolved(path)};
}

/// A terminal, a pipe or the like, which keeps nothing that could be overwritten or continued.
inline bool is_device(const std::filesystem::path& path) {
  std::error_code absent;
  return std::filesystem::is_other(path, absent);
}

/// As `exists`, but never looks up a missing name that this job could still create. An NFS client would
/// remember that it is missing, even after another client has made it.
inline bool is_listed(const std::filesystem::path& path) {
  std::filesystem::path folder = ".";
  for (const std::filesystem::path& name : path) {
    const bool is_entry = name.has_filename() && name != "." && name != "..";
    std::error_code no_folder;
    if (is_entry && ::access(folder.c_str(), R_OK | W_OK) == 0 &&
        std::ranges::none_of(std::filesystem::directory_iterator{folder, no_folder},
                             [&](const auto& entry) { return entry.path().filename() == name; })) {
      return false;
    }
    folder /= name;
  }
  return std::filesystem::exists(path);
}

}  // namespace lookback::detail
