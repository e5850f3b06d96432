#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <random>
#include <string>

#include "lookback/io/block_file.hpp"
#include "lookback/support/hash.hpp"
#include "lookback/transport/collectives.hpp"

namespace lookback {
namespace detail {

/// A piece of a checkpoint, which goes to the rank that owns `key` when it is loaded.
struct checkpoint_item {
  std::uint64_t key;
  byte_view content;
};

/// Writes and reads the checkpoints of one folder. A manifest names the current generation, whose shares hold
/// items. Replacing the manifest publishes a generation; only then is the previous one removed.
class checkpoint_store {
  using path = std::filesystem::path;

 public:
  using item_consumer = std::function<void(const checkpoint_item&)>;

  checkpoint_store(path folder, std::string parameters)
      : folder_{std::move(folder)}, parameters_{std::move(parameters)} {}

  const path& folder() const { return folder_; }
  bool has_checkpoint() const { return std::filesystem::exists(folder_ / "manifest"); }
  unsigned archive_version() const { return current_.archive_version; }

  /// Collective: makes sure that saving here can work and destroys nothing of another run.
  void claim(endpoint& network) {
    if (claimed_) return;
    on_root(network, [&] {
      std::filesystem::create_directories(folder_);
      if (!lock_.emplace(folder_ / "lock", durable_file::access::append).try_lock()) {
        fail("another run is writing checkpoints to ", folder_.string(), ": choose another folder");
      }
      if (has_checkpoint() && parse(read_manifest()).token != current_.token) {
        lock_.reset();
        fail(folder_.string(),
             " holds another run's checkpoint: resume from it, remove it, or choose another folder");
      }
    });
    claimed_ = true;
  }

  /// Collective. `summary` is taken from rank 0; `produce` passes this rank's items to its argument.
  void save(endpoint& network, const std::string& model, const bytes& summary,
            const std::function<void(const item_consumer&)>& produce) {
    claim(network);
    if (!current_.model.empty() && current_.model != describe(model)) {
      fail(folder_.string(), " holds the checkpoint of another model or seed: give each a folder of its own");
    }
    std::random_device entropy;
    const manifest next{current_.generation + 1,
                        least_of_all(network, mix(entropy(), entropy()) | 1),
                        static_cast<std::uint32_t>(network.size()),
                        current_archive_version(),
                        describe(model),
                        summary};
    on_root(network, [&] {
      remove_generations_but(current_);
      std::filesystem::create_directory(folder_of(next));
    });
    try {
      together(network, [&] { write_share(next, static_cast<std::uint32_t>(network.rank()), produce); });
      on_root(network, [&] { publish(next); });
    } catch (const error&) {
      if (network.rank() == 0)
        attempt([&] { remove_generations_but(current_); });  // gives a full disk its room back
      throw;
    }
    current_ = next;
    on_root(network, [&] {
      sync_folder(folder_);
      remove_generations_but(current_);
    });
  }

  /// Collective: reads the manifest, and returns its summary if the checkpoint belongs to this model.
  bytes open(endpoint& network, const std::string& model) {
    bytes content;
    on_root(network, [&] {
      if (!has_checkpoint()) fail("there is no checkpoint in ", folder_.string());
      content = read_manifest();
    });
    manifest found = parse(first_of_any(network, std::move(content)));
    if (found.model != describe(model)) {
      fail("the checkpoint in ", folder_.string(), " is from another model or seed. It has: ", found.model,
           ". This run has: ", describe(model));
    }
    current_ = std::move(found);
    return current_.summary;
  }

  /// Collective, after `open`: ranks take turns at the shares, and pass each item to its owner block by
  /// block.
  void load(endpoint& network, const std::function<int(std::uint64_t)>& owner_of,
            const item_consumer& accept) {
    std::optional<block_reader> share;
    for (auto index = static_cast<std::uint32_t>(network.rank());
         on_any_rank(network, index < current_.shares);) {
      parcels outgoing;
      together(network, [&] {
        if (index >= current_.shares) return;
        if (!share && share.emplace(share_of(current_, index)).next() != label(current_, index))
          share->refuse("belongs to another checkpoint");
        const bytes block = share->next();
        for_each_item(block,
                      [&](const checkpoint_item& item) { append(outgoing[owner_of(item.key)], item); });
        if (!block.empty()) return;
        share.reset();
        index += static_cast<std::uint32_t>(network.size());
      });
      const parcels arrived = exchange(network, std::move(outgoing));
      together(network, [&] {
        for (const auto& [from, content] : arrived) for_each_item(content, accept);
      });
    }
  }

 private:
  static constexpr std::size_t block_bytes = std::size_t{1} << 20;
  static constexpr std::string_view generation_prefix = "generation-";

  struct manifest {
    std::uint64_t generation = 0;
    std::uint64_t token = 0;  // random, and repeated in each share
    std::uint32_t shares = 0;
    std::uint32_t archive_version = 0;
    std::string model;
    bytes summary;
  };

  std::string describe(const std::string& model) const {
    return parameters_.empty() ? model : concat(model, "; ", parameters_);
  }
  path folder_of(const manifest& of) const { return folder_ / concat(generation_prefix, of.generation); }
  path share_of(const manifest& of, std::uint32_t index) const {
    return folder_of(of) / concat("share-", index);
  }
  static bytes label(const manifest& of, std::uint32_t index) {
    return to_bytes(std::array<std::uint64_t, 2>{of.token, index});
  }
  static std::vector<path> entries_of(const path& folder) {
    return {std::filesystem::directory_iterator{folder}, {}};
  }

  static void append(bytes& block, const checkpoint_item& item) {
    writer out{block};
    out.write(item.key);
    out.write_sized(item.content);
  }

  static void for_each_item(byte_view block, const item_consumer& use) {
    for (reader in{block}; !in.done();) use(checkpoint_item{in.read<std::uint64_t>(), in.read_sized()});
  }

  void write_share(const manifest& of, std::uint32_t index,
                   const std::function<void(const item_consumer&)>& produce) const {
    block_writer file{share_of(of, index)};
    file.write(label(of, index));
    bytes block;
    produce([&](const checkpoint_item& item) {
      append(block, item);
      if (block.size() < block_bytes) return;
      file.write(block);
      block.clear();
    });
    if (!block.empty()) file.write(block);
    file.finish();
  }

  void publish(const manifest& next) const {
    sync_folder(folder_of(next));
    sync_folder(folder_);
    bytes content;
    writer out{content};
    out.write(next.generation);
    out.write(next.token);
    out.write(next.shares);
    out.write(next.archive_version);
    out.write_sized(next.model);
    out.write_sized(next.summary);
    const path draft = folder_of(next) / "manifest";
    block_writer file{draft};
    file.write(content);
    file.finish();
    std::filesystem::rename(draft, folder_ / "manifest");
  }

  bytes read_manifest() const {
    block_reader file{folder_ / "manifest"};
    bytes content = file.next();
    if (content.empty() || !file.next().empty()) file.refuse("is corrupted: it is not a manifest");
    return content;
  }

  static manifest parse(byte_view content) {
    reader in{content};
    manifest found{in.read<std::uint64_t>(),
                   in.read<std::uint64_t>(),
                   in.read<std::uint32_t>(),
                   in.read<std::uint32_t>(),
                   {},
                   {}};
    const byte_view model = in.read_sized();
    const byte_view summary = in.read_sized();
    found.model.assign(model.begin(), model.end());
    found.summary.assign(summary.begin(), summary.end());
    return found;
  }

  /// Touches only the names that a generation can have.
  void remove_generations_but(const manifest& kept) const {
    for (const path& entry : entries_of(folder_)) {
      const std::string name = entry.filename().string();
      const bool ours = name.starts_with(generation_prefix) &&
                        name.find_first_not_of("0123456789", generation_prefix.size()) == std::string::npos;
      if (!ours || entry == folder_of(kept)) continue;
      for (const path& file : entries_of(entry)) {
        if (file.filename().string().starts_with("share-") || file.filename() == "manifest")
          std::filesystem::remove(file);
      }
      if (std::filesystem::is_empty(entry)) std::filesystem::remove(entry);
    }
  }

  path folder_;
  std::string parameters_;
  manifest current_;
  std::optional<durable_file> lock_;
  bool claimed_ = false;
};

}  // namespace detail

/// A folder, visible to all ranks, for the checkpoints of one run. Copies stand for the same run.
class checkpoint_folder {
 public:
  /// `parameters` describes whatever sets this model apart from others of the same types and sizes. A
  /// checkpoint that was saved with another description is refused.
  explicit checkpoint_folder(std::filesystem::path path, std::string parameters = {})
      : store_{std::make_shared<detail::checkpoint_store>(std::move(path), std::move(parameters))} {}

  /// Whether there is something to resume.
  bool has_checkpoint() const { return store_->has_checkpoint(); }

  /// For the library's own use.
  friend detail::checkpoint_store& store_of(const checkpoint_folder& self) { return *self.store_; }

 private:
  std::shared_ptr<detail::checkpoint_store> store_;
};

}  // namespace lookback
