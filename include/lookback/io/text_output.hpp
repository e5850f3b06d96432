#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "lookback/io/durable_file.hpp"
#include "lookback/simulation.hpp"

namespace lookback {
namespace detail {

template <class Record>
class text_sink final : public sink<Record> {
 public:
  using formatter = std::function<void(const Record&, std::string&)>;

  text_sink(const endpoint& network, output_scope scope, const std::filesystem::path& path,
            std::string header, formatter format)
      : sink<Record>{scope},
        rank_{network.rank()},
        ranks_{network.size()},
        given_{path.lexically_normal()},
        path_{path_of(rank_)},
        text_{std::move(header)},
        format_{std::move(format)} {}

  bool keeps_files() const override { return true; }

  void open(const file_lengths& continued) override {
    if (file_ || path_.empty()) return;
    const bool device = std::filesystem::exists(path_) && !std::filesystem::is_regular_file(path_);
    if (!device && !continued.empty() && !continued.contains(path_) && rank_ == 0) {
      fail("the checkpoint continues the output in ", continued.begin()->first, ", not in ", path_,
           ": give the same path");
    }
    file_.emplace(path_, durable_file::access::append);
    if (!device) {
      if (!file_->try_lock()) fail("another run is writing to ", path_);
      length_ = cut_back(continued, path_);
    }
    if (continued.contains(path_)) text_.clear();
    // The files of ranks that this run lacks would otherwise keep what is now written again.
    for (int absent = rank_ + ranks_;
         !continued.empty() &&
         (continued.contains(path_of(absent)) || std::filesystem::is_regular_file(path_of(absent)));
         absent += ranks_) {
      cut_back(continued, path_of(absent));
    }
    flush();
  }

  void write(const Record& record) override {
    const std::size_t whole_records = text_.size();
    try {
      format_(record, text_);
    } catch (...) {
      text_.resize(whole_records);
      throw;
    }
  }

  void flush() override {
    if (!file_) return;
    file_->write(text_);
    length_ += text_.size();
    text_.clear();
  }

  void secure(file_lengths& lengths) override {
    if (!file_ || !std::filesystem::is_regular_file(path_)) return;
    file_->sync();
    sync_folder(std::filesystem::absolute(path_).parent_path());
    lengths[path_] = length_;
  }

 private:
  /// Empty for a rank that writes nothing.
  std::string path_of(int rank) const {
    if (this->scope() == output_scope::merged) return rank == 0 ? given_.string() : "";
    return std::filesystem::path{given_}
        .replace_extension(concat(rank, given_.extension().string()))
        .string();
  }

  /// Drops what was written after the checkpoint.
  static std::uint64_t cut_back(const file_lengths& continued, const std::string& path) {
    const std::uint64_t length = continued.contains(path) ? continued.at(path) : 0;
    if (!std::filesystem::is_regular_file(path) || std::filesystem::file_size(path) < length) {
      fail("the checkpoint continues the output in ", path, ", which is missing or shorter than ", length,
           " bytes");
    }
    std::filesystem::resize_file(path, length);
    return length;
  }

  int rank_;
  int ranks_;
  std::filesystem::path given_;
  std::string path_;
  std::string text_;
  formatter format_;
  std::optional<durable_file> file_;
  std::uint64_t length_ = 0;
};

}  // namespace detail

/// Streams the emitted records to a file: first `header`, then what `format(record, text)` appends for each.
/// Per rank, "out.txt" becomes "out.0.txt" and so on. A resumed run continues the file with no gap or repeat.
template <class Simulation>
void write_text(Simulation& sim, const std::filesystem::path& path, std::string header,
                std::function<void(const typename Simulation::record&, std::string&)> format,
                output_scope scope = output_scope::merged) {
  auto& core = engine_of(sim);
  if (path.empty()) detail::fail("the path of an output file is empty");
  core.add_sink(std::make_unique<detail::text_sink<typename Simulation::record>>(
      core.rank.network, scope, path, std::move(header), std::move(format)));
}

}  // namespace lookback
