#pragma once

// Simulations whose processes are sequential code, and all that such scripts can wait for.

#include "lookback/detail/script/runner.hpp"
#include "lookback/script/condition.hpp"
#include "lookback/script/level.hpp"
#include "lookback/script/resource.hpp"
#include "lookback/script/store.hpp"
#include "lookback/simulation.hpp"
