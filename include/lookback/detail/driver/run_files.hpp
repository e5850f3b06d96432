#pragma once

namespace lookback::detail {

/// The files that a simulation writes. Both functions are collective.
class run_files {
 public:
  virtual ~run_files() = default;

  /// Called before every run and every checkpoint between runs.
  virtual void open() = 0;

  /// Called after every run. Throws if anything that was written has not reached its file.
  virtual void confirm_writes() = 0;
};

}  // namespace lookback::detail
