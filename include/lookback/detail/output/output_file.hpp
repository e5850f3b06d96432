#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <utility>

#include "lookback/detail/output/file_prefix.hpp"
#include "lookback/detail/output/paths.hpp"

namespace lookback::detail {

/// Locks an output file until it is closed, or throws.
inline void lock_output(const durable_file& file, const std::string& name) {
  if (!file.try_lock()) fail("another run is writing to ", name);
}

/// An output file that one rank holds open and locked. Opening it changes none of its content.
class output_file {
 public:
  explicit output_file(const std::string& path)
      : path_{path},
        device_{is_device(path)},
        file_{path, device_ ? durable_file::access::append : durable_file::access::append_and_read} {
    if (!device_) lock_output(file_, path_);
  }

  bool can_be_continued() const { return !device_; }

  /// Throws unless the file begins as a checkpoint has saved it. Later writes come after that part.
  void continue_from(const file_prefix& saved) {
    if (!scanner_.finds(saved)) {
      fail("the checkpoint continues the output in ", path_,
           ", but that is not the file that was saved: put that one back, or start afresh");
    }
    length_ = saved.length;
  }

  /// Drops all but the part that `continue_from` has found.
  void truncate() {
    if (!device_) file_.truncate(length_);
  }

  void write(byte_view text) {
    file_.write(text);
    length_ += text.size();
    unconfirmed_ |= !text.empty();
  }

  /// Throws if the file system has refused a write belatedly.
  void confirm_writes() {
    if (std::exchange(unconfirmed_, false)) file_.confirm_writes();
  }

  /// Makes all that has been written durable. Only now is its checksum taken, so that a run without
  /// checkpoints pays nothing for it.
  file_prefix make_durable() {
    file_.sync();
    sync_folder(resolved(path_).parent_path());
    const file_prefix written = scanner_.up_to(length_);
    if (written.length < length_)
      fail("the output in ", path_, " has been cut short during the run, so no checkpoint could continue it");
    return written;
  }

 private:
  std::string path_;
  bool device_;
  durable_file file_;
  prefix_scanner scanner_{file_};
  std::uint64_t length_ = 0;
  bool unconfirmed_ = false;
};

}  // namespace lookback::detail
