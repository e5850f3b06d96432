#pragma once

#include <algorithm>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "lookback/detail/driver/run_files.hpp"
#include "lookback/detail/net/buffers_by_rank.hpp"
#include "lookback/detail/net/collectives.hpp"
#include "lookback/detail/output/output_claims.hpp"
#include "lookback/detail/output/output_file.hpp"
#include "lookback/options.hpp"

namespace lookback::detail {

/// All files that a simulation writes.
///
/// A checkpoint records how much of each file had been written, and a run that resumes from it *continues*
/// the file: it checks that part, cuts off the rest and appends. A fresh run replaces the file, unless a
/// checkpoint still needs it (see `output_claims`). Every reason to refuse a run is looked for before any
/// file is changed. Only rank 0 reads or changes claims.
class output_files final : public run_files {
  using path = std::filesystem::path;

 public:
  /// The files of one sink: a single one, or a numbered series with one for each rank.
  struct output {
    path given;
    output_scope scope;
    std::string header;
    std::optional<output_file> own{};  ///< open from the first run on, if this rank writes one
    int files = 0;                     ///< counting those that an earlier run on more ranks has left
    bool opened = false;

    std::string name(int rank) const {
      if (scope == output_scope::merged) return given.string();
      return path{given}.replace_extension(concat(rank, given.extension().string())).string();
    }
  };

  explicit output_files(endpoint& network) : network_{&network} {}

  output& add(const path& given, output_scope scope, std::string header) {
    checked_ = false;
    return *outputs_.emplace_back(new output{given.lexically_normal(), scope, std::move(header)});
  }

  /// Adds a file that its writer opens itself, after `check`, and that no checkpoint continues.
  void reserve(const path& given) {
    checked_ = false;
    reserved_.push_back(given);
  }

  /// Makes `open` continue the files as one generation of a checkpoint folder has saved them.
  void resume(path generation, file_prefixes saved) {
    checked_ = false;
    resumed_from_ = std::move(generation);
    continued_ = std::move(saved);
  }

  /// Collective: throws if the files collide, would overwrite what a checkpoint needs, or are not those of
  /// the checkpoint that was resumed.
  void check() {
    if (checked_) return;
    on_root(*network_, [&] {
      count_files(distinct_files());
      require_all_continued();
      for (const path& each : reserved_) require_replaceable(each);
      for (const file& each : unopened_files())
        resumed_from_ ? require_no_checkpoint_file(each.name) : require_replaceable(each.name);
    });
    // Only rank 0 has counted the files, so its count is the greatest.
    for (auto& each : outputs_) each->files = -least_of_all(*network_, -each->files);
    checked_ = true;
  }

  /// Collective: opens the outputs that have been added since the last call.
  void open() override {
    check();
    if (std::ranges::all_of(outputs_, [](const auto& each) { return each->opened; })) return;
    // Each step ends on all ranks before the next begins.
    if (resumed_from_)
      on_root(*network_, [&] { for_each(unopened_files(), &output_files::keep_and_restore_copies); });
    const std::vector<file> own = unopened_files(network_->rank(), network_->size());
    run_and_share_errors(*network_, [&] { for_each(own, &output_files::lock_and_verify); });
    run_and_share_errors(*network_, [&] { for_each(own, &output_files::begin_writing); });
    on_root(*network_, [&] { for_each(unopened_files(), &output_files::update_claims); });
    for (auto& each : outputs_) each->opened = true;
  }

  void confirm_writes() override {
    if (outputs_.empty()) return;
    run_and_share_errors(*network_, [&] {
      for (auto& each : outputs_) {
        if (each->own) each->own->confirm_writes();
      }
    });
  }

  /// Collective: makes the files durable, and claims them for the checkpoint that is about to be saved in a
  /// folder. Returns them all on rank 0.
  file_prefixes secure(const path& folder) {
    buffers_by_rank to_root;
    run_and_share_errors(*network_, [&] {
      file_prefixes own = of_absent_ranks_;
      for (auto& each : outputs_) {
        if (each->own && each->own->can_be_continued())
          own[each->name(network_->rank())] = each->own->make_durable();
      }
      writer out{to_root[0]};
      write_prefixes(out, own);
    });
    file_prefixes all;
    for (const auto& [from, content] : exchange(*network_, std::move(to_root))) {
      reader in{content};
      all.merge(read_prefixes(in));
    }
    on_root(*network_, [&] {
      for (const auto& [name, prefix] : all) {
        if (claimed_.contains({folder, name})) continue;
        output_claims{name}.add(folder);
        claimed_.emplace(folder, name);
      }
    });
    return all;
  }

 private:
  /// One file of an output.
  struct file {
    output* of;
    int rank;  ///< that writes it, or wrote it in an earlier run
    std::string name;
  };

  /// In each series, those with the numbers `first`, `first + stride` and so on.
  std::vector<file> unopened_files(int first = 0, int stride = 1) const {
    std::vector<file> found;
    for (const auto& each : outputs_) {
      for (int rank = first; !each->opened && rank < each->files; rank += stride)
        found.push_back({each.get(), rank, each->name(rank)});
    }
    return found;
  }

  void for_each(const std::vector<file>& files, void (output_files::*step)(const file&)) {
    for (const file& each : files) (this->*step)(each);
  }

  int writers(const output& of) const { return of.scope == output_scope::merged ? 1 : network_->size(); }

  /// The files that this run writes. Throws if two of its paths lead to one file.
  std::map<file_identity, path> distinct_files() const {
    std::vector<path> names = reserved_;
    for (const auto& each : outputs_) {
      for (int rank = 0; rank < writers(*each); ++rank) names.emplace_back(each->name(rank));
    }
    std::map<file_identity, path> distinct;
    for (const path& name : names) {
      const auto [earlier, is_new] = distinct.emplace(identity_of(name), name);
      if (is_new || is_device(name)) continue;
      fail("the outputs ", earlier->second.string(), " and ", name.string(),
           " are the same file: give each a path of its own");
    }
    return distinct;
  }

  /// Finds how long each series is. One that an earlier run has left is numbered from 0 with no gap, so a
  /// file beyond a gap is somebody else's and is left alone.
  void count_files(const std::map<file_identity, path>& written) {
    for (auto& each : outputs_) {
      const auto in_series = [&](int rank) {
        const std::string name = each->name(rank);
        return (continued_.contains(name) || std::filesystem::is_regular_file(name)) &&
               (rank < writers(*each) || !written.contains(identity_of(name)));
      };
      int found = 0;
      while (each->scope == output_scope::per_rank && in_series(found)) ++found;
      each->files = std::max(found, writers(*each));
    }
  }

  /// A resumed run must write exactly the outputs that its checkpoint has, if that has any.
  void require_all_continued() const {
    if (continued_.empty()) return;
    file_prefixes left = continued_;
    for (const auto& each : outputs_) {
      if (!continued_.contains(each->name(0)) && !is_device(each->name(0))) {
        fail("the checkpoint continues the output in ", continued_.begin()->first, ", not in ", each->name(0),
             ": give the same paths");
      }
      for (int rank = 0; rank < each->files; ++rank) left.erase(each->name(rank));
    }
    if (left.empty()) return;
    fail("the checkpoint continues the output in ", left.begin()->first,
         ", which this run would leave with a gap: write it again");
  }

  static void require_no_checkpoint_file(const path& name) {
    if (is_checkpoint_file(name))
      fail(name.string(), " is part of a checkpoint, which this run would overwrite: write to another path");
  }

  static void require_replaceable(const path& name) {
    require_no_checkpoint_file(name);
    output_claims{name}.require_none();
  }

  file_prefix continued_part(const std::string& name) const {
    const auto found = continued_.find(name);
    return found == continued_.end() ? file_prefix{} : found->second;
  }

  /// Several checkpoints may continue one file from different lengths. Before the file is cut, those that
  /// need more of it than the resumed one get a copy. If the resumed one was once given a copy in this way,
  /// and the file no longer begins as it saved it, the file is restored from that copy.
  void keep_and_restore_copies(const file& target) {
    const std::string& name = target.name;
    const file_prefix saved = continued_part(name);
    const path copy = kept_output(*resumed_from_, saved);
    if (!std::filesystem::exists(copy)) return output_claims{name}.keep_copies_beyond(saved.length);
    durable_file content{name, durable_file::access::append_and_read};
    lock_output(content, name);
    const bool intact = prefix_scanner{content}.finds(saved);
    output_claims{name}.keep_copies_beyond(intact ? saved.length : 0);
    if (intact) return;
    content.truncate(0);
    content.append_copy_of(copy);
  }

  /// The file of a rank that this run lacks is not written, but stays in later checkpoints, so that a run on
  /// more ranks can continue it.
  void lock_and_verify(const file& target) {
    const auto& [of, rank, name] = target;
    const bool continued = continued_.contains(name);
    const file_prefix saved = continued_part(name);
    if (continued &&
        (!std::filesystem::is_regular_file(name) || std::filesystem::file_size(name) < saved.length)) {
      fail("the checkpoint continues the output in ", name, ", which is missing or shorter than ",
           saved.length, " bytes");
    }
    if (rank == network_->rank()) {
      of->own.emplace(name).continue_from(saved);
    } else if (continued) {
      output_file absent{name};
      absent.continue_from(saved);
      of_absent_ranks_[name] = absent.make_durable();
    }
  }

  void begin_writing(const file& target) {
    const auto& [of, rank, name] = target;
    if (rank == network_->rank()) {
      of->own->truncate();
      if (!continued_.contains(name)) of->own->write(of->header);
    } else if (continued_.contains(name)) {
      std::filesystem::resize_file(name, continued_.at(name).length);
    } else {
      std::filesystem::remove(name);
    }
  }

  void update_claims(const file& target) {
    const std::string& name = target.name;
    if (is_device(name)) return;
    const output_claims claims{name};
    if (!continued_.contains(name)) return claims.clear();
    const path folder = resumed_from_->parent_path();
    if (!claims.has(folder)) claims.add(folder);  // the folder may have been moved
    claimed_.emplace(folder, name);
  }

  endpoint* network_;
  std::vector<std::unique_ptr<output>> outputs_;
  std::vector<path> reserved_;
  bool checked_ = true;
  std::optional<path> resumed_from_;
  file_prefixes continued_;
  file_prefixes of_absent_ranks_;
  std::set<std::pair<path, std::string>>
      claimed_;  // the folders and files whose claims are known to be listed
};

}  // namespace lookback::detail
