#pragma once

#include "phold.hpp"

// How checkpoints of format 1 hold this model. A new model needs none of this.
namespace phold {

void load_format_1(auto& archive, present_memory& memory) { archive & memory.hash; }
void load_format_1(auto& archive, past_memory& memory) { archive & memory.hashes; }

template <class Memory>
void load_format_1(auto& archive, process<Memory>& state) {
  archive & state.memory;
}

}  // namespace phold
