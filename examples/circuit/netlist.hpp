#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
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

  /// Adds a product, written with a 0, 1 or - for each pin.
  void add(std::string_view row) {
    const std::size_t first = terms.size();
    terms.resize(first + words);
    for (std::size_t at = 0; at < row.size(); ++at) {
      terms[first + at / 64].cared |= std::uint64_t{row[at] != '-'} << at % 64;
      terms[first + at / 64].wanted |= std::uint64_t{row[at] == '1'} << at % 64;
    }
  }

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

/// The pins of a latch. The last two are optional, asynchronous and active high, and a reset overrides a set.
enum latch_pin : std::uint8_t { data_pin, control_pin, reset_pin, set_pin };

/// What drives one net.
struct cell {
  cell_kind kind = cell_kind::gate;
  bool is_port = false;
  std::optional<bool> initial;
  trigger on = trigger::rising_edge;
  cover function;
  std::vector<pin> fanout;
  std::vector<std::uint32_t> inputs;
  std::string net;

  /// Whether the function has too many inputs for a truth table in one word.
  bool is_wide() const { return inputs.size() > 6; }

  /// Bit i is the output for the pins whose values spell i.
  std::uint64_t truth_table() const {
    std::uint64_t table = 0;
    for (std::uint64_t pins = 0; !is_wide() && pins >> inputs.size() == 0; ++pins)
      table |= std::uint64_t{function({pins})} << pins;
    return table;
  }

  bool edge_triggered() const { return on == trigger::rising_edge || on == trigger::falling_edge; }
};

/// Cells in order of kind, each numbered as the net that it drives.
struct netlist {
  std::string name = "circuit";
  std::vector<cell> cells;
  std::vector<std::uint32_t> inputs;
  std::vector<std::uint32_t> outputs;
  bool low_bits_first = false;  ///< each bus is listed from its least significant bit
  bool latches_wait = false;    ///< for the gates to settle, so that no delay can change what they store
  bool as_version_0_1 = false;  ///< only .clock makes a clock, and a[3] is bit 3 of its bus
};

}  // namespace circuit
