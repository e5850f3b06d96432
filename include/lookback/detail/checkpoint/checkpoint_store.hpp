#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <random>
#include <string>
#include <utility>

#include "lookback/detail/checkpoint/generations.hpp"
#include "lookback/detail/checkpoint/share_file.hpp"
#include "lookback/detail/net/buffers_by_rank.hpp"
#include "lookback/detail/net/collectives.hpp"
#include "lookback/model/hash.hpp"

namespace lookback::detail {

/// What sets a model apart from others of the same types and sizes.
struct checkpoint_parameters {
  std::string text;
  std::string in_format_1 = text;  ///< format 1 described input files by path, and not by content
};

/// Writes and reads the checkpoints of one folder, for simulations and graphs alike.
///
/// A checkpoint is a set of *items*, each a key and some bytes, so it can be loaded on any number of ranks.
/// Each save makes a new *generation*: a folder in which every rank writes its items to a file, its *share*.
/// Renaming a new *manifest* into place then publishes the generation in one step, and only after that is the
/// previous one removed, each share by one rank. Ranks other than 0 touch nothing but shares, in folders that
/// exist.
class checkpoint_store {
  using path = std::filesystem::path;

 public:
  using item_consumer = detail::item_consumer;
  /// Describes the model, in the words of the given format.
  using description = function_ref<std::string(std::uint32_t format)>;

  checkpoint_store(path folder, checkpoint_parameters parameters)
      : generations_{std::move(folder)}, parameters_{std::move(parameters)} {}

  const path& folder() const { return generations_.folder(); }

  /// The checkpoint that was opened or saved last.
  const manifest& current() const { return current_; }
  path current_folder() const { return generation_folder(folder(), current_.generation); }

  /// Collective: makes sure that saving here can work and destroys nothing of another run.
  void claim(endpoint& network) {
    if (claimed_) return;
    on_root(network, [&] { generations_.lock(); });
    claimed_ = true;
  }

  /// Collective. `summary` and `outputs` are taken from rank 0.
  void save(endpoint& network, description model, const bytes& summary, const file_prefixes& outputs,
            item_producer produce) {
    claim(network);
    std::uint64_t generation = 0;
    on_root(network, [&] {
      if (current_.token != 0 && current_.model != describe(model, current_.format)) {
        fail(folder().string(),
             " holds the checkpoint of another model or seed: give each a folder of its own");
      }
      generation = generations_.begin_next();
    });
    std::random_device entropy;
    const manifest next{
        checkpoint_version,
        ~least_of_all(network, ~generation),                   // the greatest, which is that of rank 0
        least_of_all(network, mix(entropy(), entropy()) | 1),  // never 0, which means no checkpoint
        static_cast<std::uint32_t>(network.size()),
        current_archive_version(),
        describe(model, checkpoint_version),
        summary,
        outputs};
    try {
      run_and_share_errors(
          network, [&] { write_share(folder(), next, static_cast<std::uint32_t>(network.rank()), produce); });
      on_root(network, [&] { generations_.publish(next); });
    } catch (const error&) {
      on_root(network, [&] { generations_.abandon(next.generation); });
      throw;
    }
    const manifest replaced = std::exchange(current_, next);
    on_root(network, [&] { generations_.confirm(next); });
    run_and_share_errors(network, [&] {
      if (replaced.generation >= next.generation) return;  // simulated ranks may share this object
      for (auto index = static_cast<std::uint32_t>(network.rank()); index < replaced.shares;
           index += next.shares)
        std::filesystem::remove(share_path(folder(), replaced, index));
    });
    on_root(network, [&] { generations_.remove_older_than(next); });
  }

  /// Collective: reads the manifest, and returns it if the checkpoint belongs to this model.
  const manifest& open(endpoint& network, description model) {
    bytes content;
    on_root(network, [&] {
      if (!generations_.has_manifest()) fail("there is no checkpoint in ", folder().string());
      content = read_manifest(folder());
      const manifest found = parse_manifest(content);
      if (found.model == describe(model, found.format)) return;
      fail("the checkpoint in ", folder().string(), " is from another model or seed. It has: ", found.model,
           ". This run has: ", describe(model, found.format));
    });
    current_ = parse_manifest(first_of_any(network, content));
    generations_.adopt(current_);
    return current_;
  }

  /// Collective, after `open`: the shares are dealt out among the ranks, and each calls `use` for the items
  /// of its shares, in order. All ranks call `after_block` together, after each has read at most one block.
  void scan(
      endpoint& network, function_ref<void(std::uint32_t share, const checkpoint_item&)> use,
      function_ref<void()> after_block = [] {}) const {
    std::optional<block_reader> share;
    for (auto index = static_cast<std::uint32_t>(network.rank());
         on_any_rank(network, index < current_.shares);) {
      run_and_share_errors(network, [&] {
        if (index >= current_.shares) return;
        if (!share) share.emplace(open_share(folder(), current_, index));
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
  void load(endpoint& network, function_ref<int(std::uint32_t share, const checkpoint_item&)> owner_of,
            item_consumer accept) const {
    buffers_by_rank outgoing;
    scan(
        network,
        [&](std::uint32_t share, const checkpoint_item& item) {
          const int owner = owner_of(share, item);
          owner == network.rank() ? accept(item) : append_item(outgoing[owner], item);
        },
        [&] {
          const buffers_by_rank arrived = exchange(network, std::exchange(outgoing, {}));
          run_and_share_errors(network, [&] {
            for (const auto& [from, content] : arrived) for_each_item(content, accept);
          });
        });
  }

 private:
  std::string describe(description model, std::uint32_t format) const {
    const std::string& parameters = format == 1 ? parameters_.in_format_1 : parameters_.text;
    return parameters.empty() ? model(format) : concat(model(format), "; ", parameters);
  }

  generations generations_;
  checkpoint_parameters parameters_;
  manifest current_;
  bool claimed_ = false;
};

}  // namespace lookback::detail
