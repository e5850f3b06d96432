#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "lookback/detail/checkpoint/checkpoint_store.hpp"
#include "lookback/error.hpp"
#include "lookback/model/time.hpp"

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

/// Thrown by a run, on every rank, when SIGTERM or SIGINT has come and a checkpoint has been saved.
class interrupted : public error {
 public:
  using error::error;
};

/// When to save, besides on SIGUSR1 or SIGCONT (and go on) and on SIGTERM or SIGINT (and throw
/// `interrupted`).
template <time_type Time = double>
struct checkpoint_schedule {
  std::optional<Time> every{};                          ///< at multiples of this simulated time
  std::optional<std::chrono::duration<double>> wall{};  ///< after this much wall-clock time
  std::function<void(Time)> on_saved{};  ///< called on every rank with the time of each checkpoint
};

}  // namespace lookback
