#pragma once

// The names by which the engine knows that a process has scripts. lookback/script.hpp defines them.
namespace lookback {

template <class Result>
class script_of;

/// A script with no result.
using script = script_of<void>;

template <class Model>
class context;

template <class Model>
class script_context;

namespace detail {

template <class Model>
class script_runner;

}  // namespace detail
}  // namespace lookback
