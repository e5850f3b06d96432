#pragma once

#include <array>
#include <cstdint>
#include <filesystem>

#include "lookback/detail/checkpoint/manifest.hpp"
#include "lookback/detail/support/function_ref.hpp"

// A share is the file in which one rank has saved its items: a label, and then blocks of whole items.
namespace lookback::detail {

/// A piece of a checkpoint, which goes to the rank that owns `key` when it is loaded.
struct checkpoint_item {
  std::uint64_t key;
  byte_view content;
};

using item_consumer = function_ref<void(const checkpoint_item&)>;

/// Passes all of a rank's items to its argument.
using item_producer = function_ref<void(const item_consumer&)>;

inline void append_item(bytes& block, const checkpoint_item& item) {
  writer out{block};
  out.write_fields(item.key, std::uint64_t{item.content.size()});
  out.write_bytes(item.content);
}

inline void for_each_item(byte_view block, item_consumer use) {
  for (reader in{block}; !in.done();) use(checkpoint_item{in.read<std::uint64_t>(), in.read_sized()});
}

/// The first block of a share, which ties it to its manifest.
inline bytes share_label(const manifest& of, std::uint32_t index) {
  return to_bytes(std::array<std::uint64_t, 2>{of.token, index});
}

inline void write_share(const std::filesystem::path& folder, const manifest& of, std::uint32_t index,
                        item_producer produce) {
  // Saving and loading hold a block at a time. This size takes little memory, and few writes and exchanges.
  constexpr std::size_t block_bytes = std::size_t{1} << 20;
  block_writer file{share_path(folder, of, index)};
  file.write(share_label(of, index));
  bytes block;
  produce([&](const checkpoint_item& item) {
    append_item(block, item);
    if (block.size() < block_bytes) return;
    file.write(block);
    block.clear();
  });
  if (!block.empty()) file.write(block);
  file.finish();
}

/// Reads a share up to its first block of items.
inline block_reader open_share(const std::filesystem::path& folder, const manifest& of, std::uint32_t index) {
  block_reader file{share_path(folder, of, index)};
  if (file.next() != share_label(of, index) || file.version() != of.format)
    file.refuse("is corrupted or belongs to another checkpoint");
  return file;
}

}  // namespace lookback::detail
