#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "lookback/detail/checkpoint/manifest.hpp"
#include "lookback/detail/net/collectives.hpp"
#include "lookback/model/hash.hpp"

namespace lookback::detail {

/// A piece of a checkpoint, which goes to the rank that owns `key` when it is loaded.
struct checkpoint_item {
  std::uint64_t key;
  byte_view content;
};

/// What sets a model apart from others of the same types and sizes.
struct checkpoint_parameters {
  std::string text;
  std::string in_format_1 = text;  ///< there, a program's files count by their paths
};

/// Writes and reads the checkpoints of one folder. A manifest names the current generation, whose shares hold
/// items. Replacing the manifest publishes a generation; only then is the previous one removed. Other ranks
/// than 0 touch nothing but shares, in folders that exist.
class checkpoint_store {
  using path = std::filesystem::path;

 public:
  using item_consumer = std::function<void(const checkpoint_item&)>;
  using item_producer = std::function<void(const item_consumer&)>;

  checkpoint_store(path folder, checkpoint_parameters parameters)
      : folder_{std::move(folder)}, parameters_{std::move(parameters)} {}

  const path& folder() const { return folder_; }

  /// The checkpoint that was opened or saved last.
  const manifest& current() const { return current_; }
  path current_folder() const { return generation_folder(folder_, current_.generation); }

  /// Collective: makes sure that saving here can work and destroys nothing of another run.
  void claim(endpoint& network) {
    if (claimed_) return;
    on_root(network, [&] {
      std::filesystem::create_directories(folder_);
      if (!lock_.emplace(folder_ / "lock", durable_file::access::append).try_lock()) {
        fail("another run is writing checkpoints to ", folder_.string(), ": choose another folder");
      }
      try {
        remove_other_generations();  // what a killed run has left
      } catch (...) {
        lock_.reset();
        throw;
      }
    });
    claimed_ = true;
  }

  /// Collective. `summary` and `outputs` are taken from rank 0; `produce` passes this rank's items to its
  /// argument.
  void save(endpoint& network, const std::string& model, const bytes& summary, const file_prefixes& outputs,
            const item_producer& produce) {
    claim(network);
    on_root(network, [&] {
      if (current_.token != 0 && current_.model != describe(model, current_.format)) {
        fail(folder_.string(),
             " holds the checkpoint of another model or seed: give each a folder of its own");
      }
      require_own_manifest();
      // No number is used twice, and only one job can make a folder, so jobs never mix their shares.
      while (!std::filesystem::create_directory(generation_folder(folder_, ++last_generation_))) {
      }
    });
    std::random_device entropy;
    const manifest next{checkpoint_version,
                        ~least_of_all(network, network.rank() == 0 ? ~last_generation_ : ~std::uint64_t{}),
                        least_of_all(network, mix(entropy(), entropy()) | 1),
                        static_cast<std::uint32_t>(network.size()),
                        current_archive_version(),
                        describe(model, checkpoint_version),
                        summary,
                        outputs};
    try {
      run_and_share_errors(network,
                           [&] { write_share(next, static_cast<std::uint32_t>(network.rank()), produce); });
      on_root(network, [&] { publish(next); });
    } catch (const error&) {
      on_root(network, [&] {
        // This gives a full disk its room back.
        if (!published_.contains(next.generation)) attempt([&] { remove_generation(next.generation); });
        require_own_manifest();  // another job's removal of the generation is the better explanation
      });
      throw;
    }
    current_ = next;
    on_root(network, [&] {
      sync_folder(folder_);
      published_ = {{next.generation, next.token}};
      remove_other_generations(next.generation);
    });
  }

  /// Collective: reads the manifest, and returns it if the checkpoint belongs to this model.
  const manifest& open(endpoint& network, const std::string& model) {
    bytes content;
    on_root(network, [&] {
      if (!has_manifest()) fail("there is no checkpoint in ", folder_.string());
      content = read_manifest(folder_);
      const manifest found = parse_manifest(content);
      if (found.model == describe(model, found.format)) return;
      fail("the checkpoint in ", folder_.string(), " is from another model or seed. It has: ", found.model,
           ". This run has: ", describe(model, found.format));
    });
    current_ = parse_manifest(first_of_any(network, content));
    published_ = {{current_.generation, current_.token}};
    last_generation_ = std::max(last_generation_, current_.generation);
    return current_;
  }

  /// Collective, after `open`: ranks take turns at the shares, and one rank sees all items of a share, in
  /// order. `after_block` is called on all ranks together.
  void scan(
      endpoint& network, const std::function<void(std::uint32_t share, const checkpoint_item&)>& use,
      const std::function<void()>& after_block = [] {}) const {
    std::optional<block_reader> share;
    for (auto index = static_cast<std::uint32_t>(network.rank());
         on_any_rank(network, index < current_.shares);) {
      run_and_share_errors(network, [&] {
        if (index >= current_.shares) return;
        if (!share && (share.emplace(share_of(current_, index)).next() != label(current_, index) ||
                       share->version() != current_.format)) {
          share->refuse("is corrupted or belongs to another checkpoint");
        }
        const bytes block = share->next();
        for_each_item(block, [&](const checkpoint_item& item) { use(index, item); });
        if (!block.empty()) return;
        share.reset();
        index += static_cast<std::uint32_t>(network.size());
      });
      after_block();
    }
  }

  /// Collective: scans the shares, and passes each item to its owner block by block.
  void load(endpoint& network,
            const std::function<int(std::uint32_t share, const checkpoint_item&)>& owner_of,
            const item_consumer& accept) const {
    buffers_by_rank outgoing;
    scan(
        network,
        [&](std::uint32_t share, const checkpoint_item& item) {
          append(outgoing[owner_of(share, item)], item);
        },
        [&] {
          const buffers_by_rank arrived = exchange(network, std::exchange(outgoing, {}));
          run_and_share_errors(network, [&] {
            for (const auto& [from, content] : arrived) for_each_item(content, accept);
          });
        });
  }

 private:
  static constexpr std::size_t block_bytes = std::size_t{1} << 20;

  std::string describe(const std::string& model, std::uint32_t format) const {
    const std::string& parameters = format == 1 ? parameters_.in_format_1 : parameters_.text;
    return parameters.empty() ? model : concat(model, "; ", parameters);
  }
  path share_of(const manifest& of, std::uint32_t index) const {
    return generation_folder(folder_, of.generation) / concat("share-", index);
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

  void write_share(const manifest& of, std::uint32_t index, const item_producer& produce) const {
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

  bool has_manifest() const { return std::filesystem::exists(folder_ / "manifest"); }

  /// Not every file system has locks that reach other nodes, so this is asked before each change.
  void require_own_manifest() const {
    if (!has_manifest()) return;
    const manifest found = parse_manifest(read_manifest(folder_));
    const auto own = published_.find(found.generation);
    if (own != published_.end() && own->second == found.token) return;
    fail(folder_.string(),
         " holds another run's checkpoint: resume from it, remove it, or choose another folder");
  }

  void publish(const manifest& next) {
    const path generation = generation_folder(folder_, next.generation);
    sync_folder(generation);
    sync_folder(folder_);
    write_manifest(generation / "manifest", next);
    for (std::uint32_t index = 0; index < next.shares; ++index) {
      if (!std::filesystem::exists(share_of(next, index)))
        fail(share_of(next, index).string(),
             " is gone: give this run a folder of its own that all ranks see");
    }
    require_own_manifest();
    published_[next.generation] = next.token;
    std::error_code failed;
    std::filesystem::rename(generation / "manifest", folder_ / "manifest", failed);
    // NFS reports a failure if it repeats a rename that has succeeded.
    if (failed && !(has_manifest() && parse_manifest(read_manifest(folder_)).token == next.token))
      fail("cannot publish the checkpoint in ", folder_.string(), ": ", failed.message());
  }

  /// Removes those below `bound` that the manifest cannot name. They are listed before the manifest is read,
  /// so that none which another job has published meanwhile is among them.
  void remove_other_generations(std::uint64_t bound = ~std::uint64_t{}) {
    const std::vector<path> entries = entries_of(folder_);
    require_own_manifest();
    for (const path& entry : entries) {
      const std::optional<std::uint64_t> generation = generation_named(entry.filename().string());
      if (!generation || *generation >= bound) continue;
      last_generation_ = std::max(last_generation_, *generation);
      if (!published_.contains(*generation)) remove_generation(*generation);
    }
  }

  /// Touches only the names that a generation can hold.
  void remove_generation(std::uint64_t number) const {
    const path generation = generation_folder(folder_, number);
    for (const path& file : entries_of(generation)) {
      const std::string name = file.filename().string();
      if (name.starts_with("share-") || name.starts_with("output-") || name == "manifest")
        std::filesystem::remove(file);
    }
    if (std::filesystem::is_empty(generation)) std::filesystem::remove(generation);
  }

  path folder_;
  checkpoint_parameters parameters_;
  manifest current_;
  bool claimed_ = false;

  // Only rank 0 uses these.
  std::optional<durable_file> lock_;
  std::uint64_t last_generation_ = 0;
  /// The tokens of this run's generations that the manifest may name, now or after a crash. There are several
  /// only while the outcome of a rename is in doubt.
  std::map<std::uint64_t, std::uint64_t> published_;
};

}  // namespace lookback::detail
