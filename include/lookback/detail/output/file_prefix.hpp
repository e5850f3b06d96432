#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "lookback/detail/output/crc32.hpp"
#include "lookback/detail/output/durable_file.hpp"
#include "lookback/detail/values/serialization.hpp"

namespace lookback::detail {

/// What an output file held at some moment. Output is only appended, so the file still begins with that
/// later.
struct file_prefix {
  std::uint64_t length = 0;
  std::optional<std::uint32_t> checksum;  ///< format 1 has none
};

/// By the path that the program gave.
using file_prefixes = std::map<std::string, file_prefix>;

/// Takes the checksums of ever longer prefixes of one file, and reads each byte once.
class prefix_scanner {
 public:
  explicit prefix_scanner(const durable_file& file) : file_{&file} {}

  /// The first `length` bytes, or the whole file if that is shorter.
  file_prefix up_to(std::uint64_t length) {
    while (scanned_ < length) {
      const bytes part = file_->read(scanned_, std::min(length - scanned_, durable_file::buffer_bytes));
      if (part.empty()) break;
      checksum_.add(part);
      scanned_ += part.size();
    }
    return {scanned_, checksum_.value()};
  }

  /// Whether the file begins with a prefix, which must be no shorter than those asked for before.
  bool finds(const file_prefix& wanted) {
    const file_prefix found = up_to(wanted.length);
    return found.length == wanted.length && (!wanted.checksum || found.checksum == wanted.checksum);
  }

 private:
  const durable_file* file_;
  std::uint64_t scanned_ = 0;
  crc32 checksum_;
};

/// Every prefix must have its checksum.
inline void write_prefixes(writer& out, const file_prefixes& files) {
  out.write(std::uint64_t{files.size()});
  for (const auto& [path, prefix] : files) {
    out.write(path);
    out.write(prefix.length);
    out.write(prefix.checksum.value());
  }
}

inline file_prefixes read_prefixes(reader& in) {
  file_prefixes files;
  for (auto left = in.read<std::uint64_t>(); left > 0; --left) {
    file_prefix& prefix = files[in.read<std::string>()];
    prefix = {in.read<std::uint64_t>(), in.read<std::uint32_t>()};
  }
  return files;
}

}  // namespace lookback::detail
