#pragma once

// The shared-state graph, with everything that needs only MPI and Boost.

#include "lookback/graph/builders.hpp"
#include "lookback/graph/check.hpp"
#include "lookback/graph/guards.hpp"
#include "lookback/io/graph_checkpoint.hpp"
#include "lookback/io/graph_files.hpp"
