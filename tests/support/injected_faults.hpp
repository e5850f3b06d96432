#pragma once

#include <string>

namespace test {

/// Makes system calls behave as they may on a network file system, for as long as this lives.
struct injected_faults {
  enum class renaming { works, succeeds_but_reports_failure, fails };

  injected_faults();
  injected_faults(const injected_faults&) = delete;
  injected_faults& operator=(const injected_faults&) = delete;
  ~injected_faults();

  renaming renames = renaming::works;
  std::string closing_fails_for;  ///< the name of a file, in any folder
  bool locks_are_local = false;
};

}  // namespace test
