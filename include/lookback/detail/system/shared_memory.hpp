#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <string>

namespace lookback::detail {

/// Zeroed memory that the processes of one node find by a name. Unlike one of MPI's windows, each of them can
/// let go of it without waiting for the others, as it must after an error.
class shared_memory {
 public:
  shared_memory() = default;
  shared_memory(const shared_memory&) = delete;
  shared_memory& operator=(const shared_memory&) = delete;
  ~shared_memory() {
    if (data_ != MAP_FAILED) munmap(data_, size_);
  }

  /// Makes or finds the memory, and returns whether that has worked. All of it is reserved now, since a lack
  /// of room would otherwise show as a crash.
  bool map(const std::string& name, std::size_t size) {
    const int file = shm_open(name.c_str(), O_RDWR | O_CREAT, S_IRUSR | S_IWUSR);
    if (file < 0) return false;
    if (posix_fallocate(file, 0, static_cast<off_t>(size)) == 0)
      data_ = mmap(nullptr, size_ = size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    return data_ != MAP_FAILED;
  }

  /// The memory then ends with its last user.
  static void remove_name(const std::string& name) { shm_unlink(name.c_str()); }

  void* data() const { return data_; }

 private:
  void* data_ = MAP_FAILED;
  std::size_t size_ = 0;
};

}  // namespace lookback::detail
