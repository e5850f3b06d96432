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

#include "lookback/detail/support/fail.hpp"
#include "lookback/detail/values/bytes.hpp"

namespace lookback::detail {

/// A file whose every failure is an error that names it, and whose contents can be forced to the disk.
class durable_file {
 public:
  enum class access {
    create = O_WRONLY | O_CREAT | O_TRUNC,
    append = O_WRONLY | O_CREAT | O_APPEND,
    append_and_read = O_RDWR | O_CREAT | O_APPEND,
    read = O_RDONLY
  };

  /// A size for one `read` at which the cost of the system call no longer matters.
  static constexpr std::uint64_t buffer_bytes = 1 << 16;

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

  /// At most `count` bytes, and none only at the end of the file.
  bytes read(std::uint64_t offset, std::size_t count) const {
    bytes data(count);
    ssize_t got = 0;
    while ((got = ::pread(descriptor_, data.data(), count, static_cast<off_t>(offset))) < 0) {
      if (errno != EINTR) refuse("read");
    }
    data.resize(static_cast<std::size_t>(got));
    return data;
  }

  /// Writes all of another file, and makes that durable.
  void append_copy_of(const std::filesystem::path& source) {
    const durable_file from{source, access::read};
    bytes part;
    for (std::uint64_t at = 0; !(part = from.read(at, buffer_bytes)).empty(); at += part.size()) write(part);
    sync();
  }

  void truncate(std::uint64_t length) {
    if (::ftruncate(descriptor_, static_cast<off_t>(length)) != 0) refuse("write");
  }

  /// NFS and quotas may report a failed write only when a descriptor is closed, and a destructor cannot
  /// throw. This closes one, and keeps the file open and locked through a duplicate.
  void confirm_writes() {
    const int duplicate = ::fcntl(descriptor_, F_DUPFD_CLOEXEC, 0);
    if (duplicate < 0 || ::close(std::exchange(descriptor_, duplicate)) != 0) refuse("write");
  }

  /// Forces the content to the disk. Pipes and devices have nothing to force, and answer EINVAL.
  void sync() {
    if (::fsync(descriptor_) != 0 && errno != EINVAL) refuse("write");
    confirm_writes();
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
