#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "lookback/detail/checkpoint/block_file.hpp"
#include "lookback/detail/output/file_prefix.hpp"
#include "lookback/detail/output/paths.hpp"

// The manifest of a checkpoint folder, and the names in that folder. docs/checkpoints.md describes the
// format.
namespace lookback::detail {

/// Says which generation of a folder is its checkpoint, and what that holds.
struct manifest {
  std::uint32_t format = checkpoint_version;
  std::uint64_t generation = 0;
  std::uint64_t token =
      0;  ///< random, and repeated in each share, so that those of two checkpoints cannot be mixed
  std::uint32_t shares = 0;  ///< one file for each rank that saved
  std::uint32_t archive_version = 0;
  std::string model;
  bytes summary;
  file_prefixes outputs;  ///< format 1 has them in the summary instead
};

/// The format's version and then the manifest's block, as `parse_manifest` takes them.
inline bytes read_manifest(const std::filesystem::path& folder) {
  block_reader file{folder / "manifest"};
  const bytes block = file.next();
  if (block.empty() || !file.next().empty()) file.refuse("is corrupted: it is not a manifest");
  bytes content = to_bytes(file.version());
  append_bytes(content, block);
  return content;
}

inline manifest parse_manifest(byte_view content) {
  reader in{content};
  manifest found{
      in.read<std::uint32_t>(), in.read<std::uint64_t>(), in.read<std::uint64_t>(), in.read<std::uint32_t>(),
      in.read<std::uint32_t>(), in.read<std::string>(),   in.read<bytes>(),         {}};
  if (in.done() != (found.format == 1))
    fail("the checkpoint's manifest is corrupted: it is not of format ", found.format);
  if (found.format > 1) found.outputs = read_prefixes(in);
  return found;
}

inline manifest manifest_in(const std::filesystem::path& folder) {
  return parse_manifest(read_manifest(folder));
}

inline void write_manifest(const std::filesystem::path& path, const manifest& written) {
  bytes content;
  writer out{content};
  out.write(written.generation);
  out.write(written.token);
  out.write(written.shares);
  out.write(written.archive_version);
  out.write(written.model);
  out.write(written.summary);
  write_prefixes(out, written.outputs);
  block_writer file{path};
  file.write(content);
  file.finish();
}

inline constexpr std::string_view generation_prefix = "generation-";

inline std::filesystem::path generation_folder(const std::filesystem::path& folder,
                                               std::uint64_t generation) {
  return folder / concat(generation_prefix, generation);
}

inline std::filesystem::path share_path(const std::filesystem::path& folder, const manifest& of,
                                        std::uint32_t index) {
  return generation_folder(folder, of.generation) / concat("share-", index);
}

/// The generation whose folder has this name, if it is the name of one.
inline std::optional<std::uint64_t> generation_named(const std::string& name) {
  if (!name.starts_with(generation_prefix)) return std::nullopt;
  std::uint64_t number = 0;
  std::from_chars(name.data() + generation_prefix.size(), name.data() + name.size(), number);
  return name == concat(generation_prefix, number) ? std::optional{number} : std::nullopt;
}

/// Where a generation keeps an output file that another run has had to cut short.
inline std::filesystem::path kept_output(const std::filesystem::path& generation, const file_prefix& of) {
  return generation / concat("output-", of.length, "-", of.checksum.value_or(0));
}

/// Whether a path is that of a checkpoint folder, of a folder above it, or of a file that saving there
/// replaces or removes.
inline bool is_used_by_checkpoints(const std::filesystem::path& path, const std::filesystem::path& folder) {
  const std::filesystem::path file = resolved(path);
  const std::filesystem::path root = resolved(folder);
  const auto [in_file, in_root] = std::ranges::mismatch(file, root);
  if (in_file == file.end()) return true;
  return in_root == root.end() &&
         (*in_file == "manifest" || *in_file == "lock" || generation_named(in_file->string()));
}

}  // namespace lookback::detail
