#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lookback/detail/checkpoint/manifest.hpp"

namespace lookback::detail {

/// Makes, publishes and removes the generations in a checkpoint folder. Only rank 0 uses it.
///
/// Whenever the run is killed, the manifest names a whole generation. Nothing of another run is removed, even
/// on a file system whose locks do not reach other nodes.
class generations {
  using path = std::filesystem::path;

 public:
  explicit generations(path folder) : folder_{std::move(folder)} {}

  const path& folder() const { return folder_; }
  bool has_manifest() const { return std::filesystem::exists(folder_ / "manifest"); }

  /// Makes and locks the folder, and removes what a killed run has left unfinished.
  void lock() {
    std::filesystem::create_directories(folder_);
    if (!lock_.emplace(folder_ / "lock", durable_file::access::append).try_lock())
      fail("another run is writing checkpoints to ", folder_.string(), ": choose another folder");
    try {
      remove_unpublished_below(~std::uint64_t{});
    } catch (...) {
      lock_.reset();
      throw;
    }
  }

  /// Makes the checkpoint that this run resumes its own, so that it may replace it.
  void adopt(const manifest& resumed) {
    published_ = {{resumed.generation, resumed.token}};
    last_ = std::max(last_, resumed.generation);
  }

  /// Makes the empty folder of a new generation, and returns its number. No number is used twice, and only
  /// one job can succeed in making a folder, so jobs never mix their shares.
  std::uint64_t begin_next() {
    require_own_manifest();
    while (!std::filesystem::create_directory(generation_folder(folder_, ++last_))) continue;
    return last_;
  }

  /// Replaces the manifest, once all shares have been written.
  void publish(const manifest& next) {
    const path generation = generation_folder(folder_, next.generation);
    sync_folder(generation);
    sync_folder(folder_);
    write_manifest(generation / "manifest", next);
    std::vector<path> written = entries_of(generation);  // one request to a file server, and not one for each
    std::ranges::sort(written);
    for (std::uint32_t index = 0; index < next.shares; ++index) {
      if (const path share = share_path(folder_, next, index); !std::ranges::binary_search(written, share))
        fail(share.string(), " is gone: give this run a folder of its own that all ranks see");
    }
    require_own_manifest();
    published_[next.generation] = next.token;
    std::error_code failed;
    std::filesystem::rename(generation / "manifest", folder_ / "manifest", failed);
    // NFS reports a failure if it repeats a rename that has succeeded.
    if (failed && !(has_manifest() && manifest_in(folder_).token == next.token))
      fail("cannot publish the checkpoint in ", folder_.string(), ": ", failed.message());
  }

  /// After `publish`: makes the new manifest durable. Only then may anything older be removed.
  void confirm(const manifest& published) {
    sync_folder(folder_);
    adopt(published);
    require_own_manifest();
  }

  /// After `confirm`.
  void remove_older_than(const manifest& published) { remove_unpublished_below(published.generation); }

  /// After a failed save: removes its generation, which gives a full disk its room back. If the cause was
  /// that another job has taken over the folder, it throws that, as the better explanation.
  void abandon(std::uint64_t generation) const {
    if (!published_.contains(generation)) attempt([&] { remove(generation); });
    require_own_manifest();
  }

 private:
  static std::vector<path> entries_of(const path& folder) {
    return {std::filesystem::directory_iterator{folder}, {}};
  }

  /// The lock may not keep out a job on another node, so this is asked before each change.
  void require_own_manifest() const {
    if (!has_manifest()) return;
    const manifest found = manifest_in(folder_);
    const auto own = published_.find(found.generation);
    if (own != published_.end() && own->second == found.token) return;
    fail(folder_.string(),
         " holds another run's checkpoint: resume from it, remove it, or choose another folder");
  }

  /// The generations are listed before the manifest is checked, so that none which another job has published
  /// meanwhile is removed.
  void remove_unpublished_below(std::uint64_t bound) {
    const std::vector<path> entries = entries_of(folder_);
    require_own_manifest();
    for (const path& entry : entries) {
      const std::optional<std::uint64_t> generation = generation_named(entry.filename().string());
      if (!generation || *generation >= bound) continue;
      last_ = std::max(last_, *generation);
      if (!published_.contains(*generation)) remove(*generation);
    }
  }

  /// Removes only files with the names that the library gives, and the folder if that empties it.
  void remove(std::uint64_t number) const {
    const path generation = generation_folder(folder_, number);
    for (const path& file : entries_of(generation)) {
      const std::string name = file.filename().string();
      if (name.starts_with("share-") || name.starts_with("output-") || name == "manifest")
        std::filesystem::remove(file);
    }
    if (std::filesystem::is_empty(generation)) std::filesystem::remove(generation);
  }

  path folder_;
  std::optional<durable_file> lock_;
  std::uint64_t last_ = 0;  // the greatest number that is known to have been used
  /// The tokens of this run's generations that the manifest may name, now or after a crash. There are several
  /// only while the outcome of a rename is in doubt.
  std::map<std::uint64_t, std::uint64_t> published_;
};

}  // namespace lookback::detail
