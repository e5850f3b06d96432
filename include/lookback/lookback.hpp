#pragma once

// The event engine, with everything that needs only MPI and Boost. The graph is in lookback/graph.hpp.

#include "lookback/check.hpp"
#include "lookback/io/checkpoint.hpp"
#include "lookback/io/csv_output.hpp"
#include "lookback/io/progress.hpp"
#include "lookback/script.hpp"
#include "lookback/simulation.hpp"
#include "lookback/state/server.hpp"
#include "lookback/state/state_map.hpp"
#include "lookback/state/state_queue.hpp"
#include "lookback/state/state_vector.hpp"
