#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace lookback {

/// Where one rank's time has gone, in seconds.
struct rank_time {
  double handling = 0;       ///< taking events and running handlers, also for work that was undone
  double saving = 0;         ///< snapshots of large states
  double rollback = 0;       ///< undoing and replaying
  double communication = 0;  ///< messages and rounds
  double waiting = 0;        ///< for other ranks
  double output = 0;
  double idle = 0;  ///< out of use, since fewer ranks were faster
};

/// How the runs so far have used their ranks. It differs from run to run.
struct diagnosis {
  std::vector<rank_time> ranks;
  int ranks_in_use = 1;  ///< at the end
  std::uint64_t moves = 0;
  std::uint64_t processes_moved = 0;
  std::string staying_put;  ///< the types that cannot move, with the reasons
  std::string limit;        ///< one sentence: what limits the run, and what to try
};

}  // namespace lookback
