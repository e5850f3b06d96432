#pragma once

namespace lookback {

/// Lists several process types, or several event types.
template <class... Types>
struct one_of {};

/// The event type of a model whose scripts send nothing.
struct no_events {};

/// The record type of a model that emits nothing.
struct no_output {};

}  // namespace lookback
