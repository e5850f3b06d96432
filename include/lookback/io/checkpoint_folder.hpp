#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <utility>

#include "lookback/detail/checkpoint/checkpoint_store.hpp"

namespace lookback {

/// A folder, visible to all ranks, for the checkpoints of one run. Copies stand for the same run.
class checkpoint_folder {
 public:
  /// `parameters` describes whatever sets this model apart from others of the same types and sizes. A
  /// checkpoint that was saved with another description is refused.
  explicit checkpoint_folder(std::filesystem::path path, std::string parameters = {})
      : checkpoint_folder{detail::checkpoint_parameters{std::move(parameters)}, std::move(path)} {}

  /// For the library's own use.
  checkpoint_folder(detail::checkpoint_parameters parameters, std::filesystem::path path)
      : store_{std::make_shared<detail::checkpoint_store>(std::move(path), std::move(parameters))} {}

  /// Whether there is something to resume. Any rank may ask.
  bool has_checkpoint() const { return detail::is_listed(store_->folder() / "manifest"); }

  /// For the library's own use.
  friend detail::checkpoint_store& store_of(const checkpoint_folder& self) { return *self.store_; }

 private:
  std::shared_ptr<detail::checkpoint_store> store_;
};

}  // namespace lookback
