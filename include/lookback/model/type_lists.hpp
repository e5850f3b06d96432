#pragma once

namespace lookback {

/// Lists several process types, or several event types.
template <class... Types>
struct one_of {};

/// The record type of a model that emits nothing.
struct no_output {};

}  // namespace lookback
