#pragma once

#include "lookback/detail/driver/run_view.hpp"
#include "lookback/detail/output/output_files.hpp"

namespace lookback::detail {

/// A simulation's files. One that neither writes any nor resumes has none.
template <time_type Time>
output_files& files_of(const run_view<Time>& run) {
  return run.template files<output_files>();
}

}  // namespace lookback::detail
