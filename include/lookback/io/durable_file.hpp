#pragma once

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <filesystem>
#include <string>
#include <system_error>
#include <utility>

#include "lookback/support/serialization.hpp"

namespace lookback::detail {

/// A file whose every failure is an error that names it, and whose contents can be forced to the disk.
class durable_file {
 public:
  enum class access {
    create = O_WRONLY | O_CREAT | O_TRUNC,
    append = O_WRONLY | O_CREAT | O_APPEND,
    read = O_RDONLY
  };

  durable_file(std::filesystem::path path, access mode)
      : path_{std::move(path)}, descriptor_{::open(path_.c_str(), static_cast<int>(mode) | O_CLOEXEC, 0666)} {
    if (descriptor_ < 0) refuse("open");
  }
  durable_file(const durable_file&) = delete;
  durable_file& operator=(const durable_file&) = delete;
  ~durable_file() { ::close(descriptor_); }

  void write(byte_view data) {
    while (!data.empty()) {
      const ssize_t written = ::write(descriptor_, data.data(), data.size());
      if (written < 0 && errno != EINTR) refuse("write");
      if (written > 0) data = data.subspan(static_cast<std::size_t>(written));
    }
  }

  /// Pipes and devices have nothing to force.
  void sync() {
    if (::fsync(descriptor_) != 0 && errno != EINVAL) refuse("write");
  }

  /// Locks the file until it is closed. False only if another holds it: not every file system has locks.
  bool try_lock() const { return ::flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK; }

 private:
  [[noreturn]] void refuse(const char* action) const {
    const std::string reason = std::generic_category().message(errno);
    fail("cannot ", action, " ", path_.string(), ": ", reason);
  }

  std::filesystem::path path_;
  int descriptor_;
};

/// Makes the names in a folder durable.
inline void sync_folder(const std::filesystem::path& folder) {
  durable_file{folder, durable_file::access::read}.sync();
}

}  // namespace lookback::detail
