#pragma once

#include <lookback/simulation.hpp>

#include "support/actor.hpp"

namespace test::scripted {

using simulation = lookback::simulation<actor, lookback::one_of<signal, parcel>, double, std::string>;

/// The script must outlive the simulation.
simulation make(const lookback::communicator& world, std::size_t actors, const script& lines,
                const lookback::options<>& options = {});

/// What all actors have seen, one after another.
std::vector<std::int64_t> all_seen(const simulation& sim);
std::int64_t total_count(const simulation& sim);

/// Each actor keeps one signal going to random actors, and emits a line for each that it gets.
script gossip();

}  // namespace test::scripted

extern template class lookback::detail::local_model<test::scripted::model>;
