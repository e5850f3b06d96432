#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace circuit {

/// The values at a cell's input pins.
using pin_values = std::array<std::uint64_t, 4>;
inline constexpr std::size_t most_pins = 256;

/// A logic function as a sum of products.
struct cover {
  /// One product, or 64 pins of it.
  struct term {
    std::uint64_t cared = 0;
    std::uint64_t wanted = 0;
  };

  std::size_t words = 1;  ///< terms per product
  std::vector<term> terms;
  bool on_match = true;

  bool operator()(const pin_values& pins) const {
    bool any = false;
    for (std::size_t first = 0; first < terms.size(); first += words) {
      std::uint64_t differences = 0;
      for (std::size_t word = 0; word < words; ++word)
        differences |= (pins[word] ^ terms[first + word].wanted) & terms[first + word].cared;
      any |= differences == 0;
    }
    return any == on_match;
  }
};

enum class cell_kind { gate, latch, input, clock };
enum class trigger { rising_edge, falling_edge, high, low };

struct pin {
  std::uint32_t cell;
  std::uint32_t index;
};

/// What drives one net. A latch's pins are its data and its control.
struct cell {
  cell_kind kind = cell_kind::gate;
  bool is_port = false;
  bool initial = false;
  trigger on = trigger::rising_edge;
  cover function;
  std::vector<pin> fanout;
  std::vector<std::uint32_t> inputs;
  std::string net;
};

/// Cells in order of kind, each numbered as the net that it drives.
struct netlist {
  std::string name = "circuit";
  std::vector<cell> cells;
  std::vector<std::uint32_t> inputs;
  std::vector<std::uint32_t> outputs;
};

}  // namespace circuit
