#pragma once

#include <cstdint>
#include <stdexcept>

#include "circuit.hpp"

// How checkpoints of format 1 hold this model. A new model needs none of this.
namespace circuit {

/// The output's members lie among those of its cell, with no class of their own.
void load_output(auto& archive, output_stage& output) {
  archive& output.due& output.level& output.wanted& output.settling;
}

void load_format_1(auto& archive, gate& state) {
  load_output(archive, state.output);
  for (std::uint64_t& word : state.pins) archive& word;
}

void load_format_1(auto& archive, latch& state) {
  if (state.waits()) {
    throw std::runtime_error{
        "the checkpoint is from version 0.1.0, which timed this netlist's latches otherwise: start afresh"};
  }
  load_output(archive, state.output);
  archive& state.data& state.control;
}

void load_format_1(auto& archive, source& state) {
  load_output(archive, state.output);
  archive& state.next;
}

}  // namespace circuit
