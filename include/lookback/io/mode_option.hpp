#pragma once

#include "lookback/graph/node.hpp"
#include "lookback/io/program.hpp"

namespace lookback {

/// Adds the flag `--mode`, whose default is global ghost.
inline void add_mode_option(program& to, sync_mode& mode) {
  to.choice("--mode", mode,
            {{"global-ghost", sync_mode::global_ghost},
             {"ghost", sync_mode::ghost},
             {"hard-sync", sync_mode::hard_sync},
             {"hard-sync-ghost-link", sync_mode::hard_sync_ghost_link}},
            "What ranks see of each other's nodes");
}

/// Calls `use.template operator()<Mode>()` for a mode that is known only at run time.
void with_mode(sync_mode mode, auto&& use) {
  switch (mode) {
    case sync_mode::ghost: return use.template operator()<sync_mode::ghost>();
    case sync_mode::global_ghost: return use.template operator()<sync_mode::global_ghost>();
    case sync_mode::hard_sync: return use.template operator()<sync_mode::hard_sync>();
    case sync_mode::hard_sync_ghost_link: return use.template operator()<sync_mode::hard_sync_ghost_link>();
  }
}

}  // namespace lookback
