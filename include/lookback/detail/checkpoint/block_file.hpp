#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string_view>

#include "lookback/detail/output/crc32.hpp"
#include "lookback/detail/output/durable_file.hpp"
#include "lookback/detail/values/serialization.hpp"

// The framing of checkpoint files: a signature, a version, and checksummed blocks of which the last is empty.
// docs/checkpoints.md describes the format.
namespace lookback::detail {

inline constexpr std::string_view checkpoint_signature = "lookback";
inline constexpr std::uint32_t checkpoint_version = 2;

/// Whether a file begins with the signature and a version. No text file does, since a version contains bytes
/// that are zero.
inline bool is_checkpoint_file(const std::filesystem::path& path) {
  std::array<char, checkpoint_signature.size() + sizeof checkpoint_version> start{};
  std::error_code absent;
  return std::filesystem::is_regular_file(path, absent) &&
         std::ifstream{path, std::ios::binary}.read(start.data(), start.size()) &&
         std::string_view{start.data(), start.size()}.starts_with(checkpoint_signature) && start.back() == 0;
}

class block_writer {
 public:
  explicit block_writer(const std::filesystem::path& path) : file_{path, durable_file::access::create} {
    file_.write(checkpoint_signature);
    file_.write(to_bytes(checkpoint_version));
  }

  void write(byte_view block) {
    checksum_.add(block);
    file_.write(to_bytes(std::uint64_t{block.size()}));
    file_.write(block);
    file_.write(to_bytes(checksum_.value()));
  }

  void finish() {
    write({});
    file_.sync();
  }

 private:
  durable_file file_;
  crc32 checksum_;  // of all blocks so far, so that none can be lost or moved
};

class block_reader {
 public:
  explicit block_reader(std::filesystem::path path) : path_{std::move(path)}, file_{path_, std::ios::binary} {
    if (!file_ || !std::filesystem::is_regular_file(path_)) refuse("is missing or cannot be read");
    left_ = std::filesystem::file_size(path_);
    if (!std::ranges::equal(read(checkpoint_signature.size()), checkpoint_signature))
      refuse("is corrupted or not a checkpoint");
    version_ = number<std::uint32_t>();
    if (version_ < 1 || version_ > checkpoint_version) {
      refuse(concat("has format version ", version_,
                    ", so it is newer or corrupted: this library reads versions 1 to ", checkpoint_version));
    }
  }

  std::uint32_t version() const { return version_; }

  /// The next block, which is empty at the end.
  bytes next() {
    bytes block = read(number<std::uint64_t>());
    checksum_.add(block);
    if (number<std::uint32_t>() != checksum_.value() || (block.empty() && left_ != 0))
      refuse("is corrupted: a checksum does not match");
    return block;
  }

  [[noreturn]] void refuse(const std::string& reason) const {
    fail("the checkpoint file ", path_.string(), " ", reason);
  }

 private:
  bytes read(std::uint64_t count) {
    if (count > left_) refuse("is truncated or corrupted: it ends too early");
    left_ -= count;
    bytes data(count);
    if (!file_.read(data.data(), static_cast<std::streamsize>(count))) refuse("cannot be read");
    return data;
  }

  template <class Number>
  Number number() {
    return from_bytes<Number>(read(sizeof(Number)).data());
  }

  std::filesystem::path path_;
  std::ifstream file_;
  std::uint64_t left_ = 0;
  std::uint32_t version_ = 0;
  crc32 checksum_;
};

}  // namespace lookback::detail
